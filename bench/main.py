"""Runs the suites, inside the namespaces that bench/run has made."""

import argparse
import os
import platform
from pathlib import Path

import audit
import backends
import builds
import calls
import containers
import hosting
import jobs
import large_project
import network
import page
import push
import remote
import review
import size
import startup
import task
import tracing
import undo
import worktrees
from figures import table
from sandboxes import Bench

# A suite is a function that takes a Bench and prints its table.
SUITES = {
    "task": task.report,
    "startup": startup.report,
    "size": size.report,
    "backends": backends.report,
    "copy": remote.report,
    "containers": containers.report,
    "jobs": jobs.report,
    "builds": builds.report,
    "exec": calls.report_exec,
    "allow": calls.report_allow,
    "library": calls.report_library,
    "soak": calls.report_soak,
    "hosting": hosting.report,
    "large-project": large_project.report,
    "network": network.report,
    "push": push.report,
    "review": review.report,
    "undo": undo.report,
    "many-changes": undo.report_memory,
    "worktrees": worktrees.report,
    "audit": audit.report,
    "page": page.report,
    "trace": tracing.report,
}


def main() -> None:
    parser = argparse.ArgumentParser(usage="bench/run [--installed DIR] [--rounds N] [SUITE...]")
    parser.add_argument("work", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("peers", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--rounds", type=int, default=21, help="samples of each figure")
    options = parser.parse_intermixed_args()
    if options.rounds < 1 or not set(options.suites) <= set(SUITES):
        parser.error(f"give at least one round, and suites among: {', '.join(SUITES)}")

    bench = Bench(options.work, options.peers, options.rounds)
    print(
        f"Linux {platform.release()}, {platform.machine()}, {os.cpu_count()} cores,"
        f" user {os.getuid()}, load {os.getloadavg()[0]:.1f} at the start. {bench.versions()}."
        f" Medians of {options.rounds} interleaved rounds, after one to warm up."
    )
    for name in options.suites or SUITES:
        SUITES[name](bench)
    if bench.summary.aims:
        table(["The main aims", "Berm", "Target", ""], bench.summary.aims)
    if bench.summary.behind:
        table(["Where Berm is behind", "Berm", "Peers ahead"], bench.summary.behind)


if __name__ == "__main__":
    main()
