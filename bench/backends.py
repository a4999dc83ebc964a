"""Each backend's start-up beside that of its bare engine."""

import http.client
import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import hosting
from figures import medians, table, verdict
from sandboxes import Bench, Command

IMAGE = "localhost/berm-bench"
OWN_CGROUP = ["unshare", "--mount", "--cgroup", str(Path(__file__).with_name("own-cgroup"))]


def set_up_engines(bench: Bench) -> "subprocess.Popen[str]":
    """Returns podman's service, which stands in for Docker's engine."""
    store = bench.work / "engine"
    store.mkdir()
    (store / "containers.conf").write_text(
        '[containers]\ndefault_ulimits = []\n[engine]\nruntime = "runc"\nlock_type = "file"\n'
        f'cgroup_manager = "cgroupfs"\nevents_logger = "none"\ntmp_dir = "{store}/tmp"\n'
    )
    (store / "storage.conf").write_text(
        f'[storage]\ndriver = "overlay"\ngraphroot = "{store}/graph"\nrunroot = "{store}/run"\n'
    )
    bench.env["CONTAINERS_CONF"] = f"{store}/containers.conf"
    bench.env["CONTAINERS_STORAGE_CONF"] = f"{store}/storage.conf"
    bench.env["DOCKER_HOST"] = f"unix://{store}/socket"
    bench.run(["podman", "import", bench.work / "image.tar", IMAGE], bench.home)
    service = bench.start(["podman", "system", "service", "-t0", bench.env["DOCKER_HOST"]], store)
    while service.poll() is None and not (store / "socket").exists():
        time.sleep(0.05)
    return service


def start_sshd(bench: Bench) -> "subprocess.Popen[str]":
    """Serves the target "bench": this account, with another home."""
    folder = bench.work / "sshd"
    shutil.rmtree(folder, ignore_errors=True)  # an earlier suite's
    (folder / "home").mkdir(parents=True)
    bench.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "key"], folder)
    (folder / "server").write_text(
        f"ListenAddress 127.0.0.1:2222\nHostKey {folder}/key\nAuthorizedKeysFile {folder}/key.pub\n"
        f"StrictModes no\nPidFile {folder}/pid\nSetEnv HOME={folder}/home\nLogLevel ERROR\n"
    )
    (folder / "known").write_text("[127.0.0.1]:2222 " + (folder / "key.pub").read_text())
    (folder / "client").write_text(
        f"HostName 127.0.0.1\nPort 2222\nIdentityFile {folder}/key\n"
        f"UserKnownHostsFile {folder}/known\n"
    )
    # ssh finds its settings by /etc/passwd, and not by HOME.
    ssh = bench.work / "bin/ssh"
    ssh.write_text(f'#!/bin/sh\nexec /usr/bin/ssh -F {folder}/client "$@"\n')
    ssh.chmod(0o755)
    script = "exec /usr/sbin/sshd -D -e -f server"
    command = ["sh", "-c", script]
    if os.getuid() == 0:  # then sshd needs /run/sshd
        script = "mount -t tmpfs -o mode=755 none /run && mkdir /run/sshd && " + script
        command = ["unshare", "--mount", "sh", "-c", script]
    server = bench.start([*command], folder)
    while server.poll() is None and not (folder / "pid").exists():
        time.sleep(0.05)
    return server


def system_engines(bench: Bench) -> dict[str, Command]:
    """Unpacks a root folder, and returns the bare engines on it. They need root."""
    if os.getuid() != 0:
        return {}
    bench.env["PATH"] += f":{bench.work}/system-engines/bin"
    root = bench.work / "rootfs"
    for name in ("dev", "proc", "sys"):
        (root / name).mkdir(parents=True)
    bench.run(["tar", "-xf", bench.work / "image.tar"], root)
    nspawn = """env SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1 systemd-nspawn --quiet --register=no
        --keep-unit --pipe --private-network --resolv-conf=off"""
    lxc = [f"rootfs.path={root}", "net.0.type=empty", "console.path=none", "mount.auto=proc sys"]
    return {
        "nspawn": [*nspawn.split(), "-D", root, "/bin/true"],
        "lxc": ["lxc-start", "-F", "-n", "bare", "-P", "/run", "-f", "/dev/null"]
        + [*(f"--define=lxc.{setting}" for setting in lxc), "--", "/bin/true"],
    }


def bare_e2b(bench: Bench) -> None:
    """Creates a sandbox, runs true in it and kills it, on one connection and with no SDK."""
    service = http.client.HTTPConnection(bench.env["E2B_API_URL"].removeprefix("http://"))

    def call(method: str, path: str, headers: dict[str, str], body: bytes = b"") -> bytes:
        service.request(method, path, body, {"Content-Type": "application/json", **headers})
        answer = service.getresponse()
        if answer.status >= 300:
            sys.exit(f"bench: {method} {path} was answered with {answer.status}")
        return answer.read()

    key = {"X-API-Key": bench.env["E2B_API_KEY"]}
    wish = {"templateID": "base", "secure": True, "allow_internet_access": False}
    sandbox = json.loads(call("POST", "/v2/sandboxes", key, json.dumps(wish).encode()))
    envd = {
        "Content-Type": "application/connect+json",
        "E2b-Sandbox-Id": sandbox["sandboxID"],
        "E2b-Sandbox-Port": "49983",
        "X-Access-Token": sandbox["envdAccessToken"],
    }
    start = json.dumps({"process": {"cmd": "/bin/sh", "args": ["-c", "true"]}}).encode()
    events = call("POST", "/process.Process/Start", envd, len(start).to_bytes(5, "big") + start)
    if b'"exit status 0"' not in events:
        sys.exit(f"bench: true has failed in the E2B sandbox: {events!r}")
    call("DELETE", "/sandboxes/" + sandbox["sandboxID"], key)
    service.close()


