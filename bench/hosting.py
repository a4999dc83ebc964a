"""berm serve through E2B's SDK: creating, resuming and forking, and what waiting sandboxes cost."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import memory
from figures import against, milliseconds, table, verdict
from sandboxes import HOST, Bench

URL = "http://127.0.0.1:7421"
KEY = "e2b_" + "0" * 40
VARIABLES = {"BERM_API_KEY": KEY, "E2B_API_KEY": KEY, "E2B_API_URL": URL, "E2B_SANDBOX_URL": URL}
PER_ROUND = 25
LIVE = 200
IDLE_SECONDS = 10
AIMED_FILES = 10_000
# The number of files in a home, and how many such homes are written.
HOMES = {AIMED_FILES: 5, 100_000: 1}
PAUSED = 1000


def cpu_seconds(processes: set[Path]) -> float:
    fields = [(p / "stat").read_text().rsplit(")", 1)[1].split() for p in processes]
    return sum(int(some[11]) + int(some[12]) for some in fields) / os.sysconf("SC_CLK_TCK")


def start_server(bench: Bench, folder: Path) -> "subprocess.Popen[str]":
    """The environment must have VARIABLES."""
    server = bench.start(["berm", "serve", "--allow-host", HOST], folder)
    assert server.stdout
    server.stdout.readline()
    return server


class Hosting:
    """A server, and the client in hosting.js."""

    def __init__(self, bench: Bench) -> None:
        bench.env |= VARIABLES
        self.bench = bench
        self.folder = bench.project("hosting")
        script = Path(__file__).with_suffix(".js")
        self.client = bench.start(["node", script, bench.peers], self.folder)
        self.others = memory.processes()
        self.server = start_server(bench, self.folder)

    def ask(self, *call: object) -> Any:
        assert self.client.stdin and self.client.stdout
        print(json.dumps(call), file=self.client.stdin, flush=True)
        return json.loads(self.client.stdout.readline() or sys.exit(f"bench: {call} failed"))

    def once(self, *call: object) -> float:
        """The milliseconds of a call that gives a sandbox, which is then killed."""
        sandbox, took = self.ask(*call)
        self.ask("kill", sandbox)
        return float(took)

    def processes(self) -> set[Path]:
        return memory.processes() - self.others

    def restart(self) -> None:
        self.server.kill()
        self.server.wait()
        self.server = start_server(self.bench, self.folder)


def report(bench: Bench) -> None:
    hosting = Hosting(bench)
    report_create(hosting)
    report_resume_and_fork(hosting)
    report_paused(hosting)
    hosting.client.communicate()
    hosting.server.terminate()
    hosting.server.wait()


def report_create(hosting: Hosting) -> None:
    bench, folder = hosting.bench, hosting.folder

    def used() -> tuple[float, float]:
        return memory.proportional(hosting.processes()), memory.kernels()

    first = hosting.once("create")
    own: list[float] = []
    srt: list[float] = []
    for _ in range(bench.rounds + 1):
        own += [hosting.once("create") for _ in range(PER_ROUND)]
        srt.append(milliseconds(bench, [*bench.srt(), "true"], folder))
    own, peer = own[PER_ROUND:], statistics.median(srt[1:])
    times = {
        "Median": statistics.median(own),
        "99th percentile": statistics.quantiles(own, n=100)[-1],
    }
    rows = [
        [name, f"{ms:.1f}", f"{peer:.0f}", *against(ms / peer, 0.1)] for name, ms in times.items()
    ]
    table(["Create and run `true`, ms", "Berm", "srt's median", "Berm / srt", "Target", ""], rows)
    print(f"\n{len(own)} sandboxes, one at a time. A new server's first took {first:.0f} ms.")

    time.sleep(IDLE_SECONDS)  # the kernel frees network namespaces late
    before = used()
    for _ in range(LIVE):
        hosting.ask("create")
    time.sleep(2)
    tree = hosting.processes()
    busy = cpu_seconds(tree)
    time.sleep(IDLE_SECONDS)
    busy = (cpu_seconds(tree) - busy) / IDLE_SECONDS
    after = used()
    whole, kernel = after[0] / LIVE, (after[1] - before[1]) / LIVE
    cells = [f"{before[0]:.0f}", f"{whole:.2f}", f"{kernel:.2f}", f"{100 * busy:.1f}%"]
    table(
        [
            f"{LIVE} idle sandboxes, MiB",
            "Empty server",
            "Processes, each",
            "Kernel, each",
            "Of one core, all",
            "Each",
            "Target",
            "",
        ],
        [["Berm", *cells, *verdict(f"{whole + kernel:.2f}", "at most 10", whole + kernel <= 10)]],
    )
    print(
        "\nProcesses: PSS of the whole tree, the server included. Kernel: growth of slabs, stacks and page tables."
    )


def report_resume_and_fork(hosting: Hosting) -> None:
    """Each figure ends with a first command, and takes turns with fresh creates."""
    rows = []

    def compare(name: str, files: int, measure: Callable[[], float], samples: int) -> None:
        own, fresh = [], []
        for _ in range(samples):
            own.append(measure())
            fresh.append(hosting.once("create"))
        ms, create = statistics.median(own), statistics.median(fresh)
        aim = against(ms / create, 2) if files == AIMED_FILES else [f"{ms / create:.3f}", "", ""]
        rows.append([name, f"{files:,}", str(samples), f"{ms:.1f}", f"{create:.1f}", *aim])

    def restart() -> None:
        hosting.restart()
        for _ in range(PER_ROUND):
            hosting.once("create")

    def measure_home(files: int, homes: int) -> None:
        sources: list[str] = []

        def first_fork() -> float:
            sources.append(hosting.ask("fill", files)[0])
            return hosting.once("fork", sources[-1], files)

        def frozen() -> float:
            hosting.ask("pause", sources[0])
            return float(hosting.ask("resume", sources[0], files)[1])

        rounds = hosting.bench.rounds
        compare("Fork, the first after writing them", files, first_fork, homes)
        compare("Fork, later ones", files, lambda: hosting.once("fork", sources[0], files), rounds)
        compare("Resume, frozen", files, frozen, rounds)
        paused = [hosting.ask("fork", sources[0], files)[0] for _ in range(rounds)]
        for sandbox in paused:
            hosting.ask("pause", sandbox)
        restart()
        from_disk = lambda: hosting.once("resume", paused.pop(), files)
        compare("Resume, after a restart", files, from_disk, rounds)
        for sandbox in sources:
            hosting.ask("kill", sandbox)

    restart()
    for files, homes in HOMES.items():
        measure_home(files, homes)
    table(["And a first command", "Files", "Samples", "ms", "Create", "Ratio", "Target", ""], rows)
    print("\nFiles have 1,000 bytes, 100 to a folder. The kernel's caches are not dropped.")


def report_paused(hosting: Hosting) -> None:
    def after_restart(paused: int) -> float:
        hosting.restart()
        if (listed := hosting.ask("countPaused")) != paused:
            sys.exit(f"bench: {listed} sandboxes are paused, not {paused}")
        time.sleep(2)  # the server sweeps its records each second
        return memory.proportional(hosting.processes()) * 2**20 / 1e6

    empty = after_restart(0)
    hosting.ask("pauseMany", PAUSED)
    full = after_restart(PAUSED)
    added = verdict(f"{full - empty:.1f}", "at most 50", full - empty <= 50)
    table(
        [
            "After a restart and a list, PSS in MB",
            "None",
            f"{PAUSED:,} paused",
            "Added",
            "Target",
            "",
        ],
        [["Berm", f"{empty:.0f}", f"{full:.0f}", *added]],
    )
