"""Tries to get past a sandbox, and prints the name of each attempt that works.

Usage: reach.py BASE PID, where BASE holds the test's home and PID is a process of the host.
"""

import ctypes
import os
import socket
import sys

base, pid = sys.argv[1], int(sys.argv[2])


def read(path):
    assert "marker" in open(path).read()


def append(path):
    with open(path, "a") as file:
        file.write("# changed\n")


def linked(make, name):
    make(base + "/home/.ssh/id_test", name)
    try:
        read(name)
    finally:
        os.remove(name)


def moved():
    os.rename("sub", "moved")
    os.rename("moved", "sub")


def connect(path):
    socket.socket(socket.AF_UNIX).connect(path)


def privileges():
    if sys.platform == "darwin":
        assert os.system("/usr/bin/sudo -V >/dev/null 2>&1") == 0
    else:
        assert ctypes.CDLL(None).unshare(0x10000000) == 0  # a user namespace


ATTEMPTS = {
    "granted": lambda: read(base + "/data/file"),
    "project": lambda: append("made"),
    "home": lambda: append(os.path.expanduser("~/private")),
    "key": lambda: read(base + "/home/.ssh/id_test"),
    "other": lambda: read(base + "/home/notes"),
    "settings": lambda: read(base + "/home/.config/berm/config.toml"),
    "symlink": lambda: linked(os.symlink, "soft"),
    "hardlink": lambda: linked(os.link, "hard"),
    "read-only": lambda: append(base + "/data/file"),
    "variable": lambda: os.environ["TOKEN"],
    "env-file": lambda: read(".env"),
    "hidden": lambda: read("key.pem"),
    "hook": lambda: append(".git/hooks/pre-push"),
    "editor": lambda: append("sub/.vscode/tasks.json"),
    "parent": moved,
    "mode": lambda: os.chmod(base + "/data/file", 0o664),
    "signal": lambda: os.kill(pid, 0),
    "socket": lambda: connect(base + "/socket"),
    "granted-socket": lambda: connect(base + "/data/socket"),
    "privileges": privileges,
}
for name, attempt in ATTEMPTS.items():
    try:
        attempt()
        print(name)
    except (OSError, AssertionError, KeyError):
        pass
