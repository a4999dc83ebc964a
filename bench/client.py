"""Runs inside a sandbox and prints one figure. Usage: client.py HOST KIND MEASURE AMOUNT

The kind is `plain`, `tls` (the server's own certificate) or `opened` (one of the sandbox's).
The amount is a number of connections for `crowd`, and of seconds for the other measures.
Like curl, it uses a proxy if the environment names one.
"""

import base64
import os
import socket
import ssl
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from urllib.parse import unquote, urlsplit

AUTHORITY = "authority.crt"
AUTHORITY_NAME = "bench-authority"
SMALL_BODY = 100
PATIENCE_SECONDS = 30
CROWD_SECONDS = 60
CROWD_THREADS = 8
CURL_TIMED_OUT = 28
MOST_CONNECTIONS = 500  # each leaves a port unusable for a minute
MOST_REQUESTS = 5000


class Client:
    def __init__(self, host: str, kind: str) -> None:
        self.host = host
        self.kind = kind
        self.scheme, port = ("http", 80) if kind == "plain" else ("https", 443)
        self.tls = ssl.create_default_context(cafile=None if kind == "opened" else AUTHORITY)
        token = os.environ.get("TOKEN")
        self.token = [f"Authorization: Bearer {token}"] if token else []

        variable = f"{self.scheme}_proxy"
        proxy = urlsplit(os.environ.get(variable, os.environ.get(variable.upper(), "")))
        # Looked up once, so that the figures are those of connections alone.
        self.address = (socket.gethostbyname(proxy.hostname or host), proxy.port or port)
        login = []
        if proxy.username:
            pair = unquote(f"{proxy.username}:{proxy.password or ''}").encode()
            login = [f"Proxy-Authorization: Basic {base64.b64encode(pair).decode()}"]

        self.tunnel = b""
        self.request = _head(f"GET /{SMALL_BODY}", host, self.token)
        if proxy.hostname and kind == "plain":
            self.request = _head(f"GET http://{host}/{SMALL_BODY}", host, self.token + login)
        elif proxy.hostname:
            self.tunnel = _head(f"CONNECT {host}:{port}", f"{host}:{port}", login)

    def connect(self) -> socket.socket:
        connection = socket.socket()
        connection.settimeout(PATIENCE_SECONDS)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.connect(self.address)
        if self.tunnel:
            _exchange(connection, self.tunnel, 0)
        if self.kind == "plain":
            return connection
        secure = self.tls.wrap_socket(connection, server_hostname=self.host)
        issuer = (secure.getpeercert() or {})["issuer"]
        if (AUTHORITY_NAME in str(issuer)) == (self.kind == "opened"):
            sys.exit(f"the kind is {self.kind}, but the certificate is from {issuer}")
        return secure

    def visit(self) -> None:
        with self.connect() as connection:
            _exchange(connection, self.request, SMALL_BODY)

    def first(self, seconds: float) -> float:
        """Milliseconds for the first visit, in which a sandbox loads what it has put off."""
        return _median_milliseconds(self.visit, seconds, 1)

    def download(self, seconds: float) -> float:
        """MiB a second, from the first byte of a body that is too long to end in the time."""
        self.visit()
        command = ["curl", "-fsS", f"-m{seconds}", "-o/dev/null"]
        command += ["-w%{size_download} %{time_starttransfer} %{time_total}"]
        command += [] if self.kind == "opened" else ["--cacert", AUTHORITY]
        command += [f"-H{header}" for header in self.token]
        url = f"{self.scheme}://{self.host}/{1 << 40}"
        done = subprocess.run([*command, url], capture_output=True, text=True)
        received, start, end = map(float, done.stdout.split())
        if done.returncode != CURL_TIMED_OUT or not received:
            sys.exit(f"the download ended after {received:.0f} bytes: {done.stderr}")
        return received / 2**20 / (end - start)

    def new(self, seconds: float) -> float:
        """Milliseconds to connect, make one request and close."""
        self.visit()
        return _median_milliseconds(self.visit, seconds, MOST_CONNECTIONS)

    def warm(self, seconds: float) -> float:
        """Milliseconds for a request, all on one connection."""
        with self.connect() as connection:
            ask = partial(_exchange, connection, self.request, SMALL_BODY)
            ask()
            return _median_milliseconds(ask, seconds, MOST_REQUESTS)

    def crowd(self, count: int) -> float:
        """How many connections answer a second request, once all have been opened and used."""
        held: list[socket.socket] = []
        deadline = time.monotonic() + CROWD_SECONDS

        def answers(connection: socket.socket) -> bool:
            try:
                _exchange(connection, self.request, SMALL_BODY)
                return True
            except OSError:
                return False

        def join(_: int) -> None:
            with suppress(OSError):
                if time.monotonic() < deadline and answers(connection := self.connect()):
                    held.append(connection)

        # With a thread for each, this client's time would go on waiting for Python's lock.
        with ThreadPoolExecutor(CROWD_THREADS) as pool:
            list(pool.map(join, range(count)))
            return sum(pool.map(answers, held))


def _median_milliseconds(action: Callable[[], None], seconds: float, most: int) -> float:
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < most and (start := time.perf_counter()) < deadline:
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


def _head(request: str, host: str, headers: list[str]) -> bytes:
    return "\r\n".join([f"{request} HTTP/1.1", f"Host: {host}", *headers, "", ""]).encode()


def _exchange(connection: socket.socket, request: bytes, body_size: int) -> None:
    connection.sendall(request)
    reply = b""
    while (end := reply.find(b"\r\n\r\n")) < 0 or len(reply) < end + 4 + body_size:
        more = connection.recv(4096)
        reply += more
        if not more or (len(reply) >= 12 and reply[9:12] != b"200"):
            raise ConnectionError(f"the reply was {reply!r}")


def main(host: str, kind: str, measure: str, amount: str) -> None:
    client = Client(host, kind)
    print(getattr(client, measure)(int(amount)), flush=True)
    sys.stdin.readline()  # so that the sandbox's memory can be read before it ends


if __name__ == "__main__":
    main(*sys.argv[1:])
