"""How each real agent is started, and how the mock model asks it to read and to edit."""

import json
from abc import ABC, abstractmethod
from pathlib import Path

from sandboxes import HOST, Command

KEY = "made-up-key-7c2e9a41d05b"


class Agent(ABC):
    name: str
    program: str
    key_variable: str
    edited: str  # what its tool says after an edit

    @abstractmethod
    def set_up(self, home: Path, project: Path, own_sandbox: bool) -> dict[str, str]:
        """Writes its settings, and returns its variables."""

    @abstractmethod
    def command(self, project: Path, own_sandbox: bool) -> Command:
        """One prompt, for which it makes every tool call without asking."""

    @abstractmethod
    def read(self, file: Path) -> str:
        ...

    @abstractmethod
    def edit(self, file: Path, line: str, above: str) -> str:
        """The call that puts a new line above one that the file has once."""


class ClaudeCode(Agent):
    name = "Claude Code"
    program = "claude"
    key_variable = "ANTHROPIC_API_KEY"
    edited = "has been updated"

    def set_up(self, home: Path, project: Path, own_sandbox: bool) -> dict[str, str]:
        sandbox = {"enabled": True, "failIfUnavailable": True, "allowUnsandboxedCommands": False}
        (home / ".claude").mkdir()
        (home / ".claude/settings.json").write_text(
            json.dumps({"sandbox": sandbox} if own_sandbox else {})
        )
        # Berm's profile turns these off too, so the other cases must not pay for them.
        return {
            "ANTHROPIC_BASE_URL": f"https://{HOST}",
            "DISABLE_AUTOUPDATER": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
        }

    def command(self, project: Path, own_sandbox: bool) -> Command:
        return "claude -p work --allowedTools Bash Read Edit".split()

    def read(self, file: Path) -> str:
        return self._use("Read", file_path=str(file))

    def edit(self, file: Path, line: str, above: str) -> str:
        return self._use(
            "Edit", file_path=str(file), old_string=line, new_string=f"{above}\n{line}"
        )

    def _use(self, tool: str, **arguments: str) -> str:
        """See MessagesModel.use."""
        return f"tool:{tool} {json.dumps(arguments)}"


class Codex(Agent):
    name = "Codex"
    program = "codex"
    key_variable = "CODEX_API_KEY"
    edited = "Success. Updated"

    def set_up(self, home: Path, project: Path, own_sandbox: bool) -> dict[str, str]:
        settings = [
            'model = "mock"',
            'model_provider = "mock"',
            "analytics.enabled = false",
            "features = { apps = false, plugins = false }",
            "[model_providers.mock]",
            'name = "mock"',
            f'base_url = "https://{HOST}/v1"',
            'wire_api = "responses"',
            "requires_openai_auth = true",
            f'[projects."{project}"]',
            'trust_level = "trusted"',
        ]
        (home / ".codex").mkdir()
        (home / ".codex/config.toml").write_text("\n".join(settings) + "\n")
        return {}

    def command(self, project: Path, own_sandbox: bool) -> Command:
        if own_sandbox:  # it keeps .git read-only unless that is named, and so could not commit
            return [*"codex exec -s workspace-write --add-dir".split(), project / ".git", "work"]
        return "codex exec --dangerously-bypass-approvals-and-sandbox work".split()

    def read(self, file: Path) -> str:
        return f"sed -n 1,400p {file}"

    def edit(self, file: Path, line: str, above: str) -> str:
        patch = f"*** Begin Patch\n*** Update File: {file}\n@@\n+{above}\n {line}\n*** End Patch"
        return f"apply_patch <<'END'\n{patch}\nEND"
