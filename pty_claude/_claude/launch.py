"""Start Claude Code. This imports little, so that the rest of our imports overlap with its start."""

from __future__ import annotations

import _socket
import os
import time

from pty_claude._claude import history, installed
from pty_claude._claude.capabilities import Capabilities
from pty_claude._claude.config import Config, truthy
from pty_claude._claude.plan import Plan
from pty_claude._errors import ClaudeError, UsageError, WordedError
from pty_claude._system.child import Child
from pty_claude._system.run_folder import RunFolder, try_lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pty_claude._claude.call import Call
    from pty_claude._claude.prompt import Prompt


class Launch:
    """A running Claude Code in the current folder, and what was made for it."""

    def __init__(self, call: Call, binary: str, first: Prompt | None = None) -> None:
        self.call, self.binary, self.first = call, binary, first
        self.config = Config(call.arguments, os.environ, os.getcwd())
        forgets = truthy(self.config.env.get("CLAUDE_CODE_SKIP_PROMPT_HISTORY"))
        self.persists = not (call.arguments.has("--no-session-persistence") or forgets)
        self.resumed = history.to_resume(call.arguments, self.config.dir, self.config.cwd)
        self.capabilities = Capabilities()
        self._avoid: frozenset[str] = frozenset()
        self.folder = RunFolder()
        try:
            self.plan = self._plan()
            self._history = self._prepare_history()
            self.listener = _socket.socket(_socket.AF_UNIX)
            self.listener.bind(self.plan.socket)
            self.listener.listen(64)
            self._spawn()
        except BaseException:
            self.folder.remove()
            raise

    def known_capabilities(self) -> Capabilities:
        """With the release known. Until Claude Code has named it, that costs a process."""
        if not self.capabilities.version:
            self.capabilities.saw_version(installed.ask(self.binary, "--version"))
        return self.capabilities

    def again(self, avoid: str) -> bool:
        """Start anew, clear of a dialog that the first start ran into. False if that was tried already."""
        if avoid in self._avoid:
            return False
        self._avoid |= {avoid}
        self.plan = self._plan()
        self._spawn()
        return True

    def _plan(self) -> Plan:
        resuming = bool(self.resumed)
        return Plan(
            self.call,
            self.config,
            os.environ,
            self.folder.path,
            self.first,
            resuming,
            self.known_capabilities,
            self._avoid,
        )

    def _prepare_history(self) -> list[str]:
        arguments = self.call.arguments
        chosen_id = arguments.last("--session-id")
        if chosen_id and os.path.exists(
            f"{history.project_folder(self.config.dir, self.config.cwd)}/{chosen_id}.jsonl"
        ):
            raise WordedError(f"Error: Session ID {chosen_id} is already in use.")
        source = self.resumed
        if not source:
            return []
        # Two runs that append to one transcript could not tell their answers apart, so the second one forks.
        forks = arguments.has("--fork-session") or not self.persists or try_lock(source) is None
        if message_id := arguments.last("--resume-session-at"):
            length = history.length_through(source, message_id)
            if forks:
                with open(source, "rb") as file:
                    source = self.folder.write(os.path.basename(source), file.read(length))
            elif self.known_capabilities().rewinds:
                with open(source, "ab") as transcript:
                    transcript.write(history.leaf_record(source, message_id))
            else:
                raise UsageError(f"--resume-session-at needs --fork-session on Claude Code {self.capabilities.version}")
        at_home = os.path.dirname(source) in history.project_folders(self.config.dir, self.config.cwd)
        if not (at_home or self.known_capabilities().resumes_by_path):
            version = self.capabilities.version
            raise UsageError(f"Claude Code {version} can resume only a whole session, in the folder where it began")
        return [f"--resume={history.session_id_of(source) if at_home else source}", *["--fork-session"] * forks]

    def _spawn(self) -> None:
        plan = self.plan
        for name, text in plan.files.items():
            self.folder.write(name, text.encode(errors="replace"))
        self.stderr = self.folder.write("stderr", b"")
        stdin = None
        if self.first and plan.prompt_on_stdin:
            stdin = self.folder.write("stdin", self.first.carried(strictly=plan.module).encode(errors="replace"))
        self.resumed_length = os.path.getsize(self.resumed) if self.resumed else 0
        self.began = time.time()
        try:
            self.child = Child([self.binary, *plan.arguments, *self._history], plan.env, self.stderr, stdin)
        except OSError as error:
            raise ClaudeError(f"cannot start {self.binary}: {error}") from None
        if stdin:
            os.unlink(stdin)
