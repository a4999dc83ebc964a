"""What --trace and commands.deny cost on a compile, beside strace on the same calls."""

import json
import platform
import statistics
import sys
from pathlib import Path

from figures import against, table, verdict
from builds import c_project
from jobs import take_turns
from sandboxes import Bench, Command

SOURCE = Path(__file__).resolve().parent.parent / "core/src/main"
CALLS = SOURCE / "resources/dev/berm/core/linux/intercepted.txt"
JOBS = {
    "Compile Berm's C helper with `make`": "make -sB",
    "The same with `make -j2`": "make -sB -j2",
}
# A turn takes a second or more for each way, where those of the jobs suite take a tenth.
TURNS_PER_ROUND = 1


def traced_calls() -> str:
    column = 2 if platform.machine() == "aarch64" else 1
    rows = [line.split() for line in CALLS.read_text().splitlines() if line[:1].isalpha()]
    # With the question mark, an older strace passes over a call that it does not know.
    return ",".join(f"?{row[0]}" for row in rows if row[column] != "-")


def report(bench: Bench) -> None:
    folder = c_project(bench, "trace")
    (folder / "deny.toml").write_text('commands.deny = ["git push --force"]\n')
    strace = ["strace", "-f", "--seccomp-bpf", "-e", f"trace={traced_calls()}"]
    ways: dict[str, Command] = {
        "Berm": bench.berm(),
        "Unconfined": [],
        "`commands.deny`": bench.berm("--policy", "deny.toml"),
        "strace": [*strace, "-o", bench.work / "strace.txt"],
        "`--trace`": bench.berm("--trace"),
    }
    require_events(bench, folder)
    rows = []
    for label, job in JOBS.items():
        samples = take_turns(bench, folder, ways, job, TURNS_PER_ROUND)
        plain = samples.pop("Unconfined")
        ratios = {
            name: statistics.median(own / base for own, base in zip(values, plain))
            for name, values in samples.items()
        }
        trace = ratios.pop("`--trace`")
        cells = [f"{statistics.median(plain):.0f}", *(f"{r:.3f}" for r in ratios.values())]
        to_strace = verdict(f"{trace / ratios['strace']:.3f}", "below 1", trace < ratios["strace"])
        rows.append([label, *cells, *against(trace, 1.3), *to_strace])
    targets = ["`--trace`", "Target", "", "`--trace` / strace", "Target", ""]
    table(["Job, against unconfined", "Unconfined, ms", *ratios, *targets], rows)
    print("\nstrace runs outside any sandbox. Without either option, Berm intercepts no call.")


def require_events(bench: Bench, folder: Path) -> None:
    """A trace that saw nothing would be quick."""
    bench.run([*bench.berm("--trace"), "make", "-sB"], folder)
    events = map(json.loads, bench.run(["berm", "log", "--json"], folder).splitlines())
    if not any(event.get("path") == str(folder / "berm-init") for event in events):
        sys.exit("bench: --trace did not record the linker's output")
