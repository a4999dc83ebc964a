"""Copying a project to another machine, beside tar through the same ssh."""

import shutil

from backends import start_sshd
from figures import against, medians, milliseconds, table
from jobs import fill
from sandboxes import Bench, Command


def report(bench: Bench) -> None:
    empty, large = bench.project("copy-empty"), bench.project("copy-large")
    fill(large, 20_000, distinct=True)
    sshd = start_sshd(bench)
    there = bench.work / "sshd/home"
    berm: Command = [*bench.berm("--backend", "ssh", "--target", "bench"), "true"]
    tar: Command = ["sh", "-c", "tar -c . | ssh bench 'mkdir ~/tar && tar -x -C ~/tar'"]

    def measure(case: str) -> float:
        """What the files add to the same command in an empty project."""
        times = []
        for folder in (empty, large):
            shutil.rmtree(there / "tar", ignore_errors=True)
            if case == "first":
                shutil.rmtree(there / ".local/state/berm/remote/v1/copies", ignore_errors=True)
            elif case == "second":
                bench.run(berm, folder)
            bench.run(["sync"], folder)
            times.append(milliseconds(bench, tar if case == "tar" else berm, folder))
        return times[1] - times[0]

    found = medians(bench, {case: case for case in ("tar", "first", "second")}, measure)
    sshd.terminate()
    first, second = found["first"], found["second"]
    table(
        ["20,000 files over ssh", "Added ms", "Ratio", "Target", ""],
        [
            ["`tar`", f"{found['tar']:.0f}", "", "", ""],
            ["The first run, against `tar`", f"{first:.0f}", *against(first / found["tar"], 2)],
            ["A later run, against the first", f"{second:.0f}", *against(second / first, 0.2)],
        ],
    )
