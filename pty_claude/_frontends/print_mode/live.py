"""--input-format stream-json: many turns on one Claude Code, and the control protocol of the Agent SDKs."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import threading
import uuid
from collections.abc import Awaitable, Callable, Iterator

from pty_claude._claude import commands, fields, hook_answers, print_output
from pty_claude._claude.hook_calls import CallersHook
from pty_claude._claude.launch import Launch
from pty_claude._claude.prompt import Image, Prompt
from pty_claude._codec import Json, dumps
from pty_claude._errors import PtyClaudeError, UsageError
from pty_claude._frontends.print_mode.run import Run
from pty_claude._system.lines import write_all
from pty_claude._values import Decision, Deny, PermissionRequest, Turn


def _response(frame: Json, **said: object) -> Json:
    return {"type": "control_response", "response": {"request_id": frame.get("request_id"), **said}}


def _may_join(one: Prompt, other: Prompt) -> bool:
    return one.verbatim == other.verbatim and not any(each.command or each.refusal for each in (one, other))


def refuse_before_launch(frame: Json, error: Exception) -> None:
    write_all(1, dumps(_response(frame, subtype="error", error=str(error))) + b"\n")


class CallerGoneError(PtyClaudeError):
    """The caller closed stdin, or answered with an error."""


class LiveRun(Run):
    def __init__(self, launch: Launch, opening: Json, frames: Iterator[Json], images: list[Image]) -> None:
        super().__init__(launch)
        self._opening, self._frames, self._images = opening, frames, images
        self._ended = False  # stdin
        self._bad_input: Exception | None = None
        self._asked: dict[str, asyncio.Future[Json]] = {}
        self._answering: set[asyncio.Task[None]] = set()
        # Prompts in the order given, and between them the requests that a later prompt must not overtake.
        self._unsent: list[Prompt | Json] = []

    async def work(self) -> None:
        self._on_frame(self._opening)
        threading.Thread(target=self._read, args=(asyncio.get_running_loop(),), daemon=True).start()
        await self.session.until(lambda: self._bad_input or self.printer.lost or self._is_done)
        if self._bad_input:
            raise self._bad_input

    @property
    def _is_done(self) -> bool:
        return self._ended and not self._answering and self.finished

    def _read(self, loop: asyncio.AbstractEventLoop) -> None:
        """A thread, because the event loop cannot wait on a regular file."""
        error = None
        try:
            for frame in self._frames:
                loop.call_soon_threadsafe(self._on_frame, frame)
        except UsageError as caught:
            error = caught
        loop.call_soon_threadsafe(self._on_end, error)

    def _on_end(self, error: Exception | None) -> None:
        self._ended, self._bad_input = True, error
        for answer in self._asked.values():
            if not answer.done():
                answer.set_result({"error": "the caller closed its input"})
        self.session.recheck()

    def _on_frame(self, frame: Json) -> None:
        match frame:
            case {"type": "user"}:
                frame["prompt"].images += self._images
                self._images = []
                runs = self.session.turn or self.session.prompt_is_unrecorded
                if frame.get("priority") == "now" and runs and not frame["prompt"].refusal:
                    self._start_answering({"request": {"subtype": "interrupt"}}, self._cut_short)
                self._unsent.append(frame["prompt"])
                self._send_prompts()
            case {"type": "control_request"}:
                self._start_answering(frame, self._answer)
            case {"type": "control_response", "response": dict(response)}:
                answer = self._asked.get(str(response.get("request_id")))
                if answer and not answer.done():
                    answer.set_result(response)

    def _start_answering(self, frame: Json, answer: Callable[[Json], Awaitable[None]]) -> None:
        async def in_its_place() -> None:
            try:
                await answer(frame)
            finally:
                self._unsent = [each for each in self._unsent if each is not frame]
                self._send_prompts()
                self.release_due_results()
                self._answering.discard(task)
                self.session.recheck()

        if str(frame["request"].get("subtype")) in fields.REQUESTS:
            self._unsent.append(frame)
        self._answering.add(task := asyncio.create_task(in_its_place()))

    def _send_prompts(self) -> None:
        while self._unsent and isinstance(prompt := self._unsent[0], Prompt):
            del self._unsent[0]
            self.session.submit(prompt)

    def _prompts_before(self, frame: Json) -> list[Prompt]:
        earlier = itertools.takewhile(lambda each: each is not frame, self._unsent)
        return [each for each in earlier if isinstance(each, Prompt)]

    @property
    def awaits_caller(self) -> bool:
        return bool(self._asked) or self.session.at_rest

    def may_be_last(self, turn: Turn) -> bool:
        return self._ended and not self.session.waiting and super().may_be_last(turn)

    @property
    def owes_an_answer(self) -> bool:
        return any(isinstance(each, dict) and each["request"]["subtype"] == "interrupt" for each in self._unsent)

    def next_prompt(self, waiting: list[Prompt]) -> Prompt:
        """Like print mode, make one turn of the messages that waited together. A command has a turn to itself."""
        taken = [waiting.pop(0)]
        # Print mode starts on the very first message before it has read a second.
        while waiting and self.session.last_turn and _may_join(taken[0], waiting[0]):
            taken.append(waiting.pop(0))
        if len(taken) == 1:
            return taken[0]
        tickets = [ticket for prompt in taken if isinstance(prompt.ticket, list) for ticket in prompt.ticket]
        images = [image for prompt in taken for image in prompt.images]
        return Prompt("\n".join(prompt.text for prompt in taken), images, tickets, taken[0].verbatim)

    def announce(self, turn: Turn) -> None:
        super().announce(turn)
        if self.call.arguments.has("--replay-user-messages") and isinstance(turn.ticket, list):
            for sent in turn.ticket:
                self.printer.event(
                    print_output.envelope(self.facts, type="user", parent_tool_use_id=None, isReplay=True, **sent)
                )

    # The caller's requests

    async def _answer(self, frame: Json) -> None:
        try:
            await self.session.until(lambda: self.session.ready)
            self.printer.event(_response(frame, subtype="success", response=await self._serve(frame)))
        except Exception as error:  # whatever it is, the caller waits for an answer and the conversation goes on
            self.printer.event(_response(frame, subtype="error", error=str(error)))

    async def _cut_short(self, _: Json) -> None:
        with contextlib.suppress(PtyClaudeError):
            await self.session.interrupt()

    async def _interrupt(self, frame: Json) -> Json:
        session = self.session
        await session.until(lambda: not self._prompts_before(frame))
        withdrawn = session.withdraw_prompts() if frame["request"].get("cancel_queued") else None
        await session.interrupt(agents_too=not self.call.interrupt_spares_agents)
        if withdrawn is None:
            return {}
        tickets = (ticket for prompt in withdrawn if isinstance(prompt.ticket, list) for ticket in prompt.ticket)
        return {"cancelled": [ticket["uuid"] for ticket in tickets if ticket["uuid"]]}

    async def _serve(self, frame: Json) -> Json:
        session, request = self.session, frame["request"]
        if (known := fields.REQUESTS.get(str(request.get("subtype")))) and (refusal := known.refusal(request)):
            if request["subtype"] == "interrupt" and not request.get("send_now"):  # which asks for no stop
                await self._interrupt(frame)
                refusal += ". The turn was stopped all the same"
            raise UsageError(refusal)
        match request:
            case {"subtype": "initialize"} if frame is self._opening:
                usable = commands.usable(session.facts.commands or [])
                listed = [{"name": each.name, "description": each.description, "argumentHint": ""} for each in usable]
                return {
                    "commands": listed,
                    "agents": [],
                    "models": [],
                    "account": {},
                    "hooks_applied": True,
                    "hook_on_failure_supported": True,
                    "plugins_applied": True,
                    "settings_applied": True,
                    "mcp_servers_applied": True,
                    "claude_code_version": session.facts.version,
                }
            case {"subtype": "initialize"}:
                raise UsageError("initialize must be the first line, because it decides how Claude Code is started")
            case {"subtype": "interrupt"}:
                return await self._interrupt(frame)
            case {"subtype": "set_model"} if isinstance(request.get("model"), str | None):
                await session.set_model(request.get("model"))
                return {}
            case {"subtype": "set_permission_mode", "mode": str(mode)}:
                await session.set_mode(mode)
                return {"mode": mode}
            case {"subtype": "mcp_status"}:
                await session.refresh_facts()
                return {
                    "mcpServers": [
                        {**each, "tools": self._tools_of(each["name"])} for each in print_output.servers(session.facts)
                    ]
                }
            case {"subtype": "get_context_usage"}:
                return await session.context_usage()
        raise UsageError(f"Unsupported or malformed control request: {request.get('subtype')}")

    def _tools_of(self, server: str) -> list[Json]:
        prefix = print_output.tool_prefix(server)
        return [
            {"name": name.removeprefix(prefix)} for name in sorted(self.session.facts.tools) if name.startswith(prefix)
        ]

    # Our requests

    async def _ask(self, **request: object) -> Json:
        if self._ended:
            raise CallerGoneError("the caller closed its input")
        request_id = str(uuid.uuid4())
        answer = self._asked[request_id] = asyncio.get_running_loop().create_future()
        self.printer.event({"type": "control_request", "request_id": request_id, "request": request})
        try:
            response = await answer
        except asyncio.CancelledError:
            self.printer.event({"type": "control_cancel_request", "request_id": request_id})
            raise
        finally:
            del self._asked[request_id]
        if response.get("subtype") != "success" or not isinstance(response.get("response") or {}, dict):
            raise CallerGoneError(str(response.get("error")))
        return response.get("response") or {}

    async def decide(self, request: PermissionRequest) -> Decision | None:
        if self.call.prompt_tool != "stdio":
            return await super().decide(request)
        known = {"tool_use_id": request.call_id, "agent_id": request.agent_id, "decision_reason": request.reason}
        details = {
            "permission_suggestions": request.suggestions,
            **{key: value for key, value in known.items() if value},
        }
        try:
            answer = await self._ask(subtype="can_use_tool", tool_name=request.tool, input=request.input, **details)
        except CallerGoneError as error:
            return Deny(f"Tool permission request failed: {error}")
        return hook_answers.decision_from(answer)

    async def call_hook(self, hook: CallersHook) -> Json:
        about = {"callback_id": hook.callback_id, "input": hook.payload, "tool_use_id": hook.call and hook.call.id}
        try:
            return await self._ask(subtype="hook_callback", **about)
        except CallerGoneError as error:
            if hook.event == "PreToolUse" and self._ended:
                return hook_answers.refuse_call(f"A hook could not be asked: {error}")
            raise

    async def call_server(self, server: str, message: Json) -> Json | None:
        try:
            reply = (await self._ask(subtype="mcp_message", server_name=server, message=message)).get("mcp_response")
        except CallerGoneError as error:
            reply = {"jsonrpc": "2.0", "id": message.get("id"), "error": {"code": -32603, "message": str(error)}}
        return reply if "id" in message and "method" in message else None
