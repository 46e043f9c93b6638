"""Tell a run's caller what happens: its events as they come, and its results when they are due."""

import dataclasses
import time
from enum import Enum, auto

from pty_claude._engine.session import Frontend, Session
from pty_claude._engine.spawn import Spawn
from pty_claude._events import Event, LimitsChanged, Message, Notice, PromptJoined, Stored, TurnEnded, TurnStarted
from pty_claude._frontends.print_mode import printer
from pty_claude._frontends.print_mode.events import Events
from pty_claude._frontends.print_mode.interventions import folded
from pty_claude._sessions.host.run_host import RunHost
from pty_claude._sessions.host.run_person import Action
from pty_claude._system.clock import awake
from pty_claude._values import Facts, Turn
from pty_claude._wire import messages


class _Share(Enum):
    """What the caller gets of a turn."""

    ALL = auto()
    FOLDED = auto()  # a person carries on the caller's turn, whose result is still to come
    NONE = auto()  # a person's turn between two of the caller's, which would be taken for the next answer


class Reporter(Frontend):
    """The part of a run that prints. It holds back results where print mode does, and while a person is at work."""

    session: Session

    def __init__(self, spawn: Spawn) -> None:
        self.spawn, self.call = spawn, spawn.call
        self.printer = printer.Printer(lambda: spawn.call, time.monotonic(), lambda: self.facts)
        self._held: list[Turn] = []  # ended, with their results not yet printed
        self.events = Events(spawn, self.printer.event, lambda: self.facts)
        self._waits_for_agents = False
        self.host: RunHost | None = None  # from when the call has come
        self._share = _Share.ALL  # of the turn that runs
        self.input_ended_at = None if self.call.live else awake()  # until then a message may come

    def warn(self, text: str) -> None:
        self.printer.before_stderr()
        printer.warn(text)

    @property
    def facts(self) -> Facts:
        return self.session.state.facts

    def on_event(self, event: Event) -> None:
        if isinstance(event, TurnStarted):
            self._share = self._share_of(event.turn)
        elif self._share is not _Share.ALL and isinstance(event, PromptJoined) and messages.sent_with(event.ticket):
            self._share = _Share.ALL  # the caller's next prompt has entered it
            self._on_callers_event(TurnStarted(self.session.state.turn or Turn(awake())))
        if self._share is _Share.ALL:
            self._on_callers_event(event)
        else:
            self._on_persons_event(event)

    def _on_callers_event(self, event: Event) -> None:
        if isinstance(event, TurnStarted) and not self._waits_for_agents:
            self.release_results()
        if self.spawn.call.prints_events:
            self.events.print(event)
        if isinstance(event, Message) and event.parent and self._held and self.session.state.last_turn:
            known = self._held[-1].denials  # a background agent's are added to them
            added = tuple(each for each in self.session.state.last_turn.denials if each not in known)
            self._held[-1] = dataclasses.replace(self._held[-1], denials=known + added)
        if isinstance(event, TurnEnded):
            self._held.append(dataclasses.replace(event.turn, ticket=self.events.answered))
            self.release_due_results()
        elif isinstance(event, TurnStarted):
            self.tell_state()
        elif isinstance(event, Notice) and event.subtype == "task_notification" and event.fields["status"] == "stopped":
            self.release_due_results()  # no turn follows a task that was stopped

    def release_due_results(self) -> None:
        """Like print mode, keep results back while agents run, but only once the input has ended.

        The last one waits for the cost, which is written at the exit.
        """
        if self._held and not self.session.state.turn:
            self._waits_for_agents = self.session.state.has_background_agents and self.input_ended_at is not None
            is_kept = self._waits_for_agents or self.owes_an_answer or self.waits_for_person
            if not (is_kept or self.may_be_last(self._held[-1])):
                self.release_results()

    @property
    def owes_an_answer(self) -> bool:
        """Whether an interrupt is still to be answered, which print mode does before the turn's result."""
        return False

    def may_be_last(self, turn: Turn) -> bool:
        return not (self.session.state.has_background_tasks or self.session.state.awaits_wakeup)

    def release_results(self) -> None:
        for turn in self._held:
            self.printer.result(turn, self.session.state.cost, self.queued)
        self._held.clear()
        self.tell_state()

    @property
    def queued(self) -> int:
        """How many messages wait for a turn."""
        return 0

    def tell_state(self, is_over: bool = False) -> None:
        """Print the session's state if it has changed. An SDK that has heard `running` waits for `idle`."""
        state = self.session.state
        works = state.working or self._held or self.queued or state.has_background_agents
        self.events.state("idle" if is_over or not works else "requires_action" if self.needs_action else "running")

    @property
    def needs_action(self) -> bool:
        """Whether a question or a permission request waits for the caller."""
        return False

    # A person who steps in

    @property
    def waits_for_person(self) -> bool:
        return bool(self.host and self.host.person.holds_run)

    def _share_of(self, turn: Turn) -> _Share:
        is_persons = bool(self.host and self.host.person.began(turn))
        if self._held and (is_persons or (turn.ticket is None and self.waits_for_person)):
            return _Share.FOLDED
        return _Share.NONE if is_persons and self.call.live else _Share.ALL

    def _on_persons_event(self, event: Event) -> None:
        is_folded, shown = self._share is _Share.FOLDED, event
        if isinstance(event, TurnEnded):
            shown = TurnEnded(dataclasses.replace(event.turn, command=None))  # whose output is for the person
        is_of_an_agent = isinstance(event, Message) and event.background
        is_of_the_session = is_of_an_agent or isinstance(event, Notice | Stored | LimitsChanged)
        if self.spawn.call.prints_events and (is_of_the_session or (is_folded and not isinstance(event, TurnStarted))):
            self.events.print(shown)
        if isinstance(event, TurnEnded):
            self._share = _Share.ALL
            if is_folded:
                self._held[-1] = folded(self._held[-1], event.turn)
                self.release_due_results()
            self.tell_state()

    @property
    def holds_result(self) -> bool:
        return bool(self._held)

    def on_intervention(self, action: Action, text: str | None) -> None:
        notice = self.printer.interventions.add(action, text)
        if self.spawn.call.prints_events:
            self.events.print(notice)

    def on_hand_back(self) -> None:
        self.release_due_results()
        self.session.recheck()
