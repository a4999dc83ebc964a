"""The size of the installation."""

from figures import table, verdict
from sandboxes import Bench


def report(bench: Bench) -> None:
    """The launcher and its folder, which has the Java runtime and the start-up cache."""
    launcher = (bench.work / "bin/berm").resolve()
    lines = bench.run(["du", "-scB1", launcher, launcher.parent.parent / "lib/berm"], bench.work)
    size = int(lines.split()[-2]) / 1e6
    cells = verdict(f"{size:.1f}", "at most 100", size <= 100)
    bench.summary.aim("The installed size, MB", cells)
    table(["On disk", "Berm", "Target", ""], [["The installed size, MB", *cells]])
