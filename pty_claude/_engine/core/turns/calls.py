"""Tool calls: which are open, which were denied, and which started a subagent."""

from dataclasses import replace

from pty_claude._claude.records import rows, tools
from pty_claude._claude.records.subagents import Subagent
from pty_claude._codec import Json
from pty_claude._values import PermissionRequest, ToolCall, ToolResult


class ToolCalls:
    """What the transcript and the gate have said about the calls of a session."""

    def __init__(self) -> None:
        self._recorded: dict[str, ToolCall] = {}
        self._announced: list[ToolCall] = []
        self._judged: dict[str, Json] = {}  # by call: its input, after the hooks that may have rewritten it
        self._open: set[str] = set()  # on the main thread, in this turn
        self._answered: set[str] = set()
        self._withheld: set[str] = set()
        self._excused: set[str] = set()
        self._our_denials: set[str] = set()  # their messages
        self._starters: dict[str, str] = {}  # by a subagent's id: that of the call that started it

    @property
    def are_all_answered(self) -> bool:
        """Whether the transcript has a result for each call that it or a hook has told of."""
        return not self._open and all(call.id in self._answered for call in self._announced)

    @property
    def any_open(self) -> bool:
        return bool(self._open)

    def is_recorded(self, call_id: str | None) -> bool:
        return call_id in self._recorded

    def is_answered(self, call_id: str | None) -> bool:
        return call_id in self._answered

    def answered_by(self, row: rows.ToolResults) -> ToolCall | None:
        return next((self._recorded.get(result.call_id) for result in _results(row)), None)

    def id_for(self, request: PermissionRequest, cwd: str) -> str | None:
        """Its own, or else that of the newest unanswered call of that tool with that input."""
        if request.call_id:
            return request.call_id
        for call in reversed([*self._recorded.values(), *self._announced]):
            alike = call.name == request.tool and tools.as_checked(call, cwd).input == request.input
            if alike and call.id not in self._answered:
                return call.id
        return None

    def last_given(self, inputs: list[object]) -> object:
        """The one whose call the model made last. Calls of one reply run side by side, and end in any order."""
        if len(inputs) < 2:
            return inputs[0] if inputs else None
        return next((call.input for call in reversed(self._recorded.values()) if call.input in inputs), inputs[-1])

    def announce(self, call: ToolCall) -> None:
        """A hook has told of it. The transcript may hold it back until it is answered."""
        self._announced.append(call)

    def note_judged(self, call_id: str, given: Json) -> None:
        self._judged[call_id] = given

    def note_asked(self, request: PermissionRequest) -> None:
        """A request that fits no call is about one that a hook has rewritten. That is known if only one can be it."""
        waiting = {call.id for call in self._announced if call.name == request.tool} - self._answered
        if not request.call_id and len(waiting) == 1:
            self.note_judged(waiting.pop(), request.input)

    def withhold(self, call_id: str) -> None:
        """The budget or a `defer` has stopped it. Print mode ends before it answers such a call."""
        self._withheld.add(call_id)

    def excuse(self, call_id: str) -> None:
        """We have refused it for a reason that print mode does not list as a denial."""
        self._excused.add(call_id)

    def note_our_denial(self, message: str) -> None:
        self._our_denials.add(message)

    def close_withheld(self, row: rows.ToolResults) -> bool:
        """Close the calls that we withheld, if these are their results. Whether they are."""
        withheld = self._withheld.intersection(result.call_id for result in _results(row))
        self._open -= withheld
        return bool(withheld)

    def note(self, row: rows.Row, main: bool) -> tuple[ToolCall, ...]:
        """Take in a row's calls and results. Gives the calls that it shows were denied."""
        for made in (block for block in row.message.blocks if isinstance(block, ToolCall)):
            self._recorded[made.id] = made
            if main:
                self._open.add(made.id)
        if not isinstance(row, rows.ToolResults):
            return ()
        denied = []
        for result in _results(row):
            self._open.discard(result.call_id)
            self._answered.add(result.call_id)
            ours = not row.marks_denials and result.is_error and result.text in self._our_denials
            is_denial = (ours or result.call_id in row.denied) and result.call_id not in self._excused
            judged = self._judged.pop(result.call_id, None)
            if is_denial and (call := self._recorded.get(result.call_id)):
                denied.append(tools.as_checked(call if judged is None else replace(call, input=judged), row.cwd))
        return tuple(denied)

    def assign_starter(self, subagent: Subagent, row: rows.Row, command: str | None) -> ToolCall | None:
        """Find the call that started the subagent, once that is recorded. Where none is named, its task must match.

        A forked skill names none. `command` is the slash command that is running in the model's place, if any.
        """
        if named := self._starters.get(subagent.id) or subagent.call_id:
            call = self._recorded.get(named)
        else:
            free = [call for call in self._recorded.values() if call.id not in self._starters.values()]
            skills = (call for call in free if tools.is_skill(call) and call.id in self._open)
            call = next((each for each in free if tools.starts_agent(each, row.text)), None) or next(skills, None)
        if not (call or subagent.call_id) and command:
            call = self._recorded.setdefault(tools.fork_of(command).id, tools.fork_of(command))
        if call:
            self._starters[subagent.id] = call.id
        return call

    def end_turn(self, work_goes_on: bool) -> None:
        """`work_goes_on` says that background tasks may still refer to the turn's calls."""
        self._open.clear()
        if not work_goes_on:
            starters = set(self._starters.values())
            self._recorded = {key: call for key, call in self._recorded.items() if key in starters}
            self._announced.clear()


def _results(row: rows.ToolResults) -> list[ToolResult]:
    return [block for block in row.message.blocks if isinstance(block, ToolResult)]
