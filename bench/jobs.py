"""What a sandbox costs once it has started. Each job reads the clock itself."""

import random
import statistics
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from figures import against, table
from sandboxes import Bench, Command

# A shared machine's speed drifts by more than is to be measured here. So the samples are short and
# many, and each is divided by the unconfined one of its own turn.
TURNS_PER_ROUND = 10
COPY = "cp -R {0} copy; grep -rc line copy >/dev/null; rm -r copy"


def fill(folder: Path, count: int, distinct: bool = False) -> None:
    """Makes source files, fifty to a folder. Git stores equal files as one object."""
    for number in range(count):
        file = folder / f"module{number // 1000}/part{number // 50}/file{number}.c"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("a line of a source file\n" * 40 + (f"{number}\n" if distinct else ""))


def report(bench: Bench) -> None:
    folder = bench.project("jobs")
    fill(folder / "tiny", 3000)
    bench.run(["cp", "-R", "/usr/include/linux", "headers"], folder)
    jobs = {
        "Copy, search and remove Linux's C headers": (2.0, COPY.format("headers")),
        "The same with 3,000 files of 1 KB": (2.0, COPY.format("tiny")),
        "Start 200 programs": (1.15, "for i in $(seq 200); do /bin/true; done"),
    }
    sandboxes: dict[str, Command] = {"Unconfined": [], "Unconfined again": [], **bench.all(folder)}
    rows = []
    for label, (target, job) in jobs.items():
        samples = take_turns(bench, folder, sandboxes, job)
        plain = samples.pop("Unconfined")
        ratios = {
            name: statistics.median(own / base for own, base in zip(values, plain))
            for name, values in samples.items()
        }
        bench.summary.compare(f"{label}, against unconfined", ratios)
        berm = against(ratios.pop("Berm"), target)
        others = [f"{ratio:.3f}" for ratio in ratios.values()]
        rows.append([label, f"{statistics.median(plain):.0f}", *others, *berm])
    table(["Job, against unconfined", "Unconfined, ms", *ratios, "Berm", "Target", ""], rows)


def take_turns(
    bench: Bench,
    folder: Path,
    sandboxes: dict[str, Command],
    job: str,
    turns: int = TURNS_PER_ROUND,
) -> dict[str, list[float]]:
    """Keeps every sandbox alive, and has each do the job once a turn, in a shuffled order."""
    loop = f"while read -r _; do s=$(date +%s%N); {job}; echo $(($(date +%s%N) - s)); done"
    (folder / "job.sh").write_text(f"set -e\n{loop}\n")
    samples: dict[str, list[float]] = {name: [] for name in sandboxes}
    with ExitStack() as running:
        shells = [
            (name, running.enter_context(bench.start([*words, "sh", "job.sh"], folder)))
            for name, words in sandboxes.items()
        ]
        order = random.Random(1)
        for _ in range(bench.rounds * turns + 1):
            for name, shell in order.sample(shells, len(shells)):
                samples[name].append(once(name, shell))
    return {name: values[1:] for name, values in samples.items()}


def once(name: str, shell: "subprocess.Popen[str]") -> float:
    assert shell.stdin is not None and shell.stdout is not None
    print(file=shell.stdin, flush=True)
    return int(shell.stdout.readline() or sys.exit(f"bench: the job failed under {name}")) / 1e6
