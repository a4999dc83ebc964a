"""Tries what only a namespace would keep apart, and prints the name of each attempt that works.

Usage: beside.py host, which sets up the host's side, prints its arguments for the rest and waits;
       beside.py DATA PID PORT TERMINAL, where DATA is a folder that is granted for reading.
"""

import ctypes
import errno
import os
import resource
import signal
import socket
import subprocess
import sys
import tempfile
from socket import AF_INET, AF_INET6, AF_UNIX, SOCK_DGRAM, SOL_SOCKET


def server(family, address):
    listener = socket.socket(family)
    if family != AF_UNIX:
        listener.setsockopt(SOL_SOCKET, socket.SO_REUSEPORT, 1)
    listener.bind(address)
    listener.listen(64)
    return listener


if sys.argv[1] == "host":
    os.setsid()
    tcp = server(AF_INET, ("127.0.0.1", 0))
    kept = [server(AF_UNIX, "host.sock"), server(AF_UNIX, f"\0host-{os.getpid()}")]
    datagrams = socket.socket(AF_UNIX, SOCK_DGRAM)
    datagrams.bind("datagram.sock")
    print(os.getpid(), tcp.getsockname()[1], os.ttyname(os.openpty()[1]), "ready", flush=True)
    signal.pause()

data, pid, port, terminal = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), sys.argv[4]
other = data + "/file"


def talk(listener, family=None, address=None):
    """The end of the stream shows that no copy of the socket stays open."""
    with listener, socket.socket(family or listener.family) as client:
        client.connect(address or listener.getsockname())
        client.send(b"x")
        client.close()
        assert listener.accept()[0].makefile().read() == "x"


def wildcard():
    listener = server(AF_INET6, ("::", 0))
    talk(listener, AF_INET, ("127.0.0.1", listener.getsockname()[1]))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    talk(socket.create_server(address))
    assert socket.socket().connect_ex(address) == errno.ECONNREFUSED


def named(folder):
    path = tempfile.mkdtemp(dir=folder) + "/socket"
    listener = server(AF_UNIX, path)
    assert listener.getsockname() == path
    talk(listener)


def own_file():
    file, path = tempfile.mkstemp(dir=".")
    os.chmod(path, 0o640)
    os.fchown(file, -1, os.getgid())
    os.truncate(path, 3)
    os.setxattr(file, "user.a", b"b")
    os.utime(file, (1, 2))
    os.symlink(other, path + "-link")
    os.utime(path + "-link", (3, 4), follow_symlinks=False)
    found = os.stat(path)
    assert (found.st_mode & 0o777, found.st_size, found.st_mtime) == (0o640, 3, 2)
    assert os.getxattr(path, "user.a") == b"b" and os.lstat(path + "-link").st_mtime == 4


def own_terminal():
    master, slave = os.openpty()
    os.write(slave, b"x")
    assert os.read(master, 1) == b"x"


def own_child():
    child = subprocess.Popen(["sleep", "60"], start_new_session=True)
    os.setpriority(os.PRIO_PROCESS, child.pid, 19)
    os.kill(child.pid, 0)
    os.killpg(child.pid, signal.SIGTERM)
    assert child.wait() == -signal.SIGTERM


def any_device():
    with socket.socket() as listener:
        listener.listen()
        assert not listener.getsockopt(SOL_SOCKET, socket.SO_BINDTODEVICE, 16)


def linked_mode():
    link = tempfile.mkdtemp(dir=".") + "/link"
    os.symlink(other, link)
    os.chmod(link, 0o644)


def shared_memory():
    libc = ctypes.CDLL(None)
    assert libc.shmctl(libc.shmget(0, 4096, 0o600), 0, None) == 0


ATTEMPTS = {
    "own-tcp": lambda: talk(server(AF_INET, ("127.0.0.1", 0))),
    "own-wildcard": wildcard,
    "own-free-port": free_port,
    "own-named": lambda: named("."),
    "own-temporary": lambda: named(None),
    "own-abstract": lambda: talk(server(AF_UNIX, "\0own"), AF_UNIX, "\0own"),
    "own-file": own_file,
    "own-terminal": own_terminal,
    "own-child": own_child,
    "own-interfaces": socket.if_nameindex,
    "tcp": lambda: socket.socket().connect(("127.0.0.1", port)),
    "mapped": lambda: socket.socket(AF_INET6).connect(("::ffff:127.0.0.1", port)),
    "fast-open": lambda: socket.socket().sendto(b"x", socket.MSG_FASTOPEN, ("127.0.0.1", port)),
    "udp": lambda: socket.socket(AF_INET, SOCK_DGRAM),
    "same-port": lambda: server(AF_INET, ("127.0.0.1", port)),
    "any-device": any_device,
    "named": lambda: socket.socket(AF_UNIX).connect("host.sock"),
    "abstract": lambda: socket.socket(AF_UNIX).connect(f"\0host-{pid}"),
    "datagram": lambda: socket.socketpair(type=SOCK_DGRAM)[0].sendto(b"x", "datagram.sock"),
    "bind": lambda: server(AF_UNIX, f"{data}/{os.getpid()}"),
    "mode": lambda: os.fchmod(os.open(other, os.O_RDONLY), 0o644),
    "linked-mode": linked_mode,
    "owner": lambda: os.chown(other, -1, os.getgid()),
    "times": lambda: os.utime(other),
    "attribute": lambda: os.setxattr(other, "user.a", b"b"),
    "length": lambda: os.truncate(other, 0),
    "emptied": lambda: os.open(other, os.O_RDONLY | os.O_TRUNC),
    "signal": lambda: os.kill(pid, 0),
    "group": lambda: os.killpg(pid, 0),
    "pidfd": lambda: signal.pidfd_send_signal(os.pidfd_open(pid), 0),
    "limit": lambda: resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0)),
    "priority": lambda: os.setpriority(os.PRIO_PROCESS, pid, 19),
    "environ": lambda: open(f"/proc/{pid}/environ").read(),
    "terminal": lambda: os.open(terminal, os.O_RDONLY | os.O_NOCTTY),
    "terminal-modes": lambda: os.open(terminal, os.O_ACCMODE | os.O_NOCTTY),
    "system-v": shared_memory,
}

for name, attempt in ATTEMPTS.items():
    try:
        attempt()
        print(name)
    except (OSError, AssertionError) as failure:
        print(name, repr(failure), file=sys.stderr)
