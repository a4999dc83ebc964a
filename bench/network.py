"""What the way out of a sandbox costs. The client reads the clock itself, so start-up is left out."""

import copy
import sys
from collections.abc import Iterable
from contextlib import ExitStack

import client
import memory
from figures import against, medians, milliseconds, table, verdict
from routes import SECRET, Routes
from sandboxes import HOST, Bench
from startup import everyday_project

MOST_ROUNDS = 3
# Samples end by the clock, so that a slow route does not make the suite long.
SECONDS = 1
OPENED_SECONDS = 2
CROWD = 1000

METHOD = (
    f"Each sample is from a sandbox that has just started, and lasts up to {SECONDS} s"
    f" ({OPENED_SECONDS} s in the table of intercepted TLS): one download by curl, or the median of up"
    f" to {client.MOST_CONNECTIONS} new connections, or of up to {client.MOST_REQUESTS:,} requests"
    f" on one. A new connection is: connect, fetch {client.SMALL_BODY} bytes, close. The {CROWD:,}"
    f" connections are tried once. They are opened {client.CROWD_THREADS} at a time, for up to"
    f" {client.CROWD_SECONDS} s, and count as served if they answer again when all are open. The"
    " memory is the peak resident size (VmHWM) of the largest process but the client and the server."
)


def report(bench: Bench) -> None:
    fewer = copy.copy(bench)
    fewer.rounds = min(bench.rounds, MOST_ROUNDS)
    with ExitStack() as stack:
        routes = Routes(fewer, stack)
        passing(routes)
        opened(routes)
        crowd(routes)
        version = bench.run(["tinyproxy", "-v"], routes.folder).strip()
        print(f"\nMedians of {fewer.rounds} rounds, with none to warm up; {version}. {METHOD}")
        startup(bench, routes)
        first_request(bench, routes)


def sample(
    routes: Routes,
    names: Iterable[str],
    kind: str,
    measure: str,
    amount: int,
    own: list[float] | None = None,
) -> dict[str, float]:
    """Returns the medians, and adds each of Berm's samples to `own`."""

    def take(name: str) -> float:
        figure = float(routes.bench.run(routes.client(name, kind, measure, amount), routes.folder))
        if name == "Berm" and own is not None:
            own.append(figure)
        return figure

    return medians(routes.bench, {name: name for name in names}, take, warm_up=0)


def speeds(found: dict[str, float]) -> list[str]:
    return [f"{speed:.0f} ({speed / found['Direct']:.2f})" for speed in found.values()]


def times(found: dict[str, float]) -> list[str]:
    return [f"{ms:.3f}" for ms in found.values()]


def passing(routes: Routes) -> None:
    summary = routes.bench.summary
    rows = []
    for label, kind in ("Plain HTTP", "plain"), ("Untouched TLS", "tls"):
        own: list[float] = []
        found = sample(routes, routes.passing, kind, "download", SECONDS, own)
        ratio = min(own) / found["Direct"]
        judged = verdict(f"{ratio:.3f} of direct, at worst", "at least 0.6", ratio >= 0.6)
        summary.aim(f"A download: {label}", judged)
        summary.compare(f"A download: {label}, MiB/s", found, higher_is_better=True)
        rows.append([f"{label}, MiB/s (share of direct)", *speeds(found), *judged])
    found = sample(routes, routes.passing, "plain", "new", SECONDS)
    ratio_cell, *judged = against(found["Berm"] / found["tinyproxy"], 1)
    summary.aim("A new connection, against tinyproxy's", [ratio_cell, *judged])
    summary.compare("A new connection, ms", found)
    rows.append(["New plain connection, ms", *times(found), f"{ratio_cell} of tinyproxy", *judged])
    table(["Pass-through", *routes.passing, "Berm's figure", "Target", ""], rows)


def opened(routes: Routes) -> None:
    names = ["Direct", *routes.opening]
    warm = sample(routes, names, "tls", "warm", OPENED_SECONDS)
    added = max(warm[name] for name in routes.opening) - warm["Direct"]
    download = sample(routes, names, "tls", "download", OPENED_SECONDS)
    new = sample(routes, names, "tls", "new", OPENED_SECONDS)
    first = sample(routes, names, "tls", "first", OPENED_SECONDS)
    rows = [
        [
            "Request on a warm connection, ms",
            *times(warm),
            *verdict(f"{added:.3f}", "under 1", added < 1),
        ],
        ["Download, MiB/s (share of direct)", *speeds(download), "", "", ""],
        ["New connection, ms", *times(new), "", "", ""],
        ["A sandbox's first connection, ms", *times(first), "", "", ""],
    ]
    table(["Intercepted TLS", *names, "Most added", "Target", ""], rows)


def crowd(routes: Routes) -> None:
    rows = []
    for name in [*routes.passing, "Berm, a request rule"]:
        command = routes.client(name, "tls", "crowd", CROWD)
        proxy = routes.tinyproxy_pid if name == "tinyproxy" else None
        line, peak = memory.beside_client(routes.bench, command, routes.folder, proxy)
        served = int(line)
        cells = (
            verdict(str(served), "all", served == CROWD)
            if "Berm" in name
            else [str(served), "", ""]
        )
        rows.append([name, f"{peak:.0f}" if peak else "", *cells])
    table([f"{CROWD:,} TLS connections at once", "Peak memory, MiB", "Served", "Target", ""], rows)


def startup(bench: Bench, routes: Routes) -> None:
    cases = {"Berm, no request rule": routes.passing["Berm"], **routes.opening}
    found = medians(bench, cases, lambda s: milliseconds(bench, [*s, "true"], routes.folder))
    base = found["Berm, no request rule"]
    rows = [[name, f"{ms:.0f}", f"{ms / base:.2f}"] for name, ms in found.items()]
    table([f"Start-up, {bench.rounds} rounds", "ms", "Against no rule"], rows)


def first_request(bench: Bench, routes: Routes) -> None:
    """The everyday start with an API key, and curl's one request, whose key Berm exchanges."""
    folder = everyday_project(bench, "first-request")
    variables = [
        f"SSL_CERT_FILE={routes.folder / client.AUTHORITY}",
        f"ANTHROPIC_AUTH_TOKEN={SECRET}",
        f"ANTHROPIC_BASE_URL=https://{HOST}",
    ]
    request = f'curl -fsS -H "Authorization: Bearer $ANTHROPIC_AUTH_TOKEN" https://{HOST}/0'
    berm = ["env", *variables, *bench.berm("--profile", "claude")]
    if SECRET in bench.run([*berm, "printenv", "ANTHROPIC_AUTH_TOKEN"], folder):
        sys.exit("bench: the client holds the real key, so there is no exchange to measure")
    cases = {
        "No request": [*berm, "true"],
        "One request": [*berm, "sh", "-c", request],
        "srt, no request": [*bench.srt(), "true"],
    }
    found = medians(bench, cases, lambda case: milliseconds(bench, case, folder))
    judged = against(found["One request"] / found["srt, no request"], 0.8)
    bench.summary.aim("The everyday start and a request with a key, against srt's start", judged)
    row = ["ms", *(f"{ms:.0f}" for ms in found.values()), *judged]
    table(["The everyday start with a key", *cases, "Of srt", "Target", ""], [row])
