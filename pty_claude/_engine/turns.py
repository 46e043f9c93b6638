"""Decide what happened, from sources that can lag, disagree or be missing. Pure: observations in, events out."""

from __future__ import annotations

from pty_claude._claude import transcript
from pty_claude._claude.prompt import Prompt
from pty_claude._codec import Json
from pty_claude._events import Event, Facts, Message, ModelAsked, Stop, Turn, TurnEnded, TurnStarted

# The transcript is written every 100 ms. How long it must stay still, with Claude Code idle, to be believed:
SETTLED_S = 0.25  # after a record that a turn usually ends with
QUIET_S = 2.0  # after any other
REPLY_LAG_S = 10.0  # where the model has the next word: painting a long reply holds up its record
GUESSED_QUIET_S = 20.0  # for either, where only the screen tells: on busy cores its spinner can be seconds late


class Turns:
    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.turn: Turn | None = None
        self.last: Turn | None = None
        self.expected: Prompt | None = None  # given to Claude Code and not yet in the transcript
        self.bounced: Prompt | None = None  # taken for a command that does not exist
        self.stop: Stop | None = None
        self.structured: object = None
        self.cost: Json = {}
        self.activity = "starting"  # then busy, waiting, shell (idle with a background command) or idle
        self.background: dict[str, bool] = {}  # by task id: whether it is an agent
        self.our_denials: set[str] = set()
        self.unrun_calls: set[str] = set()  # stopped by the budget; print mode ends before it answers them
        self.joins_text_blocks = True
        self.activity_is_a_guess = False
        self.awaits_reports = False  # the hooks module reports each turn's end, with its cost
        self._reports = 0
        self._began = self._changed_at = 0.0
        self._ending: str | None = None  # "certain", "if idle" or "if settled"
        self._reply_is_due = False
        self._last_message: str | None = None
        self._seen: set[str] = set()  # ids of records, and of calls that have a result
        self._calls: dict[str, Json] = {}
        self._announced: list[Json] = []  # calls that a hook has told of, recorded or not
        self._parents: dict[str, str] = {}  # a subagent's id to the call that started it
        self._nested: list[tuple[Json, Json]] = []

    @property
    def idle(self) -> bool:
        return self.activity in ("idle", "shell")

    @property
    def running(self) -> bool:
        return bool(self.turn or self.expected or self.bounced)

    def at_rest(self, now: float) -> bool:
        """No turn runs and none will follow. Claude Code is idle for a moment before a finished task's turn."""
        task_was_lost = not self.activity_is_a_guess and now - self._changed_at > QUIET_S
        return not self.running and self.activity == "idle" and (not self.background or task_was_lost)

    def expect(self, prompt: Prompt, now: float) -> None:
        self.expected, self._began, self._changed_at = prompt, now, now

    def observe(self, activity: str, now: float) -> None:
        if activity != self.activity:
            self.activity, self._changed_at = activity, now

    def stir(self, now: float) -> None:
        """The time until now does not count as stillness."""
        self._changed_at = now

    def reported(self) -> None:
        self._reports += 1

    @property
    def is_reported(self) -> bool:
        return bool(self._reports)

    def still_for(self, now: float) -> float:
        return now - self._changed_at

    def settle(self, now: float) -> list[Event]:
        """End the turn if all that was observed says that it is over."""
        turn, still = self.turn, self.still_for(now)
        if not turn:
            return []
        reported = self._reports or not (self.awaits_reports and turn.requested)
        ending = self._ending or ("if settled" if self.stop and not turn.open_calls else None)
        if_idle = ending == "if idle" or (ending == "if settled" and still > SETTLED_S)
        over = reported and (ending == "certain" or (self.idle and if_idle))
        lacks_reply = self._reply_is_due and not (ending or self.stop or self.activity_is_a_guess)
        patience = GUESSED_QUIET_S if self.activity_is_a_guess else REPLY_LAG_S if lacks_reply else QUIET_S
        if not (over or (self.idle and still > patience)):
            return []
        if lacks_reply:
            self.stop = Stop("failed", "Claude Code went idle without recording the model's reply")
        return self.end(now)

    def end(self, now: float) -> list[Event]:
        turn = self.turn
        if not turn:
            return []
        too_late = (
            self.stop
            and self.stop.kind == "interrupted"
            and self._ending == "certain"
            and turn.stop_reason == "end_turn"
        )
        turn.stop = turn.stop or (None if too_late else self.stop)
        turn.ended, turn.structured = now, self.structured
        self._reports -= bool(self._reports and turn.requested)
        self.last, self.turn, self.stop, self.structured, self._ending = turn, None, None, None, None
        if not self.background:
            self._calls = {key: call for key, call in self._calls.items() if key in self._parents.values()}
            self._nested.clear()
            self._announced.clear()
        return [TurnEnded(turn)]

    def record(self, record: Json, now: float) -> list[Event]:
        if "uuid" in record:
            if record["uuid"] in self._seen:
                return []
            self._seen.add(record["uuid"])
        self._changed_at = now
        transcript.learn(self.facts, record)
        kind = record["type"]
        if kind == "cost-state":
            self.cost = record
        elif kind == "attachment":
            self._attachment(record)
        elif kind in ("user", "system"):
            return self._row(record, transcript.kind_of(record), now)
        elif (
            kind == "api-request"
            and self.turn
            and record.get("querySource", "repl_main").startswith(("repl_main", "sdk"))
        ):
            return self._requested(self.turn)
        elif kind == "assistant" and self.turn:
            return self._requested(self.turn) + self._assistant(self.turn, record) + self._release_nested()
        return []

    def subagent_record(self, record: Json, meta: Json) -> list[Event]:
        self._nested.append((record, meta))
        return self._release_nested()

    def _release_nested(self) -> list[Event]:
        """A subagent can start before the reply that calls it is recorded, so its records wait for that call."""
        events: list[Event] = []
        held, self._nested = self._nested, []
        for record, meta in held:
            agent_id = record.get("agentId", "")
            parent = self._parents.get(agent_id) or meta.get("toolUseId") or self._call_with_prompt(record)
            if parent not in self._calls:
                self._nested.append((record, meta))
                continue
            self._parents[agent_id] = parent
            self._note_tools(record, self.turn or self.last, nested=True)
            background = agent_id in self.background or bool(self._calls[parent]["input"].get("run_in_background"))
            events.append(Message(record, parent, background))
        return events

    def _call_with_prompt(self, record: Json) -> str:
        """Older releases do not record which call started a subagent."""
        said = transcript.text_of(transcript.blocks(record))
        free = (call for call in self._calls.values() if call["id"] not in self._parents.values())
        starts = (
            call for call in free if call["name"] in transcript.AGENT_TOOLS and call["input"].get("prompt") == said
        )
        return next((call["id"] for call in starts), "")

    def _attachment(self, record: Json) -> None:
        kind = record.get("attachment", {}).get("type")
        if kind == "queued_command":
            self._forget_tasks(record)
        elif kind == "prompt_as_file" and self.turn:
            self.stop = Stop("too_long", "Prompt is too long")
        elif kind == "hook_stopped_continuation" and self.turn:
            self._ending = "if settled"

    def _forget_tasks(self, record: Json) -> None:
        for task in transcript.tasks_ended(record):
            self.background.pop(task, None)

    def _requested(self, turn: Turn) -> list[Event]:
        first, turn.requested = not turn.requested, True
        return [ModelAsked(turn)] if first else []

    def _row(self, record: Json, kind: str, now: float) -> list[Event]:
        events: list[Event] = []
        if kind == "unknown_command" and self.expected and self.expected.command:
            self.bounced, self.expected = self.expected, None
        if kind in ("prompt", "command", "notification") and self.turn and (self.turn.requested or self._ending):
            events += self.end(now)
        openers = (
            "prompt",
            "command",
            "notification",
            *(("blocked", "compact_boundary", "output") if self.expected else ()),
        )
        if not self.turn and kind in openers:
            events.append(self._open(record, kind, now))
        turn = self.turn
        if not turn:
            return events
        text = transcript.text_of(transcript.blocks(record))
        if kind == "turn_duration" and turn.requested:
            self._ending = "certain"
        elif kind == "turn_duration" and self._reply_is_due:  # an empty reply, where requests are not recorded
            self._ending = "if settled"
        elif kind == "notification":
            self._forget_tasks(record)
        elif kind == "tool_result" and (call_id := transcript.blocks(record)[0].get("tool_use_id")) in self.unrun_calls:
            turn.open_calls.pop(str(call_id), None)
        elif kind == "tool_result" or (kind == "meta" and turn.requested):
            turn.rounds += 1
            self._ending, self._reply_is_due = None, True
            self._note_tools(record, turn, nested=False)
            events.append(Message(record))
        elif kind == "interrupt":
            turn.stop = self.stop or Stop("interrupted", "The turn was interrupted")
            self._ending = "if idle"
            events.append(Message(record))
        elif kind == "blocked" and not turn.requested:
            turn.text, self._ending = text, "if idle"
            events.append(Message(record))
        elif kind in ("compact_boundary", "summary"):
            events.append(Message(record))
        elif turn.command and not turn.requested:
            self._command_row(turn, record, kind, text)
        return events

    def _command_row(self, turn: Turn, record: Json, kind: str, text: str) -> None:
        if kind == "output":
            output = transcript.command_output(record)
            # What /compact says on success is about the screen, and print mode says nothing.
            turn.text = turn.text or ("" if output.startswith(("Compacted", "(no content)")) else output)
            self._ending = "if settled"
        elif kind == "meta" and not text.startswith("<local-command"):
            if turn.command == "context":
                turn.text, self._ending = text, "if idle"
            else:  # the prompt that the command stands for
                self._reply_is_due = True

    def _open(self, record: Json, kind: str, now: float) -> TurnStarted:
        ours = self.expected if kind != "notification" else None
        if ours:
            self.expected, self.turn = None, Turn(self._began, ours.text, ours.ticket, ours.command)
        elif kind == "command":
            line = transcript.command_line(record)
            self.turn = Turn(now, line, command=line.partition(" ")[0].lstrip("/"))
        else:
            self.turn = Turn(now, transcript.text_of(transcript.blocks(record)), follows_task=kind == "notification")
        self._reply_is_due = not self.turn.command
        return TurnStarted(self.turn)

    def _assistant(self, turn: Turn, record: Json) -> list[Event]:
        message = record["message"]
        text = transcript.text_of(transcript.blocks(record))
        same_message = message["id"] == self._last_message
        turn.text = (turn.text if same_message and (self.joins_text_blocks or not text) else "") + text
        self._last_message = message["id"]
        turn.stop_reason = message.get("stop_reason")
        turn.api_error = record if record.get("isApiErrorMessage") else None
        if message.get("model") != "<synthetic>":
            usage = message.get("usage") or {}
            if self.activity_is_a_guess and not turn.stop_reason:
                # Such a release can record a reply before its end, with the opening count, and never amends it.
                usage = {**usage, "output_tokens": None}
            turn.usage[message["id"]] = usage
        self._note_tools(record, turn, nested=False)
        self._reply_is_due = not transcript.is_answer(record)
        answered = self.activity_is_a_guess and not self._reply_is_due  # such a release writes no turn_duration
        self._ending = "if idle" if turn.api_error else "if settled" if answered else None
        return [Message(record)]

    def _note_tools(self, record: Json, turn: Turn | None, nested: bool) -> None:
        for block in transcript.blocks(record):
            if block["type"] == "tool_use":
                self._calls[block["id"]] = block
                if turn and not nested:
                    turn.open_calls[block["id"]] = block
                    turn.used_tools = True
            elif block["type"] == "tool_result" and turn:
                call = self._calls.get(block["tool_use_id"])
                turn.open_calls.pop(block["tool_use_id"], None)
                self._seen.add(block["tool_use_id"])
                if call and transcript.is_denial(record, block, self.our_denials):
                    turn.denials.append(transcript.denial(call, record.get("cwd", "")))
                if not nested and (task := transcript.task_started(record)):
                    self.background[task] = "backgroundTaskId" not in transcript.outcome(record)
                elif not nested and transcript.outcome(record):
                    self._forget_tasks(record)

    def announce(self, call: Json) -> None:
        self._announced.append(call)

    def call_id(self, tool: str, tool_input: Json) -> str | None:
        """The newest open call of that tool with that input."""
        calls = (
            call for call in reversed([*self._calls.values(), *self._announced]) if not self.has_result(call["id"])
        )
        alike = (
            call
            for call in calls
            if (call["name"], transcript.checked_input(call, self.facts.cwd or "")) == (tool, tool_input)
        )
        return next((call["id"] for call in alike), None)

    def has_result(self, tool_use_id: str | None) -> bool:
        return tool_use_id in self._seen

    def knows_call(self, tool_use_id: str | None) -> bool:
        return tool_use_id in self._calls