def runsc(bench: Bench) -> Command:
    bundle = bench.work / "bundle"
    bundle.mkdir()
    process = {"user": {"uid": 0, "gid": 0}, "args": ["/bin/true"], "cwd": "/", "env": ["HOME=/"]}
    spec = {"ociVersion": "1.0.2", "process": process, "root": {"path": "/", "readonly": True}}
    kinds = [{"type": kind} for kind in ["pid", "network", "ipc", "uts", "mount"]]
    (bundle / "config.json").write_text(json.dumps({**spec, "linux": {"namespaces": kinds}}))
    options = ["--rootless", "--network=none", "--ignore-cgroups", f"--root={bundle}/state"]
    return ["runsc", *options, "run", "--bundle", bundle, "bare"]


def qemu(bench: Bench, guest: Path) -> Command:
    """The same emulated machine and guest, whose first process exits at once."""
    shared = bench.work / "shared"
    (shared / ".berm").mkdir(parents=True)
    bench.run(["cp", "/bin/true", shared / ".berm/berm-init"], shared)
    banner = subprocess.check_output(["qemu-system-x86_64", "--version"], text=True)
    version = [int(part) for part in re.findall(r"\d+", banner)[:2]]
    cpus = min(os.cpu_count() or 1, 16) if version >= [8, 1] else 1
    words = f"""qemu-system-x86_64 -nodefaults -no-user-config -no-reboot -display none -nic none
        -M q35,sata=off,smbus=off -accel tcg -cpu Nehalem -m 4096 -smp {cpus}
        -kernel {guest}/kernel -initrd {guest}/initrd -serial null
        -drive if=virtio,format=raw,snapshot=on,cache=unsafe,file={guest}/disk
        -fsdev local,id=host,security_model=none,path={shared}
        -device virtio-9p-pci,fsdev=host,mount_tag=host -chardev null,id=wire
        -device virtio-serial -device virtserialport,chardev=wire -append"""
    line = "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests no_timer_check"
    return [*words.split(), line + " rcupdate.rcu_expedited=1"]


def report(bench: Bench) -> None:
    folder = bench.project("backends")
    guest = bench.home / ".cache/berm/guest/v1"
    guest.parent.mkdir(parents=True, exist_ok=True)
    (bench.work / "guest").rename(guest)
    service = set_up_engines(bench)
    sshd = start_sshd(bench)
    bench.env |= hosting.VARIABLES
    server = hosting.start_server(bench, folder)
    container = ["run", "--rm", "--network=none", IMAGE, "/bin/true"]
    engines: dict[str, Command] = {
        "bubblewrap": [*bench.bubblewrap(folder), "true"],
        "landlock": ["true"],
        "gvisor": runsc(bench),
        "podman": ["podman", *container],
        "docker": ["docker", *container],
        "qemu": qemu(bench, guest),
        "ssh": ["ssh", "bench", "true"],
    }
    names = [*engines, "e2b"]
    cases: dict[str, Callable[[], object]] = {"bare e2b": partial(bare_e2b, bench)}
    for name, bare in engines.items():
        cases[f"bare {name}"] = partial(bench.run, bare, folder)
    for name in names:
        image = ["--image", IMAGE] if name in ("podman", "docker") else []
        target = ["--target", "bench"] if name == "ssh" else []
        command = [*bench.berm("--backend", name, *image, *target), "true"]
        cases[name] = partial(bench.run, command, folder)
    system = system_engines(bench)
    for name, bare in system.items():
        command = [*bench.berm("--backend", name, "--rootfs", f"{bench.work}/rootfs"), "true"]
        cases[name] = partial(bench.run, [*OWN_CGROUP, *command], folder)
        cases[f"bare {name}"] = partial(bench.run, [*OWN_CGROUP, *bare], folder)
        cases["own cgroup"] = partial(bench.run, [*OWN_CGROUP, "true"], folder)

    def measure(case: Callable[[], object]) -> float:
        time.sleep(0.5)  # an engine goes on removing its container after Berm has exited
        start = time.perf_counter()
        case()
        return (time.perf_counter() - start) * 1000

    found = medians(bench, cases, measure)
    service.terminate()
    sshd.terminate()
    server.terminate()
    server.wait()  # a later suite needs its port
    rows = []
    for name in [*names, *system]:
        shared = found["own cgroup"] if name in system else 0
        own, bare_time = found[name] - shared, found[f"bare {name}"] - shared
        added, allowed = own - bare_time, max(found["bubblewrap"], bare_time / 10)
        judged = verdict(f"{added:.0f}", f"at most {allowed:.0f}", added <= allowed)
        rows.append([f"`{name}`", f"{own:.0f}", f"{bare_time:.0f}", *judged])
    table(["`true`, ms", "Berm", "Bare engine", "Added", "Target", ""], rows)
    print("\nThe target is the default backend's whole start-up, or a tenth of the engine's.")
