"""Berm's start-up where it has many files to match against many patterns."""

from figures import medians, milliseconds, table
from jobs import fill
from sandboxes import Bench

ENDINGS = (
    "pem key p12 pfx jks keystore crt gpg kdbx tfstate tfvars ovpn secret token sqlite".split()
)


def report(bench: Bench) -> None:
    empty, large = bench.project("empty"), bench.project("large")
    fill(large, 20_000 - len(ENDINGS))
    huge = bench.project("huge")
    fill(huge, 200_000)
    for number, ending in enumerate(ENDINGS):
        (large / f"module{number}/hidden.{ending}").write_text("made up\n")
    hiding = bench.berm(*(word for ending in ENDINGS for word in ("--hide", f"**/*.{ending}")))
    cases = {
        "Empty project": (bench.berm(), empty),
        "20,000 files": (bench.berm(), large),
        "20,000 files, 15 hide globs that each match one": (hiding, large),
        "200,000 files": (bench.berm(), huge),
    }
    found = medians(bench, cases, lambda case: milliseconds(bench, [*case[0], "true"], case[1]))
    rows = [[name, f"{ms:.0f}", f"{ms / found['Empty project']:.2f}"] for name, ms in found.items()]
    table(["Berm's start-up", "ms", "Against the empty project"], rows)
