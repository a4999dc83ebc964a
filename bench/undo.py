"""What taking a run back costs: its time beside a plain copy, and the memory of each command."""

import os
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path

from figures import milliseconds, table, verdict
from jobs import fill
from review import EDIT, MANY_FILES, MOST_ROUNDS, remove
from sandboxes import Bench, Command

DELETED_FILES = 10_000
MOST_MEGABYTES = 250
COMMIT = "git add -A && git -c user.name=a -c user.email=a@example.com -c gc.auto=0 commit -qm all"

# The options of each run, and its command.
RUNS: dict[str, tuple[list[str], Command]] = {
    "Deleted": ([], ["rm", "-rf", "tree"]),
    "Created": ([], ["cp", "-R", "tree", "new"]),
    "Edited under review": (["--review"], ["python3", "-c", EDIT]),
    "Committed under review": (["--review"], ["sh", "-c", COMMIT]),
}


def report(bench: Bench) -> None:
    rounds = min(bench.rounds, MOST_ROUNDS)
    floor = statistics.median(_times(bench, 1)[1] for _ in range(rounds))
    samples = [_times(bench, DELETED_FILES) for _ in range(rounds)]
    copy, undo = (statistics.median(column) for column in zip(*samples))
    rows = [
        [label, f"{ms:.0f}", f"{copy:.0f}", *verdict(f"{ms / copy:.2f}", "below 1", ms < copy)]
        for label, ms in (("The whole command", undo), ("Less the undo of one", undo - floor))
    ]
    title = f"`undo` of the deletion of {DELETED_FILES:,} files"
    table([title, "ms", "`cp -a`, ms", "Ratio", "Target", ""], rows)


def _times(bench: Bench, count: int) -> tuple[float, float]:
    folder = bench.project("undo")
    fill(folder / "tree", count)
    os.sync()  # so that none pays for what the one before it wrote
    copy = milliseconds(bench, ["cp", "-a", "tree", "../copy"], folder)
    bench.run([*bench.berm(), "rm", "-rf", "tree"], folder)
    os.sync()
    undo = milliseconds(bench, ["berm", "undo"], folder)
    bench.run(["diff", "-r", "tree", "../copy"], folder)
    remove(bench, folder)
    return copy, undo


def report_memory(bench: Bench) -> None:
    rows = []
    for name, (options, command) in RUNS.items():
        folder = bench.project("undo-memory")
        fill(folder / "tree", MANY_FILES, distinct=True)
        rows.append([name, "`run`", *_cost(bench, [*bench.berm(*options), *command], folder)])
        for words in ["diff --stat", "diff --json", "diff", "apply" if options else "diff --steps"]:
            rows.append([name, f"`{words}`", *_cost(bench, ["berm", *words.split()], folder)])
        _kill_undo(bench, folder)
        rows.append([name, "Recovery of a killed `undo`", *_cost(bench, ["berm", "runs"], folder)])
        for words in ["undo"] if options else ["undo", "apply"]:
            rows.append([name, f"`{words}`", *_cost(bench, ["berm", words], folder)])
        remove(bench, folder)
    table([f"{MANY_FILES:,} files, once", "Command", "Seconds", "Peak, MB", "Target", ""], rows)


def _cost(bench: Bench, command: Command, folder: Path) -> list[str]:
    """The cells for a command's time and the peak of its largest process."""
    peak = bench.work / "time.txt"
    quiet = ["sh", "-c", 'exec "$@" >/dev/null', "sh"]
    ms = milliseconds(bench, ["/usr/bin/time", "-f", "%M", "-o", peak, *quiet, *command], folder)
    megabytes = int(peak.read_text()) * 1024 / 1e6
    met = megabytes <= MOST_MEGABYTES
    return [f"{ms / 1000:.1f}", *verdict(f"{megabytes:.0f}", f"at most {MOST_MEGABYTES}", met)]


def _kill_undo(bench: Bench, folder: Path) -> None:
    """Kills an undo just after it has begun to change the project."""
    states = bench.home / ".local/state/berm/projects/v1"
    undo = subprocess.Popen(["berm", "undo"], cwd=folder, env=bench.env, stdin=subprocess.DEVNULL)
    while undo.poll() is None and not any(states.glob("*/pending/staged.v2")):
        time.sleep(0.001)
    undo.kill()
    if undo.wait() != -signal.SIGKILL:
        sys.exit("bench: the undo ended before it could be killed")
