"""Answer our plugin: the hooks module where a release has them, and settings hooks."""

from __future__ import annotations

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from pty_claude._claude.launch import Launch
from pty_claude._claude.plugin import OUR_SERVER, SCHEMA_TOOL
from pty_claude._codec import Json, loads, utf8
from pty_claude._engine.limits import Limits
from pty_claude._engine.live_deltas import LiveDeltas
from pty_claude._engine.partner import Partner, deny
from pty_claude._engine.turns import Turns
from pty_claude._errors import ClaudeError
from pty_claude._events import Ask, Stop
from pty_claude._system.conditions import Conditions

if TYPE_CHECKING:
    from pty_claude._engine.structured import StructuredOutput

_RECORD_LAG_S = 1.0
_REST_OF_REPLY_S = 60.0
_ORDER_S = 60.0
_LONGEST_RESTORED = 600_000  # characters; the module can read an answer of 4 MiB


class Hooks:
    def __init__(self, launch: Launch, turns: Turns, partner: Partner, conditions: Conditions) -> None:
        self._call, self._turns, self._partner, self._conditions = launch.call, turns, partner, conditions
        self.limits = Limits(launch.call.max_turns, launch.call.budget)
        self.deltas = LiveDeltas()
        self.loaded = False  # the module
        self.greeted = False
        self.asking = 0  # permission requests that a hook is still deciding
        self.left_to_dialog: list[Ask] = []
        self.heard_at = 0.0
        self.model: str | None = None  # in place of the session's own
        self.mode_is_changing = False
        self._replies_in_flight = {True: 0, False: 0}  # on the main thread, and in subagents
        self._deciding: set[asyncio.Task[Any]] = set()
        self._orders: asyncio.Queue[Json] = asyncio.Queue()
        self._obeying: dict[int, asyncio.Future[Json]] = {}
        self._numbers = itertools.count()
        self._structured: StructuredOutput | None = None
        self._attempts = launch.config.env.get("MAX_STRUCTURED_OUTPUT_RETRIES", "")

    def load_schema(self) -> None:
        if self._call.schema is not None:
            from pty_claude._engine import structured  # jsonschema takes 80 ms to import

            self._structured = structured.StructuredOutput(
                self._call.schema, int(self._attempts) if self._attempts.isdigit() else 5
            )

    async def on_hook(self, channel: str, payload: Json) -> Json:
        name, _, argument = channel.partition(" ")
        if name == "callback":
            return await self._partner.call_hook(argument, payload)
        handler: Callable[[Json], Awaitable[Json | None]] = getattr(self, f"_on_{name}")
        answer = await handler(payload)
        self.heard_at = time.monotonic()
        return answer or {}

    async def on_server(self, server: str, message: Json) -> Json | None:
        if server != OUR_SERVER or not self._structured:
            return await self._partner.call_server(server, message)
        answer = self._structured.answer(message)
        self._turns.structured = self._structured.value
        return answer

    def new_turn(self) -> None:
        self.limits.new_turn()
        self.left_to_dialog.clear()
        if self._structured:
            self._structured.new_turn()

    async def order(self, name: str, patience: float | None = _ORDER_S, **details: Any) -> Any:
        """Have the module do something inside Claude Code."""
        if not self.loaded:
            raise ClaudeError("this needs hooks modules, which are switched off or missing in this Claude Code")
        number = next(self._numbers)
        obeyed = self._obeying[number] = asyncio.get_running_loop().create_future()
        self._orders.put_nowait({"id": number, "name": name, **details})
        if not await self._conditions.within(patience, obeyed.done):
            raise ClaudeError(f"Claude Code did not answer our {name} request in time")
        if "error" in obeyed.result():
            raise ClaudeError(obeyed.result()["error"])
        return obeyed.result().get("value")

    def learn(self, description: Json) -> None:
        facts = self._turns.facts
        facts.tools, facts.commands = set(description["tools"]), description["commands"]
        facts.servers.update(description["servers"])
        facts.model = facts.model or description["model"]

    def withdraw_questions(self) -> None:
        for task in self._deciding:
            task.cancel()

    def _halt(self, stop: Stop | None) -> Stop | None:
        if self._turns.running:
            self._turns.stop = self._turns.stop or stop
        return self._turns.stop or stop

    async def _on_loaded(self, _: Json) -> None:
        self.loaded = self._turns.awaits_reports = True

    async def _on_hello(self, hello: Json) -> None:
        self.greeted = True
        if self.loaded:
            self.learn(hello)
            self.limits.paid(hello["cost"])

    async def _on_order(self, _: Json) -> Json:
        return await self._orders.get()

    async def _on_obeyed(self, answer: Json) -> None:
        self._obeying.pop(answer["id"]).set_result(answer)

    async def _on_prompt(self, _: Json) -> Json:
        """Put back what the input box would have changed."""
        prompt = self._turns.expected
        restores = prompt and prompt.text.strip() and len(prompt.text) <= _LONGEST_RESTORED
        return {"text": utf8(prompt.text).decode()} if prompt and restores else {}

    async def _on_step(self, step: Json) -> Json:
        """A request is about to be paid for."""
        await self._conditions.within(None, lambda: not self.mode_is_changing)
        self.limits.paid(step["cost"])
        stop = self.limits.over_budget()
        if step["main"]:
            self.deltas.step(step["index"], self.model or step["model"])
            stop = self._halt(stop or (self._after_tools() if step["goesOn"] else None))
        elif stop:
            self._halt(stop)
        if stop:
            return {"stop": True}
        self._replies_in_flight[step["main"]] += 1
        return {"model": self.model if step["main"] else None}

    def _after_tools(self) -> Stop | None:
        return (self._structured and self._structured.stop) or self.limits.another_round()

    async def _on_batch(self, batch: Json) -> Json:
        """What `step` does, for releases without modules."""
        stop = None if batch.get("agent_id") else self._halt(self._after_tools())
        return {"continue": False} if stop else {}

    async def _on_chunks(self, batch: Json) -> None:
        self.deltas.feed(batch["chunks"])

    async def _on_stepped(self, step: Json) -> None:
        self._replies_in_flight[step["main"]] = max(0, self._replies_in_flight[step["main"]] - 1)
        self.limits.paid(step["cost"], step.get("usage"))
        self._halt(self.limits.over_budget())

    async def _on_check(self, check: Json) -> Json:
        """A tool is about to be judged. It can start before its reply has ended, and so before that has a price."""
        if self._call.budget:
            await self._conditions.within(None, lambda: not self._replies_in_flight[check["main"]])
        await self._conditions.within(None, lambda: not self.mode_is_changing)
        stop = self.limits.over_budget()
        if stop:
            self._turns.unrun_calls.add(check["id"])
        return {"stop": stop.message} if stop else {}

    async def _on_complete(self, report: Json) -> None:
        self.limits.paid(report["cost"])
        self._replies_in_flight[True] = 0
        self._turns.reported()
        if not self._turns.background:
            self.asking = 0  # a hook that was cut short could not say that it had ended

    async def _on_schema(self, _: Json) -> Json:
        return self._structured.on_stop_hook() if self._structured else {}

    async def _on_skill(self, use: Json) -> Json:
        name = use["tool_input"].get("skill", "").lstrip("/")
        if {name, name.rpartition(":")[2]} & set(self._call.skills or ()):
            return {}
        verdict = {
            "permissionDecision": "deny",
            "permissionDecisionReason": f"The skill {name} is not enabled for this session.",
        }
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **verdict}}

    async def _on_call(self, use: Json) -> None:
        """A permission request lacks its call's id, and the transcript can hold the call back until it is answered."""
        self._turns.announce({"id": use["tool_use_id"], "name": use["tool_name"], "input": use["tool_input"]})

    async def _on_asking(self, _: Json) -> None:
        self.asking += 1

    async def _on_asked(self, _: Json) -> None:
        self.asking = max(0, self.asking - 1)

    async def _on_permission(self, request: Json) -> Json:
        await self._on_asking(request)
        deciding = asyncio.create_task(self._decide(request))
        self._deciding.add(deciding)
        await asyncio.wait([deciding])
        self._deciding.discard(deciding)
        await self._on_asked(request)
        decision = deny("The turn was interrupted") if deciding.cancelled() else deciding.result()
        if decision is None:
            return {}
        if decision["behavior"] == "allow":
            # Without it, a question or a plan would still wait for the dialog.
            decision["updatedInput"] = decision.get("updatedInput") or request["tool_input"]
        else:
            self._turns.our_denials.add(decision["message"])
            if decision.get("interrupt"):
                self._halt(Stop("interrupted", decision["message"]))
        return (
            {"decision": decision}
            if self.loaded
            else {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}
        )

    async def _decide(self, request: Json) -> Json | None:
        tool, tool_input, turns = request["tool_name"], request["tool_input"], self._turns
        call_id = request.get("tool_use_id")
        if tool == SCHEMA_TOOL:  # it only hands over the answer, and print mode lets it through in every mode
            return {"behavior": "allow"}
        if self._call.prompt_tool or self._call.attended:  # whoever decides should have seen the call first
            if not request.get("agent_id"):  # a call is judged once it is written, but recorded when its reply ends
                await self._conditions.within(_REST_OF_REPLY_S, lambda: not self._replies_in_flight[True])
            await self._conditions.within(
                _RECORD_LAG_S, lambda: turns.knows_call(call_id or turns.call_id(tool, tool_input))
            )
        suggestions = request.get("permission_suggestions") or []
        call_id = call_id or turns.call_id(tool, tool_input)
        ask = Ask(tool, tool_input, call_id, request.get("reason"), suggestions, request.get("agent_id"))
        if self._call.prompt_tool not in (None, "stdio"):
            return await self._ask_prompt_tool(str(self._call.prompt_tool), ask)
        decision = await self._partner.decide(ask)
        if decision is None:
            self.left_to_dialog.append(ask)
        return decision

    async def _ask_prompt_tool(self, name: str, ask: Ask) -> Json:
        server, _, tool = name.removeprefix("mcp__").partition("__")
        arguments = {"tool_name": ask.tool, "input": ask.input, "tool_use_id": ask.tool_use_id}
        try:
            answer = await self.order("call", None, server=server, tool=tool, arguments=arguments)
            return decision_from(loads(answer["content"][0]["text"].encode()))
        except (ClaudeError, ValueError, LookupError) as error:
            problem = f"The --permission-prompt-tool {name} gave no usable answer: {error}"
            self._partner.warn(problem)
            return deny(problem)


def decision_from(answer: object) -> Json:
    """A caller's answer as a hook's decision. Anything but a well-formed allow is a denial."""
    answer = answer if isinstance(answer, dict) else {}
    if answer.get("behavior") == "allow" and isinstance(answer.get("updatedInput") or {}, dict):
        return {key: answer[key] for key in ("behavior", "updatedInput", "updatedPermissions") if answer.get(key)}
    return {
        **deny(str(answer.get("message") or "Permission denied")),
        **({"interrupt": True} if answer.get("interrupt") else {}),
    }
