"""A session's events, as the lines of stream-json. Results are the run's affair."""

from collections.abc import Callable

from pty_claude._claude import surface
from pty_claude._claude.cli import commands
from pty_claude._claude.hooks.deltas import block_index, is_reply
from pty_claude._claude.setup.config import truthy
from pty_claude._codec import Json
from pty_claude._engine.spawn import Spawn
from pty_claude._events import (
    Delta,
    Event,
    LimitsChanged,
    Message,
    Notice,
    PromptJoined,
    Stored,
    TurnEnded,
    TurnStarted,
)
from pty_claude._values import Facts, Turn
from pty_claude._wire import control_output, messages, print_output, stream_order

_AFTER_INIT = surface.names("events", "after-init")


def _may_precede_init(event: Event, turn: Turn) -> bool:
    """A status can be that of /compact, which print mode has before `init`."""
    if isinstance(event, Notice):
        return bool(turn.command) if event.subtype == "status" else f"system/{event.subtype}" not in _AFTER_INIT
    return isinstance(event, Stored)


class Events:
    """Prints a session's events as stream-json, and adds those that only print mode has, such as `init`."""

    def __init__(self, spawn: Spawn, write: Callable[[Json], None], facts: Callable[[], Facts]) -> None:
        self._spawn, self._write, self._facts = spawn, write, facts
        self._stream = stream_order.StreamOrder(write)
        self._unannounced: Turn | None = None
        self._has_replied = self._has_streamed = False
        self._state = "idle"
        self._mode: str | None = None
        self._session_id: str | None = None  # at the last `init`
        self.answered: list[Json] = []  # the caller's messages in this turn

    def _print_notice(self, subtype: str, **fields: object) -> None:
        self._write(print_output.notice(Notice(subtype, fields), self._facts()))

    def state(self, state: str) -> None:
        if state != self._state and truthy(self._spawn.config.env.get("CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS")):
            self._state = state
            self._print_notice("session_state_changed", state=state)

    def mode(self, mode: str | None) -> None:
        if mode != self._mode:
            self._mode = mode
            self._print_notice("status", status=None, permissionMode=mode)

    def _replay_messages(self, ticket: object, row_id: str | None) -> None:
        for sent in messages.sent_with(ticket) if self._spawn.call.arguments.has("--replay-user-messages") else ():
            fields = {"type": "user", "parent_tool_use_id": None, "isReplay": True, "message": sent["message"]}
            self._write(print_output.envelope(self._facts(), **fields, uuid=sent["uuid"] or row_id))

    def _print_init(self, turn: Turn, facts: Facts) -> None:
        if turn.command in commands.NEW_SESSION and turn.row_id:
            self._write(print_output.reset(turn, facts, self._session_id))
        self._unannounced, self._mode, self._session_id = None, facts.permission_mode, facts.session_id
        key_source = control_output.key_source(self._spawn.config, facts, self._spawn.login)
        self._write(print_output.init(facts, key_source))
        self._replay_messages(turn.ticket, turn.row_id)

    def print(self, event: Event) -> None:
        facts = self._facts()
        if self._unannounced and not _may_precede_init(event, self._unannounced):
            self._print_init(self._unannounced, facts)
        match event:
            case TurnStarted(turn):
                self._unannounced, self.answered = turn, messages.sent_with(turn.ticket)
                self._has_replied = self._has_streamed = False
            case PromptJoined(ticket, row_id):
                self.answered = [*self.answered, *messages.sent_with(ticket)]
                self._replay_messages(ticket, row_id)
            case Delta():
                asked_by = {} if self._has_streamed else print_output.prompt_ids(self.answered)
                self._has_streamed = True
                self._stream.delta(print_output.stream_event(event, facts) | asked_by, event)
            case Message():
                self._print_message(event, facts)
            case LimitsChanged():
                self._write(print_output.rate_limit_event(event, facts))
            case Notice():
                self._write(print_output.notice(event, facts))
            case Stored():
                self._write(print_output.mirrored(event))
            case TurnEnded(turn):
                self._stream.flush()
                if turn.command and turn.text and not turn.requested:
                    self._write(print_output.command_reply(turn, facts))

    def _print_message(self, event: Message, facts: Facts) -> None:
        if not (printed := print_output.message(event, facts, self._spawn.call.subagent_text)):
            return
        if event.from_model and not (event.parent or self._has_replied):
            printed, self._has_replied = {**printed, **print_output.prompt_ids(self.answered)}, True
        if event.parent:
            self._write(printed)
        elif is_reply(event):
            self._stream.reply(printed, block_index(event))
        else:
            self._stream.flush()
            self._write(printed)
            if self._spawn.call.live and self._mode:
                self.mode(facts.permission_mode)
