"""Three ways to count a sandbox's memory, in MiB."""

import re
import subprocess
import sys
from pathlib import Path

from sandboxes import Bench, Command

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
    """The benchmark has a PID namespace to itself, so every new process is the sandbox's."""
    before = _processes()
    command = [*sandbox, "sh", "-c", "echo ready; read line"]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, cwd=folder, env=bench.env, stdin=pipe, stdout=pipe, stderr=pipe
    ) as held:
        assert held.stdout
        ready = held.stdout.readline() == b"ready\n"
        total = sum(_kibibytes(process / file, field) for process in _processes() - before)
        _, errors = held.communicate(b"\n")
    if not ready:
        sys.exit(f"bench: {command} did not start:\n{errors.decode()}")
    return total / 1024


def _processes() -> set[Path]:
    return set(Path("/proc").glob("[0-9]*"))


def _kibibytes(file: Path, field: str) -> int:
    try:
        found = re.search(rf"^{field}:\s*(\d+)", file.read_text(), re.MULTILINE)
    except (FileNotFoundError, ProcessLookupError):
        return 0  # it has just ended
    return int(found[1]) if found else 0
