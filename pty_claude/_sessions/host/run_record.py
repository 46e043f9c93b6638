"""Keep a run's record up to date while it runs, and complete it at its end."""

from __future__ import annotations

import os
import time
import uuid

from pty_claude._events import Event, Message, TurnEnded, TurnStarted
from pty_claude._sessions.store import condition, journal, runs
from pty_claude._system.clock import awake, timestamp
from pty_claude._version import VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pty_claude._engine.session import State
    from pty_claude._engine.spawn import Spawn
    from pty_claude._sessions.store.protocol import RunRecord
    from pty_claude._sessions.store.shapes import StateName
    from pty_claude._values import Turn

_BY_A_SIGNAL = 128  # and above, as an exit code
_NAMING_S = 2


def _rounds(turn: Turn | None) -> int:
    """As the `num_turns` of its result."""
    if not turn:
        return 0
    return (turn.stop and turn.stop.rounds) or (turn.rounds if turn.requested else 0)


class RecordKeeper:
    """Adds up a run's events. `record` must never get a word of the conversation."""

    def __init__(self, spawn: Spawn) -> None:
        self._spawn, self._began = spawn, time.monotonic()
        self._rounds = self._denials = self._denials_of_last = 0  # of the turns that have ended
        self._unnamed_until = awake() + _NAMING_S
        run_id, now = str(uuid.uuid4()), timestamp(time.time())
        self.record: RunRecord = {
            "version": runs.FORMAT,
            "ptyClaude": VERSION,
            "runId": run_id,
            "sessionId": run_id,
            "name": (spawn.call.arguments.last("--name") or "").strip() or None,
            "cwd": os.getcwd(),
            "folder": spawn.folder,
            "isKept": spawn.persists,
            "transcripts": [],
            "startedAt": now,
            "updatedAt": now,
            "promptedAt": None,
            "endedAt": None,
            "durationMs": None,
            "exitCode": None,
            "state": None,
            "cause": None,
            "resetsAt": None,
            "stopReason": None,
            "turns": 0,
            "denials": 0,
            "costUsd": None,
            "model": None,
            "permissionMode": None,
            "branch": None,
            "worktree": None,
        }

    @property
    def can_be_listed(self) -> bool:
        """It waits a moment for Claude Code to name its session, so that nobody is given an id that then changes."""
        return self.record["sessionId"] != self.record["runId"] or awake() > self._unnamed_until

    def on_event(self, event: Event, state: State, is_a_persons_turn: bool) -> None:
        """A person's command, such as /cost, is no outcome of the run unless it asks the model."""
        if isinstance(event, TurnStarted | TurnEnded):
            if is_a_persons_turn and event.turn.command and not event.turn.requested:
                return
            if state.transcript and (prompted := event.turn.times.get("prompt")):
                self._note_prompt(state.transcript, prompted)
        if isinstance(event, TurnStarted):
            self.record["promptedAt"] = timestamp(time.time())
        elif isinstance(event, TurnEnded):
            self._rounds += _rounds(event.turn)
            self._denials_of_last = len(event.turn.denials)
            self._denials += self._denials_of_last
            self._note_outcome(event.turn)
        elif isinstance(event, Message) and event.parent and state.last_turn:  # a background agent's are added to it
            self._denials += len(state.last_turn.denials) - self._denials_of_last
            self._denials_of_last = len(state.last_turn.denials)

    def _note_prompt(self, path: str, at: float) -> None:
        """Times mark the run's part of a transcript, since a row's id can be replaced by the caller's."""
        parts = self.record["transcripts"]
        known = next((each for each in parts if each["path"] == path), {"first": at, "last": at})
        others = [each for each in parts if each is not known]
        first, last = min(known["first"], at), max(known["last"], at)
        self.record["transcripts"] = [*others, {"path": path, "first": first, "last": last}]

    def _note_outcome(self, turn: Turn) -> None:
        end = journal.ending(turn, None)
        if turn.stop and turn.stop.kind == "deferred":  # which is a success in print mode
            end["stopReason"] = "end_turn"
        self.record["stopReason"] = end["stopReason"]
        if failure := condition.of_failure(end, {}):
            self._set_state(failure["state"], failure["cause"], failure["resetsAt"])
        else:
            self._set_state(None)

    def _set_state(self, state: StateName | None, cause: str | None = None, resets_at: float | None = None) -> None:
        self.record.update({"state": state, "cause": cause, "resetsAt": resets_at})

    def follow(self, state: State) -> None:
        record, facts = self.record, state.facts
        record["sessionId"] = facts.session_id or record["sessionId"]
        record["turns"] = self._rounds + _rounds(state.turn)
        record["denials"] = self._denials + (len(state.turn.denials) if state.turn else 0)
        record["costUsd"], record["model"], record["permissionMode"] = (
            state.spent_usd,
            state.model,
            facts.permission_mode,
        )
        record["branch"], record["worktree"] = facts.branch, facts.worktree or record["worktree"]

    def conclude(self, code: int, failure: str | None, was_cancelled: bool) -> None:
        """`failure` is what has ended the run, if that was not the end of its work."""
        record = self.record
        if was_cancelled or (record["stopReason"] == "cancelled" and not failure):
            self._set_state("cancelled", failure and condition.brief(failure))
            record["stopReason"] = "cancelled"
        elif failure:
            self._set_state("crashed" if self._spawn.unasked_exit else "failed", condition.brief(failure))
            record["stopReason"] = "error"
        elif not record["state"] and 0 < code < _BY_A_SIGNAL:  # as when its output or its transcript was lost
            self._set_state("failed", f"It has exited with code {code}, and has said why on stderr.")
        elif not record["state"]:
            self._set_state("done")
        record["endedAt"] = record["updatedAt"] = timestamp(time.time())
        record["durationMs"], record["exitCode"] = round((time.monotonic() - self._began) * 1000), code
        # An SDK starts a call just to ask what it offers, and such a one is of no interest later.
        record["isKept"] = self._spawn.persists and bool(record["promptedAt"] or record["state"] != "done")
