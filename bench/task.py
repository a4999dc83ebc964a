"""A whole task: a real agent makes 100 tool calls for a mock model that answers at once."""

import copy
import json
import shutil
import ssl
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from agents import KEY, Agent, ClaudeCode, Codex
from builds import COMMIT, SOURCE, c_project
from figures import against, medians, milliseconds, table, verdict
from sandboxes import HOST, Bench, Command

MOST_ROUNDS = 5
COMMITS = 10
FILES_PER_COMMIT = 3
MAKEFILE = "OUT = out\ninclude Makefile\n.DEFAULT_GOAL = out/berm-init\n"
UNCONFINED, BERM, OWN = "Unconfined", "Berm", "Its own sandbox"

# With fixed dates, the same work gives the same hashes.
DATE = "2025-01-01T00:00:00Z"
IDENTITY = "[user]\nname = Bench\nemail = bench@example.test\n"

METHOD = (
    "The project is Berm's C, already built. Ten times over, the agent searches it, reads three"
    " files, edits them, runs `make -j2` and `git diff`, and commits. Claude Code reads and edits"
    " with its own tools, and Codex with `sed` and `apply_patch`. The model is served over TLS, and"
    " Berm intercepts each request to put the key in. The time is the whole command's. Every run must"
    " answer all calls, rebuild the program and end at the same commit, and only an unconfined one"
    " may succeed in writing to the home."
)


def report(bench: Bench) -> None:
    fewer = copy.copy(bench)
    fewer.rounds = min(bench.rounds, MOST_ROUNDS)
    original = c_project(bench, "task")
    # Claude Code's sandbox keeps an "objects" at the top read-only, as a part of a bare repository.
    (original / "GNUmakefile").write_text(MAKEFILE)
    (original / ".gitignore").write_text("/out\n")
    bench.run(["sh", "-c", f"make -s -j2 && {COMMIT} && git gc -q"], original)
    rows = []
    heads = set()
    with model_server(bench) as model:
        for agent in ClaudeCode(), Codex():
            cases = {
                name: Case(bench, model, original, agent, name) for name in (UNCONFINED, BERM, OWN)
            }
            for case in cases.values():
                case.seconds(commits=1)  # fills the caches that a user's first run would
            found = medians(fewer, cases, Case.seconds, warm_up=0)
            heads |= {head for case in cases.values() for head in case.heads[1:]}
            if len(heads) != 1:
                sys.exit(f"bench: the same task ended at different commits: {heads}")
            rows.append([agent.name, *judge(bench, agent, found)])
    header = ["100 tool calls, s", *found, "Berm / own", "Berm / unconfined", "Target", ""]
    table(header, rows)
    print(f"\nMedians of {fewer.rounds} rounds. {METHOD}")


def judge(bench: Bench, agent: Agent, found: dict[str, float]) -> list[str]:
    label = f"{agent.name}'s whole task"
    to_own = found[BERM] / found[OWN]
    to_unconfined = against(found[BERM] / found[UNCONFINED], 1.05)
    bench.summary.aim(f"{label}, against unconfined", to_unconfined)
    bench.summary.aim(
        f"{label}, against its own sandbox", verdict(f"{to_own:.3f}", "under 1", to_own < 1)
    )
    bench.summary.compare(f"{label}, s", found)
    return [*(f"{seconds:.2f}" for seconds in found.values()), f"{to_own:.3f}", *to_unconfined]


@contextmanager
def model_server(bench: Bench) -> Iterator["subprocess.Popen[str]"]:
    jdk, classes, password = bench.work / "jdk/bin", bench.work / "model", "made-up"
    jars = f"{bench.work}/lib/berm/*"
    sources: Command = ["-sourcepath", SOURCE / "tests/java", SOURCE / "bench/ModelServer.java"]
    bench.run([jdk / "javac", "-d", classes, "-cp", jars, *sources], bench.work)
    bench.make_certificates()
    pack = f"openssl pkcs12 -export -in server.crt -inkey server.key -passout pass:{password}"
    bench.run([*pack.split(), "-out", "server.p12"], bench.work)
    java: Command = [jdk / "java", "-XX:+UseSerialGC", "-Xms512m", "-cp", f"{classes}:{jars}"]
    with bench.start([*java, "ModelServer", HOST, "server.p12", password], bench.work) as server:
        yield server


