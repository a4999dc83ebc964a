"""What a sandbox costs once it has started. Each job reads the clock itself."""

from pathlib import Path

from figures import against, medians, table
from sandboxes import Bench, Command

JOBS = {
    "File-heavy: copy, search and remove 5,000 tiny files, 3 times": (
        1.05,
        "for i in 1 2 3; do cp -R tree copy; grep -rc line copy >/dev/null; rm -r copy; done",
    ),
    "Fork-heavy: start 2,000 programs": (1.15, "for i in $(seq 2000); do /bin/true; done"),
}


def fill(folder: Path, count: int) -> None:
    """Makes source files, fifty to a folder."""
    for number in range(count):
        file = folder / f"module{number // 1000}/part{number // 50}/file{number}.c"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("a line of a source file\n" * 40)


def report(bench: Bench) -> None:
    folder = bench.project("jobs")
    fill(folder / "tree", 5000)
    measure(bench, folder, JOBS)


def measure(bench: Bench, folder: Path, jobs: dict[str, tuple[float, str]]) -> None:
    sandboxes: dict[str, Command] = {"Unconfined": [], **bench.all(folder)}
    rows = []
    for label, (target, job) in jobs.items():
        (folder / "job.sh").write_text(
            f"set -e\nstart=$(date +%s%N)\n{job}\necho $(($(date +%s%N) - start))\n"
        )
        found = medians(
            bench, sandboxes, lambda s: int(bench.run([*s, "sh", "job.sh"], folder)) / 1e6
        )
        cells = [f"{value:.0f}" for value in found.values()]
        rows.append([label, *cells, *against(found["Berm"] / found["Unconfined"], target)])
    table(["Job, ms", *sandboxes, "Berm / unconfined", "Target", ""], rows)


def real_files(bench: Bench) -> None:
    """The same kind of work on files of ordinary sizes: this machine's C headers."""
    folder = bench.project("real-files")
    bench.run(["cp", "-R", "/usr/include", "tree"], folder)
    count = sum(path.is_file() for path in (folder / "tree").rglob("*"))
    job = "cp -R tree copy; grep -rc line copy >/dev/null; rm -r copy"
    measure(
        bench, folder, {f"File-heavy: copy, search and remove {count:,} C headers": (1.05, job)}
    )
