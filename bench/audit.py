"""Reading and verifying a long audit log."""

import hmac
import json
from pathlib import Path

from figures import milliseconds, table
from sandboxes import Bench

EVENTS = (10_000, 1_000_000)


def report(bench: Bench) -> None:
    folder = bench.project("audit")
    bench.run([*bench.berm(), "getent", "hosts", "allowed.test"], folder)
    log = Path(json.loads(bench.run(["berm", "runs", "--json"], folder))[0]["log"])
    events = [json.loads(line) for line in log.read_text().splitlines()]
    peak = bench.work / "time.txt"
    rows = []
    for count in EVENTS:
        rewrite(log, [*events[:2], *[events[2]] * (count - 3), events[-1]])
        for command in ("log", "verify"):
            words = ["/usr/bin/time", "-f", "%M", "-o", str(peak), "sh", "-c"]
            ms = milliseconds(bench, [*words, f"exec berm {command} >/dev/null"], folder)
            mib = int(peak.read_text()) / 1024
            rows.append([f"{count:,}", f"`{command}`", f"{ms / 1000:.1f}", f"{mib:.0f}"])
    table(["Events", "Command, once", "Seconds", "Peak, MiB"], rows)


def rewrite(log: Path, events: list[dict[str, object]]) -> None:
    """Chains events with the user's key, since a real run would fold such a flood."""
    key = (log.parents[2] / "audit-key.v1").read_bytes()
    last = log.parent.name

    def sign(text: str) -> str:
        return hmac.new(key, (last + text).encode(), "sha256").hexdigest()[:32]

    with open(log, "w") as out:
        for number, event in enumerate(events, 1):
            start = json.dumps({**event, "seq": number, "hash": ""}, separators=(",", ":"))[:-2]
            last = sign(start)
            out.write(f'{start}{last}"}}\n')
    seal = f"1 {len(events):019} ended "
    (log.parent / "seal").write_text(f"{seal}{sign(seal)}\n")
