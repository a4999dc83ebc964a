"""Takes too much of something, within bounds, and says how far it got. Usage: load.py KIND"""

import os
import sys
import time


def memory():
    taken = [b"x" * (1 << 20) for _ in range(400)]
    time.sleep(1)  # for a watcher to notice
    print("took", len(taken))


def pids():
    children = []
    for _ in range(60):
        children.append(os.fork())
        if children[-1] == 0:
            time.sleep(30)
            os._exit(0)
    time.sleep(1)
    for child in children:
        os.kill(child, 9)
    print("took", len(children))


def cpus():
    try:
        os.sched_setaffinity(0, range(64))
    except OSError:
        pass
    print("cpus", len(os.sched_getaffinity(0)))


def io():
    """Prints how long 3 MiB take to reach the disk, in milliseconds."""
    start = time.time()
    with open("written", "wb", buffering=0) as file:
        for _ in range(24):
            file.write(os.urandom(1 << 17))
            os.fsync(file.fileno())
    print(int((time.time() - start) * 1000))


globals()[sys.argv[1]]()
