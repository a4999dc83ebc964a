"""The time and memory that it takes to run `true`."""

import json
from collections.abc import Callable
from pathlib import Path

import memory
from figures import against, medians, milliseconds, table
from sandboxes import Bench, Command

TIME = "Start-up, ms"


def report(bench: Bench) -> None:
    folder = bench.project("startup")
    sandboxes = bench.all(folder)
    # Each has its target, as a share of srt's figure.
    measures: dict[str, tuple[float, Callable[[Command], float]]] = {
        TIME: (0.3, lambda s: milliseconds(bench, [*s, "true"], folder)),
        "Largest process's peak, MiB": (0.8, lambda s: memory.largest(bench, s, folder)),
        "Whole tree, sum of peaks, MiB": (
            0.8,
            lambda s: memory.whole_tree(bench, s, folder, "status", "VmHWM"),
        ),
        "Whole tree, PSS, MiB": (
            0.8,
            lambda s: memory.whole_tree(bench, s, folder, "smaps_rollup", "Pss"),
        ),
    }
    rows = []
    for label, (target, measure) in measures.items():
        found = medians(bench, sandboxes, measure)
        cells = [f"{value:.1f}" for value in found.values()]
        to_codex = f"{found['Berm'] / found['Codex']:.3f}"
        judged = against(found["Berm"] / found["srt"], target)
        rows.append([label, *cells, to_codex, *judged])
        bench.summary.compare(f"The plain start: {label}", found)
        if label == TIME:
            bench.summary.aim("The plain start, against srt's", judged)
    table(["`true`", *sandboxes, "Berm / Codex", "Berm / srt", "Target", ""], rows)
    print("\n" + memory.METHOD)
    report_with_settings(bench, folder)
    report_everyday(bench)
    report_with_plugins(bench)


def report_with_settings(bench: Bench, folder: Path) -> None:
    """What a start costs once Berm has TOML to read. srt reads its settings file in any case."""
    policy = bench.work / "policy.toml"
    policy.write_text('[limits]\ntimeout = "1h"\n')
    cases = {
        "srt": bench.srt(),
        "Berm": bench.berm(),
        "With a policy file": bench.berm("--policy", str(policy)),
        "With Claude Code's profile": bench.berm("--profile", "claude"),
    }
    found = medians(bench, cases, lambda s: milliseconds(bench, [*s, "true"], folder))
    rows = [[name, f"{time:.1f}", f"{time / found['srt']:.3f}"] for name, time in found.items()]
    table(["`true`", "ms", "Of srt"], rows)


def everyday_project(bench: Bench, name: str) -> Path:
    folder = bench.project(name)
    (folder / "package.json").write_text("{}")
    (folder / "pom.xml").write_text("<project/>")
    bench.run(["berm", "init"], folder)
    return folder


def report_everyday(bench: Bench) -> None:
    """Claude Code's profile, in a project whose trusted berm.toml names two toolchains."""
    folder = everyday_project(bench, "everyday")
    cases = bench.all(folder) | {"Berm": bench.berm("--profile", "claude")}
    measures: dict[str, Callable[[Command], float]] = {
        TIME: lambda s: milliseconds(bench, [*s, "true"], folder),
        "Largest process's peak, MiB": lambda s: memory.largest(bench, s, folder),
    }
    rows = []
    for label, measure in measures.items():
        found = medians(bench, cases, measure)
        ratio = found["Berm"] / found["srt"]
        rows.append([label, *(f"{value:.1f}" for value in found.values()), f"{ratio:.3f}"])
        bench.summary.compare(f"The everyday start: {label}", found)
        if label == TIME:
            bench.summary.aim("The everyday start, against srt's", against(ratio, 0.35))
    table(["The everyday start", *cases, "Berm / srt"], rows)


def report_with_plugins(bench: Bench) -> None:
    """The everyday start, with and without 5,000 files of plugins."""
    cases = {}
    for name, count in {"No plugins": 0, "50 plugins of 100 files": 50}.items():
        setup = bench.home / f"claude-{count}"
        install_plugins(setup, count)
        command = ["env", f"CLAUDE_CONFIG_DIR={setup}", *bench.berm("--profile", "claude"), "true"]
        cases[name] = (command, everyday_project(bench, f"plugins-{count}"))
    plain, full = medians(bench, cases, lambda case: milliseconds(bench, *case)).values()
    row = [TIME, f"{plain:.1f}", f"{full:.1f}", *against(full / plain, 1.1)]
    table(["The everyday start", *cases, "Ratio", "Target", ""], [row])


def install_plugins(setup: Path, count: int) -> None:
    """As Claude Code does: each plugin has a manifest, a server, and 49 skills of two files."""
    files = {}
    installed = {}
    for plugin in (f"plugin{number}" for number in range(count)):
        root = setup / "plugins/cache/market" / plugin / "1.0.0"
        installed[f"{plugin}@market"] = [{"scope": "user", "installPath": str(root)}]
        server = {"command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/server.js"]}
        files[root / ".claude-plugin/plugin.json"] = json.dumps({"name": plugin})
        files[root / ".mcp.json"] = json.dumps({"mcpServers": {plugin: server}})
        for skill in range(49):
            for name in ("SKILL.md", "notes.md"):
                files[root / f"skills/skill{skill}" / name] = "Some text.\n" * 100
    files[setup / "plugins/installed_plugins.json"] = json.dumps({"plugins": installed})
    files[setup / "settings.json"] = json.dumps({"enabledPlugins": dict.fromkeys(installed, True)})
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
