"""What the write gate costs in everyday work, start-up aside. Each job reads the clock itself."""

import shutil
import statistics
from pathlib import Path

from figures import against, table
from jobs import fill, take_turns
from sandboxes import Bench, Command

SOURCE = Path(__file__).parent.parent
COMMIT = "git add -A && git -c user.name=Bench -c user.email=bench@example.test commit -qm files"


def report(bench: Bench) -> None:
    repository = (bench.work / "maven").resolve()
    maven = f"JAVA_HOME={(bench.work / 'jdk').resolve()} mvn -q -o -Dmaven.repo.local={repository}"
    history = two_branches(bench)
    # For each: the target, the project, the job, and how many turns it gets in a round.
    jobs = {
        "`npm ci` of ESLint, Jest and webpack": (
            1.15,
            npm_project(bench),
            "npm ci --offline --cache .cache --no-audit --no-fund >/dev/null 2>&1",
            1,
        ),
        "Maven builds Berm's library": (
            1.15,
            copy_of_berm(bench),
            f"rm -rf */target; {maven} -Dmaven.test.skip -pl library -am package >&2",
            1,
        ),
        "`make -j2` of Berm's C": (1.05, c_project(bench), "rm -rf objects; make -s -j2", 1),
        "`git status` and a search of 3,000 files": (
            1.15,
            history,
            "git status >/dev/null; grep -rc line module* >/dev/null",
            10,
        ),
        "`git switch` of 3,000 files": (1.4, history, "git switch -q -", 4),
    }
    sandboxes: dict[str, Command] = {
        "Unconfined": [],
        "Berm": bench.berm("--read", str(repository)),
    }
    rows = []
    for label, (target, folder, job, turns) in jobs.items():
        samples = take_turns(bench, folder, sandboxes, job, turns)
        plain = samples["Unconfined"]
        ratio = statistics.median(own / base for own, base in zip(samples["Berm"], plain))
        rows.append([label, f"{statistics.median(plain):.0f}", *against(ratio, target)])
    table(["Job, against unconfined", "Unconfined, ms", "Berm", "Target", ""], rows)


def npm_project(bench: Bench) -> Path:
    """bench/run has filled its cache, since no registry can be reached from here."""
    folder = bench.project("npm")
    shutil.copytree(bench.work / "npm", folder, symlinks=True, dirs_exist_ok=True)
    return folder


def copy_of_berm(bench: Bench) -> Path:
    folder = bench.project("maven")
    for name in (".mvn", "native", "core/src", "library/src"):
        shutil.copytree(SOURCE / name, folder / name)
    for module in (".", "core", "library", "server", "cli"):
        (folder / module).mkdir(exist_ok=True)
        shutil.copy(SOURCE / module / "pom.xml", folder / module)
    return folder


def c_project(bench: Bench, name: str = "c") -> Path:
    folder = bench.project(name)
    shutil.copytree(SOURCE / "native", folder, dirs_exist_ok=True)
    (folder / "GNUmakefile").write_text("OUT = .\ninclude Makefile\n.DEFAULT_GOAL = berm-init\n")
    return folder


def two_branches(bench: Bench) -> Path:
    """They differ in every file."""
    folder = bench.project("history")
    fill(folder, 3000)
    (folder / ".gitignore").write_text("job.sh\n")
    edit = "find module* -type f -exec sed -i s/source/changed/ {} +"
    bench.run(["sh", "-c", f"{COMMIT} && git switch -qc other && {edit} && {COMMIT}"], folder)
    return folder
