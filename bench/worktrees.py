"""Eight runs at once in one repository, and what a further work tree costs."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from figures import against, medians, milliseconds, table
from sandboxes import Bench, Command

RUNS = 8
COMMITS = 5
FILES = 2000

WORK = f"""
set -e
for step in $(seq {COMMITS}); do
  echo $step > "$BERM_RUN" && git add . && git commit -qm "step $step"
done
"""


def report(bench: Bench) -> None:
    folder = repository(bench)
    names = (f"task-{number}" for number in itertools.count())

    seconds = []
    for _ in range(bench.rounds):
        seconds.append(run_at_once(bench, folder, [next(names) for _ in range(RUNS)]))
        remove_work_trees(bench, folder)
    row = [f"{RUNS * bench.rounds}", "0", f"{sorted(seconds)[len(seconds) // 2]:.2f}"]
    table([f"Runs, {RUNS} at once, of {COMMITS} commits each", "Failed", "Seconds for all"], [row])

    def command(case: str) -> Command:
        name = next(names)
        commands: dict[str, Command] = {
            "git worktree add": ["git", "worktree", "add", "-q", "-b", name, bench.home / name],
            "berm run": [*bench.berm(), "true"],
            "berm run --worktree": [*bench.berm("--worktree", name), "true"],
        }
        return commands[case]

    cases = {name: name for name in ("git worktree add", "berm run", "berm run --worktree")}
    found = medians(bench, cases, lambda case: milliseconds(bench, command(case), folder))
    add, start, both = found.values()
    cells = [f"{value:.1f}" for value in found.values()]
    row = [f"{FILES} files, ms", *cells, *against(both / (add + start), 1.0)]
    table(["A further work tree", *cases, "Of their sum", "Target", ""], [row])


def repository(bench: Bench) -> Path:
    folder = bench.project("worktrees")
    for number in range(FILES):
        file = folder / f"part{number // 50}" / f"file{number}"
        file.parent.mkdir(exist_ok=True)
        file.write_text(f"Line of file {number}.\n" * 100)
    for words in ("config user.name Bench", "config user.email bench@example.test", "add ."):
        bench.run(["git", *words.split()], folder)
    bench.run(["git", "commit", "-qm", "first"], folder)
    return folder


def run_at_once(bench: Bench, folder: Path, names: list[str]) -> float:
    """Ends the benchmark if a run fails, or if its branch lacks a commit."""
    commands = [[*bench.berm("--worktree", name), "sh", "-c", WORK] for name in names]
    start = time.perf_counter()
    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(lambda words: bench.run(words, folder), commands))
    seconds = time.perf_counter() - start
    for name in names:
        count = int(bench.run(["git", "rev-list", "--count", f"HEAD..{name}"], folder))
        if count != COMMITS:
            raise SystemExit(f"bench: the branch {name} has {count} commits")
    return seconds


def remove_work_trees(bench: Bench, folder: Path) -> None:
    for path in bench.home.glob(".local/share/berm-worktrees/*/task-*"):
        bench.run(["git", "worktree", "remove", path], folder)
