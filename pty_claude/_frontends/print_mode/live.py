"""--input-format stream-json: many turns on one Claude Code, and the control protocol of the Agent SDKs."""

import asyncio
import contextlib
import itertools
import threading
from collections.abc import Awaitable, Callable, Iterator

from pty_claude._claude import hook_events, surface
from pty_claude._claude.cli.prompt import Image, Prompt
from pty_claude._claude.files import as_object
from pty_claude._claude.hooks import hook_answers
from pty_claude._claude.hooks.hook_calls import CallersHook
from pty_claude._codec import Json, dumps
from pty_claude._engine.session import Frontend, commands
from pty_claude._engine.spawn import Spawn
from pty_claude._errors import PtyClaudeError, UsageError
from pty_claude._frontends.print_mode.caller import Caller, CallerGoneError
from pty_claude._frontends.print_mode.requests import Requests
from pty_claude._frontends.print_mode.run import Run
from pty_claude._frontends.print_mode.servers import Servers
from pty_claude._system.clock import awake
from pty_claude._system.files.lines import write_all
from pty_claude._values import Decision, Deny, PermissionRequest, Turn
from pty_claude._wire import control_output, fields, messages

_ORDERED = surface.names("requests", "ordered")


def _response(frame: Json, **said: object) -> Json:
    return {"type": "control_response", "response": {"request_id": frame.get("request_id"), **said}}


def _uuids(prompts: list[Prompt]) -> list[str]:
    return [name for prompt in prompts for name in messages.uuids_of(prompt.ticket)]


def refuse_before_launch(frame: Json, error: Exception) -> None:
    write_all(1, dumps(_response(frame, subtype="error", error=str(error))) + b"\n")


