"""Ways to count a sandbox's memory, in MiB."""

import re
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sandboxes import Bench, Command, with_mxc_request

METHOD = (
    "Largest process: the peak resident size that GNU time reports for `true`. Whole tree: every"
    " process that the sandbox started, read from /proc while a shell waits inside. The sum of peaks"
    " (VmHWM) counts a shared page once for each process; PSS counts it once, but is not a peak."
)


def largest(bench: Bench, sandbox: Command, folder: Path) -> float:
    report = bench.work / "time.txt"
    bench.run(["/usr/bin/time", "-f", "%M", "-o", report, *sandbox, "true"], folder)
    return int(report.read_text()) / 1024


def whole_tree(bench: Bench, sandbox: Command, folder: Path, file: str, field: str) -> float:
    with _held(bench, [*sandbox, "sh", "-c", "echo ready; read line"], folder) as (_, tree):
        return sum(_kibibytes(process / file, field) for process in tree) / 1024


def proportional(tree: set[Path]) -> float:
    return sum(_kibibytes(process / "smaps_rollup", "Pss") for process in tree) / 1024


def kernels() -> float:
    """What the whole machine's kernel holds for its own structures."""
    fields = ["Slab", "KernelStack", "PageTables", "Percpu"]
    return sum(_kibibytes(Path("/proc/meminfo"), field) for field in fields) / 1024


def beside_client(
    bench: Bench, command: Command, folder: Path, proxy: int | None
) -> tuple[str, float]:
    """What a Python client prints, and the highest peak among the processes that carry for it."""
    with _held(bench, command, folder) as (line, tree):
        carriers = [Path(f"/proc/{proxy}")] if proxy else [p for p in tree if not _is_python(p)]
        return line, max((_kibibytes(p / "status", "VmHWM") for p in carriers), default=0) / 1024


@contextmanager
def peaks() -> Iterator[dict[str, float]]:
    """Samples the peak of each process meanwhile, by its command line and variables."""
    found: dict[str, float] = {}
    done = threading.Event()

    def sample() -> None:
        while not done.wait(0.05):
            for process in processes():
                with suppress(OSError):  # it has just ended, or is another user's
                    text = b"".join(
                        (process / name).read_bytes() for name in ("cmdline", "environ")
                    )
                    key = text.decode(errors="replace")
                    found[key] = max(
                        found.get(key, 0), _kibibytes(process / "status", "VmHWM") / 1024
                    )

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield found
    finally:
        done.set()
        sampler.join()


@contextmanager
def _held(bench: Bench, command: Command, folder: Path) -> Iterator[tuple[str, set[Path]]]:
    """Runs a command that prints a line and waits for one. Gives that line, and its processes.

    The benchmark has a PID namespace to itself, so every new process is the command's.
    """
    before = processes()
    pipe = subprocess.PIPE
    with subprocess.Popen(
        with_mxc_request(command),
        cwd=folder,
        env=bench.env,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        text=True,
    ) as held:
        assert held.stdout
        if line := held.stdout.readline():
            yield line, processes() - before
        _, errors = held.communicate("\n")
    if not line or held.returncode != 0:
        sys.exit(f"bench: {command} exited with {held.returncode}:\n{errors}")


def processes() -> set[Path]:
    return set(Path("/proc").glob("[0-9]*"))


def _is_python(process: Path) -> bool:
    try:
        return (process / "comm").read_text() == "python3\n"
    except (FileNotFoundError, ProcessLookupError):
        return False  # it has just ended


def _kibibytes(file: Path, field: str) -> int:
    try:
        found = re.search(rf"^{field}:\s*(\d+)", file.read_text(), re.MULTILINE)
    except (FileNotFoundError, ProcessLookupError):
        return 0  # it has just ended
    return int(found[1]) if found else 0
