"""Ask Claude Code what it would do. Each question costs a process, so the plan asks only where the answer matters."""

from __future__ import annotations

import json
import os
import re

from pty_claude._claude.capabilities import Capabilities
from pty_claude._claude.cli import installed
from pty_claude._claude.cli.arguments import Arguments
from pty_claude._claude.files import as_object, parse_object
from pty_claude._codec import Json
from pty_claude._errors import ClaudeError
from pty_claude._system.files.run_folder import RunFolder

_SETTINGS_FLAGS = ("--settings", "--setting-sources", "--managed-settings", "--project-config-root")
_PLUGIN_FLAGS = ("--plugin-dir", "--plugin-dir-no-mcp")
_IGNORED = re.compile(r"\[WARN\] (\S+) in \.claude/settings\.json is ignored")
_PENDING = re.compile(r"(?m)\A.*\n  Scope: Project .*\n  Status: \W*Pending approval")
# For releases that do not say which variables a project may not set.
_RESERVED = re.compile(r"HOME|XDG_.*|TMPDIR|TE?MP|(CLAUDE|ANTHROPIC)_CONFIG_DIR", re.IGNORECASE)


class Inquiry:
    """Puts questions to Claude Code under a call's settings, and remembers the answers that planning needs."""

    def __init__(self, binary: str, arguments: Arguments, folder: RunFolder, capabilities: Capabilities) -> None:
        self._binary, self._arguments, self._folder, self.capabilities = binary, arguments, folder, capabilities
        self._flags = [f"{name}={value}" for name in _SETTINGS_FLAGS if (value := arguments.last(name))]
        self._answers: dict[str, str] = {}

    def about(self, arguments: Arguments) -> Inquiry:
        """An inquiry for a changed call, which asks nothing that this one has already asked."""
        other = Inquiry(self._binary, arguments, self._folder, self.capabilities)
        other._answers = self._answers
        return other

    def faults_in_settings(self, *flags: str) -> str:
        """The part of `claude doctor`'s report that names each settings file with a fault."""
        if not self.capabilities.hooks_module:  # an old `doctor` wants a terminal
            return ""
        offline = {**os.environ, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        report = installed.ask(self._binary, *(flags or self._flags), "doctor", env=offline)
        return report.partition("\nInvalid settings\n")[2].partition("\n\n")[0]

    def _ask_if_possible(self, *words: str) -> str:
        """Empty if Claude Code cannot be asked. For answers that are only passed on, and that no run need fail for."""
        try:
            return installed.ask(self._binary, *self._flags, *words)
        except ClaudeError:
            return ""

    def login(self) -> Json:
        """What Claude Code says of its login. Empty if this release does not."""
        if "login" not in self._answers:
            self._answers["login"] = self._ask_if_possible("auth", "status", "--json")
        return parse_object(self._answers["login"])

    def plugins(self) -> list[Json]:
        """Every plugin that Claude Code lists, with its errors."""
        named = (f"--plugin-dir={path}" for flag in _PLUGIN_FLAGS for path in self._arguments.values(flag))
        listing = self._ask_if_possible(*named, "plugin", "list", "--json")
        return list(map(as_object, parse_object(f'{{"all": {listing}}}').get("all") or ()))

    def faults_in(self, settings: str) -> list[str]:
        """The faults that Claude Code would find in that text as --settings."""
        path = self._folder.write("inquiry/flag-settings.json", settings.encode())
        faults = self.faults_in_settings(f"--settings={path}").splitlines()
        return [fault.partition(path)[2].strip(" ›:") for fault in faults if path in fault]

    def awaits_approval(self, server: str) -> bool:
        """Whether only a dialog stands between that server of the project's and its start. Print mode starts it."""
        question = f"server {server}"
        if question not in self._answers:
            self._answers[question] = installed.ask(self._binary, *self._flags, "mcp", "get", "--", server)
        return bool(_PENDING.search(self._answers[question]))

    def permitted_variables(self, settings: Json) -> set[str]:
        """The names in a project's `env` that Claude Code would apply. Empty, if it would skip that file.

        It is shown a copy that also sets HOME, which no project may. Its complaint shows that it has read the copy.
        """
        variables = as_object(settings.get("env"))
        if not (variables and self.capabilities.names_ignored_variables):
            return {name for name in variables if not _RESERVED.fullmatch(name)}
        copy = json.dumps({**settings, "env": {**variables, "HOME": "/"}})
        if copy not in self._answers:
            log = self._folder.write("inquiry/log", b"")
            self._folder.write("inquiry/.claude/settings.json", copy.encode())
            installed.ask(self._binary, f"--debug-file={log}", "mcp", "get", "--", "", cwd=os.path.dirname(log))
            with open(log, errors="replace") as file:
                self._answers[copy] = file.read()
        ignored = set(_IGNORED.findall(self._answers[copy]))
        return set(variables) - ignored if "HOME" in ignored else set()