class LiveRun(Run):
    """A run that takes prompts and control requests from stdin until that ends."""

    def __init__(self, spawn: Spawn, frames: Iterator[Json], images: list[Image]) -> None:
        """The first frame must be there without a wait when the work begins."""
        super().__init__(spawn)
        self._frames, self._images = frames, images
        self._caller = Caller(self.printer.event)
        self._servers = Servers(self._caller, lambda: self.session.request(commands.TakeUpTools()))
        self._requests: Requests | None = None
        self._bad_input: Exception | None = None
        self._is_dismissed = False  # by `end_session`, which waits for no background work
        self._actions = 0  # how many of our requests wait for a person
        self._answering: set[asyncio.Task[None]] = set()
        # Prompts in the order given, and between them the requests that a later prompt must not overtake.
        self._unsent: list[Prompt | Json] = []

    async def work(self) -> None:
        self._requests = Requests(self.spawn, self.session, lambda: self._caller.owes_answers)
        self._opening = next(self._frames)
        self._on_frame(self._opening)
        threading.Thread(target=self._read, args=(asyncio.get_running_loop(),), daemon=True).start()
        await self.session.until(lambda: self._bad_input or self.printer.lost or self._is_done)
        if self._bad_input:
            raise self._bad_input

    @property
    def _is_done(self) -> bool:
        return self._caller.has_ended and not self._answering and (self._is_dismissed or self.finished)

    def _read(self, loop: asyncio.AbstractEventLoop) -> None:
        """Pass each frame to the event loop. This runs in a thread, because the loop cannot wait on a regular file."""
        error = None
        try:
            for frame in self._frames:
                loop.call_soon_threadsafe(self._on_frame, frame)
        except UsageError as caught:
            error = caught
        loop.call_soon_threadsafe(self._on_end, error)

    def _on_end(self, error: Exception | None) -> None:
        self._bad_input, self.input_ended_at = error, awake()
        self._caller.on_end()
        self.session.recheck()

    def _on_frame(self, frame: Json) -> None:
        match frame:
            case {"type": "user"} if not self._is_dismissed:
                frame["prompt"].images += self._images
                self._images = []
                runs = self.session.state.turn or self.session.state.prompt_is_unrecorded
                if frame.get("priority") == "now" and runs and not frame["prompt"].refusal:
                    self._start_answering({"request": {"subtype": "interrupt"}}, self._make_way, holds_prompts=True)
                self._unsent.append(frame["prompt"])
                self._send_prompts()
            case {"type": "control_request", "request": {"subtype": "mcp_message"} as request}:
                # At once, since the start or a resume may be waiting for that server.
                self.printer.event(_response(frame, subtype="success"))
                self._servers.from_server(str(request.get("server_name")), as_object(request.get("message")))
                if self._servers.tools_are_changing:
                    self._start_answering(frame, lambda _: self._servers.tools_are_current(), holds_prompts=True)
            case {"type": "control_request"}:
                subtype = str(frame["request"].get("subtype"))
                self._start_answering(frame, self._answer, holds_prompts=subtype in _ORDERED)
            case {"type": "control_response", "response": dict(response)}:
                self._caller.on_response(response)

    def _start_answering(self, frame: Json, answer: Callable[[Json], Awaitable[None]], holds_prompts: bool) -> None:
        async def answer_then_go_on() -> None:
            try:
                await answer(frame)
            finally:
                self._unsent = [each for each in self._unsent if each is not frame]
                self._send_prompts()
                self.release_due_results()
                self.tell_state()
                self._answering.discard(task)
                self.session.recheck()

        if holds_prompts:
            self._unsent.append(frame)
        self._answering.add(task := asyncio.create_task(answer_then_go_on()))

    def _send_prompts(self) -> None:
        while self._unsent and isinstance(prompt := self._unsent[0], Prompt):
            del self._unsent[0]
            self.session.submit(prompt)

    def _prompts_before(self, frame: Json) -> list[Prompt]:
        earlier = itertools.takewhile(lambda each: each is not frame, self._unsent)
        return [each for each in earlier if isinstance(each, Prompt)]

    @property
    def _waiting(self) -> list[Prompt]:
        return [*self.session.state.waiting, *(each for each in self._unsent if isinstance(each, Prompt))]

    def _withdraw(self, fits: Callable[[Prompt], bool]) -> list[Prompt]:
        unsent = [each for each in self._unsent if isinstance(each, Prompt) and fits(each)]
        self._unsent = [each for each in self._unsent if each not in unsent]
        return [*self.session.withdraw(fits), *unsent]

    @property
    def queued(self) -> int:
        return sum(bool(messages.sent_with(each.ticket)) for each in self._waiting)  # not a person's

    @property
    def needs_action(self) -> bool:
        return bool(self._actions)

    @property
    def awaits_caller(self) -> bool:
        return self._caller.owes_answers or self.session.state.at_rest

    def may_be_last(self, turn: Turn) -> bool:
        return self._caller.has_ended and not (self._waiting or self._unsent) and super().may_be_last(turn)

    @property
    def owes_an_answer(self) -> bool:
        return any(isinstance(each, dict) and each["request"]["subtype"] == "interrupt" for each in self._unsent)

    def next_prompt(self, waiting: list[Prompt]) -> Prompt:
        """Like print mode, make one turn of the messages that waited together. A command has a turn to itself."""
        taken = [waiting.pop(0)]
        # Print mode starts on the very first message before it has read a second.
        is_first = not (self.session.state.last_turn or self.session.state.turn)
        while waiting and not is_first and messages.go_together(taken[0], waiting[0]):
            taken.append(waiting.pop(0))
        return taken[0] if len(taken) == 1 else messages.merged(taken)

    # The caller's requests

    async def _answer(self, frame: Json) -> None:
        try:
            await self.session.until(lambda: self.session.state.ready)
            self.printer.event(_response(frame, subtype="success", response=await self._serve(frame)))
            if self._requests and frame["request"] is self._requests.last_mode_request:
                self.events.mode(frame["request"]["mode"])
        except Exception as error:  # whatever it is, the caller waits for an answer and the conversation goes on
            self.printer.event(_response(frame, subtype="error", error=str(error)))

    async def _make_way(self, _: Json) -> None:
        with contextlib.suppress(PtyClaudeError):
            await self.session.request(commands.MakeWay())

    async def _interrupt(self, frame: Json) -> Json:
        session = self.session
        # A prompt may wait behind a change, which itself waits for the end of the turn.
        await session.until(lambda: session.state.turn or not self._prompts_before(frame))
        earlier = [*session.state.waiting, *self._prompts_before(frame)]
        withdrawn = self._withdraw(earlier.__contains__) if frame["request"].get("cancel_queued") else None
        await session.request(commands.Interrupt(stops_agents=not self.call.interrupt_spares_agents))
        stopped = messages.uuids_of(self.events.answered) if session.state.last_turn and not session.state.turn else []
        spared = [name for name in _uuids(earlier) if name not in stopped] if withdrawn is None else []
        return {"still_queued": spared, **({} if withdrawn is None else {"cancelled": _uuids(withdrawn)})}

    async def _serve(self, frame: Json) -> Json:
        request = frame["request"]
        if refusal := fields.Fields(str(request.get("subtype"))).refusal(request):
            if request["subtype"] == "interrupt" and not request.get("send_now"):  # which asks for no stop
                await self._interrupt(frame)
                refusal += ". The turn was stopped all the same"
            raise UsageError(refusal)
        match request:
            case {"subtype": "initialize"} if frame is not self._opening:
                if request != self._opening.get("request"):
                    raise UsageError("initialize must be the first line, because it decides how Claude Code is started")
                await self.session.request(commands.Describe(asks_again=True))
            case {"subtype": "interrupt"}:
                return await self._interrupt(frame)
            case {"subtype": "end_session"}:
                self._is_dismissed = True
                self._withdraw(lambda _: True)
                await self.session.request(commands.Interrupt(stops_agents=True))
                self._on_end(self._bad_input)
                return {}
            case {"subtype": "cancel_async_message", "message_uuid": str(name)}:
                withdrawn = self._withdraw(lambda prompt: name in _uuids([prompt]))
                return {"cancelled": bool(withdrawn), "message_uuid": name}
        assert self._requests
        return await self._requests.serve(request)

    # Our requests

    async def _ask_a_person(self, **request: object) -> Json:
        self._actions += 1
        self.tell_state()
        try:
            return await self._caller.ask(**request)
        finally:
            self._actions -= 1
            self.tell_state()

    async def decide(self, request: PermissionRequest) -> Decision | None:
        if self._requests and self._requests.asks_nobody:
            return await Frontend.decide(self, request)
        if self.call.prompt_tool != "stdio":
            return await super().decide(request)
        try:
            return hook_answers.decision_from(await self._ask_a_person(**control_output.permission_request(request)))
        except CallerGoneError as error:
            return Deny(f"Tool permission request failed: {error}")

    async def get_input(self, request: Json) -> Json:
        try:
            return await self._ask_a_person(subtype="elicitation", **request)
        except CallerGoneError:
            return {}

    async def call_hook(self, hook: CallersHook) -> Json:
        about = {"callback_id": hook.callback_id, "input": hook.payload, "tool_use_id": hook.call and hook.call.id}
        try:
            return await self._caller.ask(subtype="hook_callback", **about)
        except CallerGoneError as error:
            if hook_events.has(hook.event, "needs-caller") and self._caller.has_ended:
                return hook_events.refusal(hook.event, f"A hook could not be asked: {error}")
            raise

    def on_server_connected(self, server: str, send: Callable[[Json], None]) -> None:
        self._servers.on_connected(server, send)

    async def call_server(self, server: str, message: Json) -> Json | None:
        return await self._servers.to_server(server, message)
