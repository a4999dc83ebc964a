"""The ways from a client to the network suite's server, as the words that go before a command."""

import resource
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import client
from sandboxes import HOST, Bench, Command

HERE = Path(__file__).parent
SECRET = "made-up-secret-4d1c8b2e6a"
PROXY_PORT = 8888
RULE = f'[[network.http]]\nhost = "{HOST}"\n'
TOKEN = f'[[secrets]]\nenv = "TOKEN"\nhosts = ["{HOST}"]\n'


class Routes:
    """Starts the server and tinyproxy, which last as long as the stack."""

    def __init__(self, bench: Bench, stack: ExitStack) -> None:
        self.bench = bench
        self.stack = stack
        self.folder = bench.project("network")
        shutil.copy(HERE / "client.py", self.folder)

        # The usual soft limit of 1,024 files is too low for a proxy with 1,000 connections.
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(limits[1], 16384), limits[1]))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)

        self._start_server()
        self.tinyproxy_pid = self._start_tinyproxy()
        proxy = f"http://127.0.0.1:{PROXY_PORT}"
        self.passing: dict[str, Command] = {
            "Direct": [],
            "Berm": bench.berm(),
            "tinyproxy": ["env", f"http_proxy={proxy}", f"https_proxy={proxy}"],
            "srt": bench.srt(),
            "Codex": bench.codex(),
        }
        self.opening: dict[str, Command] = {
            "Berm, a request rule": self._berm_with("rule.toml", RULE),
            "Berm, a rule and a secret": self._berm_with("secret.toml", RULE + TOKEN),
        }
        token = bench.run(
            [*self.opening["Berm, a rule and a secret"], "printenv", "TOKEN"], self.folder
        )
        if SECRET in token:
            sys.exit("bench: the client holds the real secret, so there is no exchange to measure")

    def client(self, name: str, kind: str, measure: str, amount: int) -> Command:
        words = ["python3", "client.py", HOST, "opened" if name in self.opening else kind]
        return [*(self.passing | self.opening)[name], *words, measure, str(amount)]

    def _berm_with(self, name: str, policy: str) -> Command:
        file = self.bench.work / name
        file.write_text(policy)
        variables = [f"SSL_CERT_FILE={self.folder / client.AUTHORITY}", f"TOKEN={SECRET}"]
        return ["env", *variables, *self.bench.berm("--policy", str(file))]

    def _start_server(self) -> None:
        shutil.copy(self.bench.make_certificates(), self.folder / client.AUTHORITY)
        self._start(
            ["python3", HERE / "server.py", HOST, "server.crt", "server.key", SECRET], HOST, 443
        )

    def _start_tinyproxy(self) -> int:
        allowed = self.bench.work / "tinyproxy.allowed"
        allowed.write_text(f"^{HOST}$\n")
        (self.bench.work / "tinyproxy.conf").write_text(
            f"Listen 127.0.0.1\nPort {PROXY_PORT}\nMaxClients 2048\nTimeout 600\nLogLevel Critical\n"
            f'Filter "{allowed}"\nFilterDefaultDeny Yes\n'
        )
        return self._start(["tinyproxy", "-d", "-c", "tinyproxy.conf"], "127.0.0.1", PROXY_PORT)

    def _start(self, command: Command, host: str, port: int) -> int:
        """Returns the process's id, once it listens."""
        process = subprocess.Popen(
            command, cwd=self.bench.work, env=self.bench.env, stdout=subprocess.DEVNULL
        )
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        deadline = time.monotonic() + client.PATIENCE_SECONDS
        while process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex((host, port)) == 0:
                    return process.pid
            time.sleep(0.05)
        sys.exit(f"bench: {command} did not listen on port {port}")
