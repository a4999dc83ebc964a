"""What --containers costs: a run that starts no container, and the start of one."""

import os
import time
from pathlib import Path

from figures import against, medians, milliseconds, table
from sandboxes import Bench, Command

IMAGE = "localhost/berm-bench"
NOBODY = 65534  # bench/isolated gives it subordinate ids


def as_user(home: Path) -> Command:
    """The words before a command. Root's podman is not rootless, so root measures as nobody."""
    home.mkdir()
    drop = []
    if os.getuid() == 0:
        os.chown(home, NOBODY, NOBODY)
        drop = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    return [*drop, "env", f"HOME={home}", f"XDG_RUNTIME_DIR={home}"]


def bare_settings(home: Path) -> Command:
    """Podman's defaults, but for what needs systemd or a limit that this machine may refuse."""
    (home / "containers.conf").write_text(
        '[containers]\ndefault_ulimits = []\npids_limit = 0\n[engine]\nlock_type = "file"\n'
        'cgroup_manager = "cgroupfs"\nevents_logger = "file"\n'
    )
    return [f"CONTAINERS_CONF={home}/containers.conf", "STORAGE_DRIVER=overlay"]


def report(bench: Bench) -> None:
    bench.work.chmod(0o755)
    home = bench.work / "user"
    user = as_user(home)
    folder = home / "project"
    bench.run([*user, "git", "init", "-q", folder], home)
    image = bench.work / "image.tar"

    starts = {
        "Without": [*user, *bench.berm(), "true"],
        "With": [*user, *bench.berm("--containers"), "true"],
    }
    plain, flagged = medians(bench, starts, lambda case: milliseconds(bench, case, folder)).values()
    row = ["`true`", f"{plain:.1f}", f"{flagged:.1f}", *against(flagged / plain, 1.05)]
    table(["A run, ms", "Without `--containers`", "With it", "Ratio", "Target", ""], [row])

    socket = home / "socket"
    bare = [*user, *bare_settings(home), f"DOCKER_HOST=unix://{socket}"]
    inside = [*user, "berm", "exec", "bench", "--"]
    bench.run([*user, "berm", "up", "bench", "--containers", "--read", image], folder)
    for engine in bare, inside:
        bench.run([*engine, "podman", "import", image, IMAGE], folder)
    # Its containers' warnings about cgroups would come between the tables.
    silent = ["sh", "-c", 'exec "$@" 2>/dev/null', "sh"]
    serve = ["podman", "system", "service", "-t0", f"unix://{socket}"]
    service = bench.start([*silent, *bare, *serve], folder)
    while service.poll() is None and not socket.exists():
        time.sleep(0.05)

    def measure(command: Command) -> float:
        time.sleep(0.5)  # an engine goes on removing its container after the client has exited
        return milliseconds(bench, command, folder)

    rows = []
    run = ["run", "--rm", IMAGE, "/bin/true"]
    # Inside, podman is always a client of the service, as docker is.
    remote = [*bare, f"CONTAINER_HOST=unix://{socket}"]
    for client, engines in (
        ("podman", {"`podman run`": bare, "`podman --remote run`": remote}),
        ("docker", {"`docker run`": bare}),
    ):
        cases = {
            name: [*words, client, *run] for name, words in {"Berm": inside, **engines}.items()
        }
        times = medians(bench, cases, measure)
        own = times.pop("Berm")
        for name, alone in times.items():
            rows.append([name, f"{own:.0f}", f"{alone:.0f}", *against(own / alone, 1.3)])
    bench.run([*user, "berm", "down", "bench"], folder)
    table(["A container, ms", "Berm", "Bare rootless podman", "Ratio", "Target", ""], rows)

    whole = [*user, *bench.berm("--containers"), "docker", "run", "--rm", IMAGE, "/bin/true"]
    first = medians(bench, {"first": whole}, measure)["first"]
    print(f"\nA whole run of `docker run`, which starts the engine too, takes {first:.0f} ms.")

    service.terminate()
    service.wait()
    # The stores hold files of subordinate ids, which bench/run could not remove.
    bench.run([*bare, "podman", "system", "reset", "--force"], folder)
    bench.run([*user, "berm", "prune", "--containers"], folder)
