"""What --review costs: its start-up, and diff and apply beside a plain copy."""

import os
import shutil
import statistics
import sys
from pathlib import Path

from figures import against, medians, milliseconds, table
from jobs import fill
from sandboxes import Bench

GIB = 1 << 30
MANY_FILES = 200_000
CHANGED_FILES = (10_000, 100_000)
LARGE_FILE = 3 * GIB

# A round of 100,000 files takes minutes, most of them to make and remove the files.
MOST_ROUNDS = 5

EDIT = """
import pathlib
for file in pathlib.Path("tree").rglob("*.c"):
    text = file.read_text()
    file.write_text(text[:480] + "a new line\\n" + text[480:-24] + "another last line\\n")
"""
CHANGES = {"edited": ["python3", "-c", EDIT], "added": ["cp", "-R", "source", "tree"]}


def report(bench: Bench) -> None:
    start_up(bench)
    many_changes(bench)
    large_file(bench)


def start_up(bench: Bench) -> None:
    empty, sparse, many = (bench.project(f"review-{name}") for name in ("empty", "sparse", "many"))
    with open(sparse / "database", "wb") as database:
        database.truncate(30 * GIB)
    fill(many, MANY_FILES)
    projects = {
        "Empty project": empty,
        "A 30 GB sparse file": sparse,
        f"{MANY_FILES:,} files": many,
    }
    rows = []
    for name, folder in projects.items():
        ways = {"plain": bench.berm(), "review": bench.berm("--review")}
        found = medians(bench, ways, lambda way: milliseconds(bench, [*way, "true"], folder))
        rows.append([name, *(f"{ms:.0f}" for ms in found.values())])
        shutil.rmtree(folder)
    table(["A run of `true`, ms", "Plain", "`--review`"], rows)


def many_changes(bench: Bench) -> None:
    rounds = min(bench.rounds, MOST_ROUNDS)
    rows = []
    for kind in CHANGES:
        floor = _median_times(bench, kind, 1, rounds)
        for count in CHANGED_FILES:
            times = _median_times(bench, kind, count, rounds)
            copy, diff, apply = (ms - start for ms, start in zip(times, floor))
            for command, ms, target in (("diff --stat", diff, 2), ("apply", apply, 2)):
                cells = [f"{count:,} {kind}", f"`{command}`", f"{ms:.0f}", f"{copy:.0f}"]
                rows.append([*cells, *against(ms / copy, target)])
    table(["Files of 1 KB", "Command", "ms", "`cp -a`, ms", "Ratio", "Target", ""], rows)
    print(f"\nMedians of {rounds} rounds, each less the time that it takes with one changed file.")


def _median_times(bench: Bench, kind: str, count: int, rounds: int) -> list[float]:
    samples = [_times(bench, kind, count) for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*samples)]


def _times(bench: Bench, kind: str, count: int) -> tuple[float, float, float]:
    """The milliseconds that cp -a, diff --stat and apply take on the same files."""
    folder = bench.project("review-changes")
    original = folder / ("tree" if kind == "edited" else "source")
    fill(original, count)
    bench.run([*bench.berm("--review"), *CHANGES[kind]], folder)
    total = bench.run(["berm", "diff", "--stat"], folder).splitlines()[-1]
    if not total.startswith(f"{count} file"):
        sys.exit(f"bench: {count} files were {kind}, but diff says: {total}")
    times = []
    for command in (
        ["cp", "-a", str(original), "../copy"],
        ["berm", "diff", "--stat"],
        ["berm", "apply"],
    ):
        os.sync()  # so that none pays for what the one before it wrote
        times.append(milliseconds(bench, command, folder))
    remove(bench, folder)
    return times[0], times[1], times[2]


def large_file(bench: Bench) -> None:
    folder = bench.project("review-large")
    with open(folder / "database", "wb") as database:
        for _ in range(LARGE_FILE >> 20):
            database.write(os.urandom(1 << 19) + bytes(1 << 19))
    # Only the last byte changes, so that no comparison can stop early.
    edit = f"printf x | dd of=database bs=1 seek={LARGE_FILE - 1} conv=notrunc"
    bench.run([*bench.berm("--review"), "sh", "-c", edit], folder)
    peak = bench.work / "time.txt"
    rows = []
    for command in ("cp -a database ../copy", "berm diff --stat", "berm diff", "berm apply"):
        os.sync()
        script = f"exec {command} >/dev/null"
        ms = milliseconds(
            bench, ["/usr/bin/time", "-f", "%M", "-o", peak, "sh", "-c", script], folder
        )
        rows.append([f"`{command}`", f"{ms / 1000:.1f}", f"{int(peak.read_text()) / 1024:.0f}"])
    table([f"An edited file of {LARGE_FILE / GIB:g} GiB, once", "Seconds", "Peak, MiB"], rows)
    remove(bench, folder)


def remove(bench: Bench, folder: Path) -> None:
    """Removes a project, its copy, and what Berm keeps to undo an apply."""
    bench.run(["chmod", "-R", "u+rwX", ".local/state/berm"], bench.home)
    bench.run(["rm", "-rf", folder, "copy", ".local/state/berm"], bench.home)
