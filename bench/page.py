"""The web page on a long audit log, in Chromium."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from audit import EVENTS, rewrite
from figures import table
from sandboxes import HOST, Bench

DRIVER = Path(__file__).parents[1] / "tests/fixtures/js/browser.js"
JOB = f"getent hosts {HOST} refused.test; touch file"

Event = dict[str, Any]


def report(bench: Bench) -> None:
    folder = bench.project("page")
    bench.run([*bench.berm("--trace"), "sh", "-c", JOB], folder)
    log = Path(json.loads(bench.run(["berm", "runs", "--json"], folder))[0]["log"])
    events = [json.loads(line) for line in log.read_text().splitlines()]
    columns = []
    for count in EVENTS:
        rewrite(log, [*events[:2], *flood(events[2:-1], count - 3), events[-1]])
        columns.append(visit(bench, folder, count))
    rows = [[name, *(f"{column[name]:.1f}" for column in columns)] for name in columns[0]]
    table(["The page, once", *(f"{count:,} events" for count in EVENTS)], rows)


def flood(samples: list[Event], count: int) -> Iterator[Event]:
    """Real events of several kinds in turn, each with a path or process of its own."""
    start = datetime.fromisoformat(samples[0]["time"].removesuffix("Z"))
    for number in range(count):
        event = dict(samples[number % len(samples)])
        moment = start + timedelta(milliseconds=number)
        event["time"] = moment.isoformat(timespec="milliseconds") + "Z"
        if event["kind"] == "exec":
            event.update(pid=number + 2, parent=2 if number else 1)
        if event["kind"] == "file":
            event["path"] += "-needle" if number < len(samples) else f"-{number}"
        yield event


def visit(bench: Bench, folder: Path, count: int) -> dict[str, float]:
    """Each time runs from the user's action until the result is in the page."""
    pipe = subprocess.PIPE
    server = bench.start(["berm", "ui"], folder)
    browser = subprocess.Popen(
        ["node", DRIVER, shutil.which("chromium") or "chromium-browser"],
        env={**bench.env, "NODE_PATH": os.fspath(bench.peers)},
        stdin=pipe,
        stdout=pipe,
        text=True,
    )

    def seconds(*steps: list[str]) -> float:
        assert browser.stdin and browser.stdout
        start = time.perf_counter()
        for step in steps:
            print(json.dumps(step), file=browser.stdin, flush=True)
            if "value" not in (reply := json.loads(browser.stdout.readline())):
                raise SystemExit(f"bench: {step} failed: {reply}")
        return time.perf_counter() - start

    try:
        assert server.stdout
        seconds(["open", "about:blank"])
        first = seconds(["open", server.stdout.readline().strip()], ["see", ".event"])
        whole = first + seconds(["see", f".totals dd:text-is('{count:,}')"])
        verified = whole + seconds(["see", ".verdict.good"])
        return {
            "Latest events shown, s": first,
            "Chart and totals complete, s": whole,
            "Log verified, s": verified,
            "Next page, s": seconds(["click", "text='Older'"], ["see", "text=Page 2"]),
            "Search whose only match is the oldest, s": seconds(
                ["type", "[type=search]", "needle"],
                ["see", ".events[aria-busy=false] .event:has-text('needle')"],
            ),
            "Process tree, s": seconds(["click", "text='Processes'"], ["see", ".process .process"]),
            "Server's peak, MiB": peak(server.pid),
        }
    finally:
        browser.communicate()
        server.terminate()
        server.wait()


def peak(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024
