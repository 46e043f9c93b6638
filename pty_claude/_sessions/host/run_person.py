"""A person's part in a run: what they have done to it, and whether it must wait for them."""

from __future__ import annotations

import contextlib
import math
import os
from collections.abc import Callable, Iterator
from typing import Literal

from pty_claude._claude.cli.prompt import Prompt
from pty_claude._engine.session import Session
from pty_claude._errors import ConflictError
from pty_claude._events import Event, Notice, PromptJoined, TurnStarted
from pty_claude._system.clock import awake
from pty_claude._values import Turn

Action = Literal["prompt", "answer", "interrupt", "keyboard", "close"]

# After this long with no key and no progress the keyboard is handed back, since the run may be waiting for its holder.
ABSENCE_S = 300
_LAST_KEY_S = 1.5  # an Enter just before detaching begins a turn that we hear of a moment later


class Steering:
    """The ticket of a prompt that a person has sent."""

    def __init__(self, text: str) -> None:
        self.text, self.id = text, os.urandom(4).hex()


def steering_in(event: Event) -> Steering | None:
    """The person's prompt that has entered the conversation with that event, if any."""
    ticket = event.turn.ticket if isinstance(event, TurnStarted) else isinstance(event, PromptJoined) and event.ticket
    return ticket if isinstance(ticket, Steering) else None


class Person:
    """Everybody who steps in, taken together. Those who only look on are unknown here."""

    def __init__(
        self,
        session: Session,
        run_waits_anyway: bool,
        tell: Callable[[Action, str | None], None],
        on_hand_back: Callable[[], None],
    ) -> None:
        """`run_waits_anyway` says that a request waits for its answer, whether or not somebody has the keyboard."""
        self._session, self._run_waits_anyway = session, run_waits_anyway
        self.tell, self._on_hand_back = tell, on_hand_back
        self.can_step_in = True
        self._unsent: list[Steering] = []
        self._requests = 0  # that are being carried out
        self._hang_up: Callable[[], None] | None = None  # on whoever has the keyboard
        self._has_pressed = self._has_typed = False  # they. Keys for a dialog do not count as typing
        self._typed_at = self._active_at = -math.inf
        self.has_ever_typed = self._was_holding = False

    @property
    def has_keyboard(self) -> bool:
        return self._hang_up is not None

    @property
    def holds_run(self) -> bool:
        """Whether the run and its result must wait, since more may come from a person."""
        return bool(self._unsent or self._requests or self._has_typed) or awake() - self._typed_at < _LAST_KEY_S

    @property
    def unsent(self) -> int:
        return len(self._unsent)

    def began(self, turn: Turn) -> bool:
        is_unprompted = turn.follows_task or turn.origin
        return isinstance(turn.ticket, Steering) or (self.has_ever_typed and turn.ticket is None and not is_unprompted)

    def on_event(self, event: Event) -> None:
        if not isinstance(event, Notice):
            self._active_at = awake()
        if (steering := steering_in(event)) in self._unsent:
            self._unsent.remove(steering)
        elif isinstance(event, TurnStarted) and event.turn.ticket is None and self.began(event.turn):
            self.tell("prompt", event.turn.prompt)
        elif isinstance(event, PromptJoined) and event.ticket is None and self.has_ever_typed:
            self.tell("prompt", None)

    def look(self) -> None:
        state = self._session.state
        if not state.working:
            self._unsent.clear()  # the caller has cancelled all that waited
        if (state.dialog and self._run_waits_anyway) or state.limited_until:
            self._active_at = awake()
        elif self._hang_up and awake() - self._active_at > ABSENCE_S:
            self._hang_up()
        was_holding, self._was_holding = self._was_holding, self.holds_run
        if was_holding and not self._was_holding:
            self._on_hand_back()

    def steer(self, prompt: Prompt) -> Steering:
        """The prompt joins the turn that runs, or else gets the next."""
        self._unsent.append(steering := Steering(prompt.text))
        prompt.ticket, prompt.may_join = steering, True
        self.tell("prompt", prompt.text)
        self._session.submit(prompt)
        return steering

    @contextlib.contextmanager
    def acting(self) -> Iterator[None]:
        """Keep the run from ending before a request has its reply."""
        self._requests += 1
        self._was_holding = True
        try:
            yield
        finally:
            self._requests -= 1
            self._session.recheck()

    @contextlib.contextmanager
    def at_keyboard(self, hang_up: Callable[[], None]) -> Iterator[None]:
        if self._hang_up:
            raise ConflictError("somebody else has the run's keyboard; attach without --take to look on")
        self._hang_up, self._active_at = hang_up, awake()
        try:
            yield
        finally:
            self._hang_up, self._has_pressed, self._has_typed = None, False, False
            self._session.recheck()

    def note_key(self) -> None:
        if not self._has_pressed:
            self.tell("keyboard", None)
        self._has_pressed, self._active_at = True, awake()
        if not self._session.state.dialog:
            self._has_typed = self.has_ever_typed = self._was_holding = True
            self._typed_at = awake()
