"""The time and the memory of a large push under --push, to git-http-backend."""

import os
import shutil
import subprocess
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import memory
from figures import table, verdict
from sandboxes import ADDRESS, HOST, Bench

FILE_MIB = 16
SIZES_MIB = (128, 1024)
MOST_GROWTH_MIB = 16

METHOD = (
    f"One push of each size, as random files of {FILE_MIB} MiB, over HTTP. The memory is the peak"
    " resident size (VmHWM) of the supervisor, and of the largest git that it runs outside."
)


class Forge(BaseHTTPRequestHandler):
    """Runs git-http-backend on the folder of its server's repositories."""

    root: Path

    def body(self) -> Iterator[bytes]:
        if self.headers["Transfer-Encoding"] != "chunked":
            yield self.rfile.read(int(self.headers["Content-Length"] or 0))
            return
        while size := int(self.rfile.readline(), 16):
            yield self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "bench",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers["Content-Type"] or "",
        }
        pipe = subprocess.PIPE
        with subprocess.Popen(
            ["git", "http-backend"], env=variables, stdin=pipe, stdout=pipe
        ) as backend:
            assert backend.stdin
            backend.stdin.writelines(self.body())
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + backend.communicate()[0])

    do_POST = do_GET

    def log_message(self, format: str, *arguments: object) -> None:
        """The table is the only output."""


def report(bench: Bench) -> None:
    Forge.root = bench.work / "forge"
    with ThreadingHTTPServer((ADDRESS, 0), Forge) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        found = [measure(bench, server.server_port, size) for size in SIZES_MIB]
        server.shutdown()
    rows = []
    for label, small, large in zip(
        ["Without Berm, s", "Berm, s", "Supervisor, MiB", "Git outside, MiB"], *found, strict=True
    ):
        growth = large - small
        judged = verdict(f"{growth:.0f} more", f"{MOST_GROWTH_MIB} more", growth <= MOST_GROWTH_MIB)
        rows.append(
            [label, f"{small:.1f}", f"{large:.1f}", *(judged if "MiB" in label else [""] * 3)]
        )
    table(["Push", *(f"{size:,} MiB" for size in SIZES_MIB), "Growth", "Target", ""], rows)
    print(f"\n{METHOD}")


def measure(bench: Bench, port: int, size: int) -> list[float]:
    folder = bench.project(f"push-{size}")
    for number in range(size // FILE_MIB):
        (folder / str(number)).write_bytes(os.urandom(FILE_MIB << 20))
    script = f"""git config core.compression 0 && git config core.bigFileThreshold 1m && git add -A &&
        git -c user.name=B -c user.email=b@example.test commit -qm large &&
        for name in direct confined; do
          git init -q --bare {Forge.root}/$name && git remote add $name http://{HOST}:{port}/$name
        done"""
    bench.run(["sh", "-c", script], folder)
    started = time.monotonic()
    bench.run(["git", "push", "-q", "direct", "HEAD:refs/heads/large"], folder)
    direct = time.monotonic() - started

    words = "berm run --push large -- git push -q confined HEAD:refs/heads/large"
    started = time.monotonic()
    with memory.peaks() as peaks:
        bench.run(words.split(), folder)
    confined = time.monotonic() - started
    shutil.rmtree(folder)
    shutil.rmtree(Forge.root)
    supervisor = max(peak for process, peak in peaks.items() if "dev.berm.cli.Main" in process)
    outside = max(peak for process, peak in peaks.items() if "GIT_ALLOC_LIMIT=" in process)
    return [direct, confined, supervisor, outside]
