"""Tells what happens to its terminal, until it reads a line."""

import os
import signal
import sys


def say(*words):
    os.write(1, " ".join(map(str, words)).encode() + b"\n")


signal.signal(signal.SIGWINCH, lambda *_: say("size", *os.get_terminal_size()))
signal.signal(signal.SIGINT, lambda *_: say("interrupted"))
signal.signal(signal.SIGCONT, lambda *_: say("continued"))
say("size", *os.get_terminal_size())
say("read", sys.stdin.readline().strip())
sys.exit(7)
