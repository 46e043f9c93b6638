"""What each step of planning starts from."""

from pty_claude._claude.cli.call import Call
from pty_claude._claude.launch.inquiry import Inquiry
from pty_claude._claude.setup.config import Config, GivenSettings
from pty_claude._system.frozen import Frozen


class Situation(Frozen):
    """A call in its configuration, and where our settings, hooks and module have a place in that."""

    call: Call
    config: Config
    inquiry: Inquiry
    folder: str  # the run's
    records: str  # the configuration folder, or its stand-in
    met: frozenset[str]  # the obstacles that earlier starts ran into, in the words of `startup`
    given: GivenSettings  # the caller's, as text where we pass a copy of their file
    has_settings: bool  # not beside a file of the caller's, or text that Claude Code skips
    has_plugin: bool

    def can_set(self, key: str) -> bool:
        return self.has_settings and key not in self.given.parsed

    @property
    def why_no_hooks(self) -> str | None:
        if self.config.hooks_off:
            return f"{self.config.hooks_off} switches hooks off"
        return None if self.has_plugin or self.can_set("hooks") else "a policy leaves no place for our hooks"

    @property
    def hooks(self) -> bool:
        return not self.why_no_hooks

    @property
    def module(self) -> bool:
        return self.hooks and self.has_plugin and self.inquiry.capabilities.hooks_module

    @property
    def guards_opening(self) -> bool:
        """Whether our hooks hold back the words that an agent or a hook may put before the first prompt."""
        return self.hooks and self.config.may_speak_first