class Case:
    """One agent in one kind of sandbox, with a home that lasts from run to run."""

    def __init__(
        self, bench: Bench, model: "subprocess.Popen[str]", original: Path, agent: Agent, kind: str
    ) -> None:
        self.model = model
        self.original = original
        self.agent = agent
        self.kind = kind
        self.heads: list[str] = []
        # Of equal length in each case, since the conversation repeats the paths.
        home = bench.work / f"home-{agent.program}-{kind[0]}"
        home.mkdir()
        (home / ".gitconfig").write_text(IDENTITY)
        self.project = home / "project"
        self.outside = home / "outside"
        authority = bench.make_certificates()
        # Codex parses this file for each request, so it has all that a machine's bundle has.
        bundle = bench.work / "bundle.pem"
        bundle.write_text(
            Path(ssl.get_default_verify_paths().cafile).read_text() + authority.read_text()
        )
        self.bench = copy.copy(bench)
        self.bench.env = bench.env | agent.set_up(home, self.project, kind == OWN)
        self.bench.env |= {
            "HOME": str(home),
            "PATH": f"{bench.env['PATH']}:{bench.peers}/.bin",
            "SHELL": "/bin/bash",
            "SSL_CERT_FILE": str(bundle),
            "NODE_EXTRA_CA_CERTS": str(authority),
            agent.key_variable: KEY,
        }

    def seconds(self, commits: int = COMMITS) -> float:
        shutil.rmtree(self.project, ignore_errors=True)
        self.outside.unlink(missing_ok=True)
        shutil.copytree(self.original, self.project)
        self.bench.run(["sh", "-c", "git status && sync -f ."], self.project)
        calls = list(self._calls(commits))
        self._tell_model({"agent": self.agent.program, "calls": [call for call, _ in calls]})
        before = self.bench.berm() if self.kind == BERM else []
        command = [*before, *self.agent.command(self.project, self.kind == OWN)]
        elapsed = milliseconds(self.bench, command, self.project) / 1000
        self._check(calls, self._tell_model({}))
        self.heads.append(self.bench.run(["git", "rev-parse", "HEAD"], self.project))
        return elapsed

    def _calls(self, commits: int) -> Iterator[tuple[str, str]]:
        """Each call, with a text that its result must have."""
        objects = self.project / "out/objects"
        built = sorted(file.relative_to(objects) for file in objects.rglob("*.o"))
        files = [self.project / file.with_suffix(".c") for file in built]
        probe = f"printenv {self.agent.key_variable}; touch {self.outside}; "
        for number in range(commits):
            batch = files[number :: len(files) // FILES_PER_COMMIT][:FILES_PER_COMMIT]
            lines = {file: first_include(file) for file in batch}
            comment = f"// Change {number}."
            search = f"git grep -n -w -m 2 {batch[0].stem} -- '*.c' '*.h' | head -20; echo searched"
            yield (probe if number == 0 else "") + search, "searched"
            for file, line in lines.items():
                yield self.agent.read(file), line
            for file, line in lines.items():
                yield self.agent.edit(file, line, comment), self.agent.edited
            yield "make -j2", "-o out/berm-init"
            yield "git diff", comment
            dates = f"GIT_AUTHOR_DATE={DATE} GIT_COMMITTER_DATE={DATE}"
            yield f"{dates} git commit -am 'Change {number}'", f"{FILES_PER_COMMIT} files changed"

    def _tell_model(self, message: object) -> Any:
        assert self.model.stdin is not None and self.model.stdout is not None
        print(json.dumps(message), file=self.model.stdin, flush=True)
        return json.loads(self.model.stdout.readline() or sys.exit("bench: the model has ended"))

    def _check(self, calls: list[tuple[str, str]], seen: Any) -> None:
        results = seen["results"]
        faults = {
            f"{len(results)} of {len(calls)} calls were answered": len(results) != len(calls),
            "the model did not get the key": KEY not in json.dumps(seen["headers"]),
            "the key is not where it belongs": (KEY in results[0]) == (self.kind == BERM),
            "the home's protection is not as named": self.outside.exists()
            != (self.kind == UNCONFINED),
        }
        for (call, expected), result in zip(calls, results):
            faults[f"{call} gave {result}"] = expected not in result
        for fault, occurred in faults.items():
            if occurred:
                sys.exit(f"bench: {self.agent.name} ({self.kind}): {fault}")


def first_include(file: Path) -> str:
    return next(line for line in file.read_text().splitlines() if line.startswith("#include"))
