#!/usr/bin/python3 -S
"""Stands in for macOS's sandbox-exec on Linux, and records its arguments beside itself.

It does not interpret the profile. It confines with Landlock, by the names of the parameters and by
the ports that it finds, which is enough for Berm's own trials. A file "fault" names what to omit.
"""

import ctypes
import os
import re
import resource
import struct
import sys

records = os.path.dirname(os.path.realpath(__file__))
with open(records + "/arguments", "wb") as file:
    file.write(b"\0".join(map(os.fsencode, sys.argv[1:])))
with open(records + "/fault") as file:
    fault = file.read()
if fault == "profile":
    sys.exit("sandbox-exec: unbound variable")

end = sys.argv.index("--")
profile = sys.argv[2]
parameters = dict(word.removeprefix("-D").split("=", 1) for word in sys.argv[3:end])
if fault != "mark":
    mark = 1 + int(parameters["MARK"][-15:], 16)
    resource.setrlimit(10, (mark, mark))  # see tests/macos/linux.c

libc = ctypes.CDLL(None)
EXECUTE, WRITE, READ, LIST, EVERYTHING = 1, 2, 4, 8, (1 << 15) - 1
CONNECT, SIGNALS = 2, 2
handled = (
    0 if fault == "files" else EVERYTHING,
    0 if fault == "ports" else CONNECT,
    0 if fault == "signals" else SIGNALS,
)
rules = libc.syscall(444, struct.pack("QQQ", *handled), 24, 0)
parameters.update(WRITE_DEV="/dev", READ_PROC="/proc")
for name, path in parameters.items():
    if name.startswith(("READ_", "WRITE_")):
        access = EVERYTHING if name.startswith("WRITE_") else EXECUTE | READ | LIST
        access &= EVERYTHING if os.path.isdir(path) else EXECUTE | WRITE | READ
        libc.syscall(445, rules, 1, struct.pack("=Qi", access, os.open(path, os.O_PATH)), 0)
for port in re.findall(r'\(remote tcp "localhost:(\d+)"\)', profile):
    libc.syscall(445, rules, 2, struct.pack("QQ", CONNECT, int(port)), 0)
if libc.prctl(38, 1, 0, 0, 0) != 0 or libc.syscall(446, rules, 0) != 0:
    sys.exit("this stand-in needs Landlock ABI 6")
os.execve(sys.argv[end + 1], sys.argv[end + 1 :], {})
