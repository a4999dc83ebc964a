"""How each sandbox is started. All can write the project, and those with a list allow one host."""

import base64
import json
import os
import platform
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from client import AUTHORITY_NAME
from summary import Summary

HOST = "allowed.test"
ADDRESS = "11.22.33.44"  # on the loopback device: see bench/isolated

Command = Sequence[str | Path]

SRT = "@anthropic-ai/sandbox-runtime"
MXC_REQUEST = "--config-base64"


def with_mxc_request(command: Command) -> Command:
    """MXC takes its command inside its request, so the words after that move into it."""
    if MXC_REQUEST not in command:
        return command
    at = command.index(MXC_REQUEST) + 1
    request = json.loads(str(command[at]))
    request["process"]["commandLine"] = shlex.join(map(str, command[at + 1 :]))
    return [*command[:at], base64.b64encode(json.dumps(request).encode()).decode()]


class Bench:
    """A throwaway home, and the sandboxes as the words that go before a command."""

    def __init__(self, work: Path, peers: Path, rounds: int) -> None:
        self.work = work
        self.peers = peers
        self.rounds = rounds
        self.summary = Summary()
        self.home = work / "home"
        (self.home / ".codex").mkdir(parents=True)
        self.env = {"HOME": str(self.home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}

    def project(self, name: str) -> Path:
        folder = self.home / name
        folder.mkdir()
        self.run(["git", "init", "-q"], folder)
        return folder

    def run(self, command: Command, folder: Path) -> str:
        """Returns the output. A failure ends the benchmark, since failing can be quick."""
        done = subprocess.run(
            with_mxc_request(command),
            cwd=folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if done.returncode != 0:
            sys.exit(f"bench: {command} exited with {done.returncode}:\n{done.stderr}")
        return done.stdout

    def start(self, command: Command, folder: Path) -> "subprocess.Popen[str]":
        """Starts a command with pipes for its input and output."""
        pipe = subprocess.PIPE
        return subprocess.Popen(
            with_mxc_request(command), cwd=folder, env=self.env, stdin=pipe, stdout=pipe, text=True
        )

    def make_certificates(self) -> Path:
        """Puts server.crt and server.key in the work folder, once. Returns their authority's file."""
        authority = self.work / "ca.crt"
        make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        if not authority.exists():
            for words in (
                f"-subj /CN={AUTHORITY_NAME} -keyout ca.key -out ca.crt"
                " -addext keyUsage=critical,keyCertSign",
                "-subj /CN=bench-server -CA ca.crt -CAkey ca.key -keyout server.key -out server.crt"
                f" -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:{HOST}",
            ):
                self.run(f"{make} {words}".split(), self.work)
        return authority

    def berm(self, *options: str) -> Command:
        return ["berm", "run", "--allow-host", HOST, *options, "--"]

    def srt(self, node: str = "node", package: str = SRT) -> Command:
        settings = self.work / "srt.json"
        # srt lets a name resolve to an address of this machine only if that is listed too.
        network = {"allowedDomains": [HOST, ADDRESS], "deniedDomains": []}
        files = {"denyRead": [], "allowWrite": ["."], "denyWrite": []}
        settings.write_text(json.dumps({"network": network, "filesystem": files}))
        return [node, self.peers / package / "dist/cli.js", "--settings", settings, "--"]

    def newer_srt(self) -> Command:
        """No aim is set against it, since the Node that it needs is slower to start it."""
        return self.srt("newer-node", "newer-srt")

    def codex(self) -> Command:
        """The native program, without the Node script that npm puts before it."""
        (program,) = self.peers.glob("@openai/codex-linux-*/vendor/*/bin/codex")
        settings = [
            'default_permissions="bench"',
            'permissions.bench.extends=":workspace"',
            "permissions.bench.network.enabled=true",
            f'permissions.bench.network.domains={{"{HOST}"="allow"}}',
            "features.network_proxy=true",
        ]
        return [program, "sandbox", *(word for s in settings for word in ("-c", s)), "--"]

    def mxc(self, folder: Path, network: bool = True) -> Command:
        """The native program. Its rules take addresses and no names, and need slirp4netns."""
        egress: dict[str, object] = {"default": "deny"}
        if network:
            egress["allow"] = [{"to": [{"cidr": f"{ADDRESS}/32"}]}]
        request = {
            "version": "1.0.0",
            "containment": "bubblewrap",
            "process": {"cwd": str(folder)},
            "filesystem": {"readwritePaths": [str(folder)]},
            "network": {"egress": egress},
        }
        processor = "arm64" if platform.machine() == "aarch64" else "x64"
        program = self.peers / "@microsoft/mxc-sdk/bin" / processor / "lxc-exec"
        return [program, MXC_REQUEST, json.dumps(request)]

    def bubblewrap(self, folder: Path) -> Command:
        words = "bwrap --unshare-all --die-with-parent --ro-bind / / --dev /dev --proc /proc --bind"
        return [*words.split(), folder, folder, "--"]

    def all(self, folder: Path) -> dict[str, Command]:
        return {
            "Berm": self.berm(),
            "srt": self.srt(),
            "Newer srt": self.newer_srt(),
            "Codex": self.codex(),
            "MXC": self.mxc(folder),
            "MXC, no network": self.mxc(folder, network=False),
            "bubblewrap, no network": self.bubblewrap(folder),
        }

    def versions(self) -> str:
        def version(package: str) -> str:
            return str(json.loads((self.peers / package / "package.json").read_text())["version"])

        return (
            f"srt {version(SRT)} on Node {self.run(['node', '--version'], self.home).strip()},"
            f" the newer srt {version('newer-srt')}"
            f" on Node {self.run(['newer-node', '--version'], self.home).strip()},"
            f" MXC {version('@microsoft/mxc-sdk')}, Claude Code {version('@anthropic-ai/claude-code')},"
            f" Codex {version('@openai/codex')}, {self.run(['bwrap', '--version'], self.home).strip()}"
        )
