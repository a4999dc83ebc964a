"""berm serve through E2B's SDK: the time to a first command, and the cost of idle sandboxes."""

import os
import statistics
import subprocess
import time
from pathlib import Path

import memory
from figures import against, milliseconds, table, verdict
from sandboxes import HOST, Bench

URL = "http://127.0.0.1:7421"
KEY = "e2b_" + "0" * 40
VARIABLES = {"BERM_API_KEY": KEY, "E2B_API_KEY": KEY, "E2B_API_URL": URL, "E2B_SANDBOX_URL": URL}
PER_ROUND = 25
LIVE = 200
IDLE_SECONDS = 10


def cpu_seconds(processes: set[Path]) -> float:
    fields = [(p / "stat").read_text().rsplit(")", 1)[1].split() for p in processes]
    return sum(int(some[11]) + int(some[12]) for some in fields) / os.sysconf("SC_CLK_TCK")


def start_server(bench: Bench, folder: Path) -> "subprocess.Popen[str]":
    """The environment must have VARIABLES."""
    server = bench.start(["berm", "serve", "--allow-host", HOST], folder)
    assert server.stdout
    server.stdout.readline()
    return server


def report(bench: Bench) -> None:
    folder = bench.project("hosting")
    bench.env |= VARIABLES
    client = bench.start(["node", Path(__file__).with_suffix(".js"), bench.peers], folder)
    others = memory.processes()
    server = start_server(bench, folder)

    def create(wish: str) -> float:
        assert client.stdin and client.stdout
        print(wish, file=client.stdin, flush=True)
        return float(client.stdout.readline())

    def used() -> tuple[float, float]:
        own = memory.processes() - others
        return memory.proportional(own), memory.kernels()

    first = create("kill")
    own: list[float] = []
    srt: list[float] = []
    for _ in range(bench.rounds + 1):
        own += [create("kill") for _ in range(PER_ROUND)]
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
        create("keep")
    time.sleep(2)
    tree = memory.processes() - others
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
    client.communicate()
    server.terminate()
    server.wait()
