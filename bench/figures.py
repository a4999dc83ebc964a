"""Takes samples and prints tables."""

import random
import statistics
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from sandboxes import Bench, Command

Case = TypeVar("Case")


def medians(
    bench: Bench, cases: Mapping[str, Case], measure: Callable[[Case], float], warm_up: int = 1
) -> dict[str, float]:
    """Measures the cases in turn, so that a change in the machine's load falls on all alike.

    Each round has a new order, since a case can gain from the one before it: QEMU starts
    measurably sooner just after another QEMU has ended.
    """
    chance = random.Random(0)
    names = list(cases)
    samples: dict[str, list[float]] = {name: [] for name in names}
    for _ in range(bench.rounds + warm_up):
        for name in chance.sample(names, len(names)):
            samples[name].append(measure(cases[name]))
    return {name: statistics.median(values[warm_up:]) for name, values in samples.items()}


def milliseconds(bench: Bench, command: Command, folder: Path) -> float:
    start = time.perf_counter()
    bench.run(command, folder)
    return (time.perf_counter() - start) * 1000


def against(ratio: float, target: float) -> list[str]:
    """The cells for a ratio, its target and the verdict."""
    return verdict(f"{ratio:.3f}", f"at most {target}", ratio <= target)


def verdict(figure: str, target: str, met: bool) -> list[str]:
    return [figure, target, "met" if met else "**missed**"]


def table(header: list[str], rows: list[list[str]]) -> None:
    print()
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(row) + " |", flush=True)
