"""What one command costs in a live sandbox: from the command line, and from the library."""

import json
import statistics
from pathlib import Path

from figures import against, milliseconds, table, verdict
from sandboxes import ADDRESS, HOST, Bench, Command

TURNS_PER_ROUND = 50
SOAK_CALLS = 100_000
SRT_CALLS = """
const [, library, host, address, turns] = process.argv;
const { SandboxManager } = await import(library);
const { spawn } = await import("node:child_process");
await SandboxManager.initialize({
  network: { allowedDomains: [host, address], deniedDomains: [] },
  filesystem: { denyRead: [], allowWrite: ["."], denyWrite: [] },
});
for (let turn = 0; turn < turns; turn++) {
  const start = performance.now();
  const child = spawn(await SandboxManager.wrapWithSandbox("true"), { shell: true });
  if (await new Promise((done) => child.on("close", done))) process.exit(1);
  console.log(performance.now() - start);
}
await SandboxManager.reset();
process.exit(0);
"""


def java(bench: Bench, *words: str | Path) -> Command:
    built = bench.work / "library/target"
    path = f"{built}/classes:{built}/dependency/*"
    return [bench.work / "jdk/bin/java", "--enable-native-access=ALL-UNNAMED", "-cp", path, *words]


def report_exec(bench: Bench) -> None:
    folder = bench.project("exec")
    bench.run(["berm", "up", "bench", "--allow-host", HOST], folder)
    ways: list[Command] = [
        ["berm", "exec", "bench", "--", "true"],
        [*bench.bubblewrap(folder), "true"],
    ]
    turns = [
        [milliseconds(bench, way, folder) for way in ways]
        for _ in range(TURNS_PER_ROUND * bench.rounds)
    ]
    bench.run(["berm", "down", "bench"], folder)
    rows = []
    for label, part in {
        f"The first {TURNS_PER_ROUND}": turns[:TURNS_PER_ROUND],
        "All": turns,
    }.items():
        berm, bare = (statistics.median(column) for column in zip(*part))
        rows.append([label, f"{berm:.2f}", f"{bare:.2f}", *against(berm / bare, 0.5)])
    table(["Calls of `true`, ms", "`berm exec`", "bubblewrap", "Ratio", "Target", ""], rows)


def report_allow(bench: Bench) -> None:
    """Each turn starts a sandbox, since a run's first grant meets cold code."""
    folder = bench.project("allow")
    other = bench.project("granted")
    for number in range(1000):
        (other / f"file-{number}").touch()
    start: Command = ["berm", "run", "--write", str(other), "--allow-host", HOST, "--", "true"]
    times: dict[str, list[float]] = {}
    starts = []
    for _ in range(bench.rounds):
        starts.append(milliseconds(bench, start, folder))
        for flag in ["--read", "--write"]:
            bench.run(["berm", "up", "bench", "--allow-host", HOST], folder)
            for verb in ["allow", "deny"]:
                took = milliseconds(bench, ["berm", verb, flag, other], folder)
                times.setdefault(f"`berm {verb} {flag}`", []).append(took)
            bench.run(["berm", "down", "bench"], folder)
    launch = statistics.median(starts)
    rows = []
    for label, values in times.items():
        took = statistics.median(values)
        rows.append([label, f"{took:.1f}", f"{launch:.1f}", *against(took / launch, 1)])
    table(["1,000 files, ms", "Time", "A start with that grant", "Ratio", "Target", ""], rows)


def report_library(bench: Bench) -> None:
    """JMH measures one way at a time, so short trials take turns."""
    folder = bench.project("library")
    results = bench.work / "jmh.json"
    options = "-f 1 -wi 3 -w 1s -i 2 -r 1s -foe true -rf json -rff".split()
    samples: dict[str, list[float]] = {}
    for _ in range(bench.rounds):
        bench.run(java(bench, "org.openjdk.jmh.Main", *options, results), folder)
        for result in json.loads(results.read_text()):
            median = result["primaryMetric"]["scorePercentiles"]["50.0"]
            samples.setdefault(result["benchmark"].rpartition(".")[2], []).append(median)
    found = {name: statistics.median(values) for name, values in samples.items()}
    library = bench.peers / "@anthropic-ai/sandbox-runtime/dist/index.js"
    script: Command = ["node", "--input-type=module", "-e", SRT_CALLS, library, HOST, ADDRESS, "40"]
    srt = statistics.median(map(float, bench.run(script, folder).split()))
    bench.summary.compare("A call of the library, ms", {"Berm": found["run"], "srt": srt})
    plain = found["processBuilder"]
    table(
        [
            "`true`, ms",
            "Berm",
            "srt's library",
            "Berm / srt",
            "`ProcessBuilder`",
            "Ratio",
            "Target",
            "",
        ],
        [
            [
                f"`Sandbox.{way}`",
                f"{found[way]:.2f}",
                f"{srt:.1f}",
                f"{found[way] / srt:.3f}",
                f"{plain:.2f}",
            ]
            + against(found[way] / plain, 1.5)
            for way in ("run", "start")
        ],
    )


def report_soak(bench: Bench) -> None:
    output = bench.run(java(bench, "dev.berm.bench.Soak", str(SOAK_CALLS)), bench.project("soak"))
    before, after, (wrong,) = (list(map(int, line.split())) for line in output.splitlines())
    rows = [
        [name, *verdict(str(now), f"at most {then}, as before", now <= then)]
        for name, then, now in zip(["Descriptors", "Threads", "Processes"], before, after)
    ]
    rows.append(["Wrong outputs or statuses", *verdict(str(wrong), "0", wrong == 0)])
    table([f"After {SOAK_CALLS:,} calls by 64 callers", "Count", "Target", ""], rows)
