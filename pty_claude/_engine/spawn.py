"""Start Claude Code before the rest of the engine is imported, so that the two overlap."""

from __future__ import annotations

from pty_claude._claude.cli.installed import Question
from pty_claude._system.files import disks
from pty_claude._system.processes import descriptors

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pty_claude._claude.cli.call import Call
    from pty_claude._claude.cli.prompt import Prompt
    from pty_claude._claude.launch.modes import Mode
    from pty_claude._claude.records.lost_writes import LostWrites
    from pty_claude._claude.setup.config import Config
    from pty_claude._codec import Json
    from pty_claude._engine.session import Frontend, Session


class Spawn:
    """A Claude Code that starts in the current folder, and what it was started with. A resume changes the latter."""

    def __init__(self, call: Call, binary: str, first: Prompt | None = None) -> None:
        descriptors.ensure_enough()
        version = Question(binary, "--version")
        # These take about as long as the answer.
        from pty_claude._claude.capabilities import Capabilities
        from pty_claude._claude.launch.launch import Launch

        self._launch = Launch(call, binary, Capabilities.of(version.answer()), first)
        self.binary = binary
        self.folder = self._launch.folder.path  # private, and removed when the session closes

    def session(self, frontend: Frontend) -> Session:
        """Call this once, inside the event loop."""
        from pty_claude._engine.session import Session

        return Session(self._launch, frontend)

    @property
    def call(self) -> Call:
        return self._launch.call

    @property
    def config(self) -> Config:
        return self._launch.config

    @property
    def mode(self) -> Mode:
        return self._launch.plan.mode

    @property
    def settings_were_skipped(self) -> bool:
        return self._launch.settings_were_skipped

    @property
    def persists(self) -> bool:
        """Whether its transcript is kept."""
        return self._launch.persists

    @property
    def unasked_exit(self) -> int | None:
        """The exit code, if Claude Code has ended by itself. It is 0 after a person's /exit."""
        return self._launch.unasked_exit

    @property
    def lost_writes(self) -> LostWrites | None:
        return self._launch.lost_writes

    def read_config(self) -> Config:
        """As it is now."""
        return self._launch.read_config()

    def login(self) -> Json:
        return self._launch.inquiry.login()

    def faults_in(self, settings: str) -> list[str]:
        return self._launch.inquiry.faults_in(settings)

    def full_disks(self) -> list[str]:
        """Claude Code says nothing of a write that fails. Ask before the close, which makes room."""
        folders = (self.config.project.under(self._launch.records).folder, self.folder)
        return [disks.full_disk(folder) for folder in folders if disks.lack_of_room(folder)]

    def note_cold_start(self, why: str) -> None:
        """Why no standby was used, for the debug report."""
        self._launch.standby = f"not used: {why}"
