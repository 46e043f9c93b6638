"""Carry out clients' requests to a run. Each is answered once it is delivered: the client waits for the rest itself."""

import contextlib
from collections.abc import Callable
from typing import cast

from pty_claude._claude.cli.prompt import Image, Prompt
from pty_claude._codec import Json
from pty_claude._dialog import Role
from pty_claude._engine.session import Session, commands
from pty_claude._engine.spawn import Spawn
from pty_claude._errors import ConflictError, PtyClaudeError, UsageError
from pty_claude._sessions.host import own_commands, viewers
from pty_claude._sessions.host.hosting import Client
from pty_claude._sessions.host.questions import Questions
from pty_claude._sessions.host.run_person import Person
from pty_claude._sessions.store import replies
from pty_claude._sessions.store.line import PROTOCOL
from pty_claude._sessions.store.prompt_queue import MOST_PROMPTS
from pty_claude._sessions.store.protocol import ControlReply, PromptRequest, Request, SelectRequest, ViewerMessage


class RunRequests:
    """The part of a run's host that is loaded with its first client."""

    def __init__(self, session: Session, spawn: Spawn, person: Person, questions: Questions) -> None:
        self._session, self._spawn, self._person, self._questions = session, spawn, person, questions
        self._is_selecting = False

    async def serve(self, client: Client, publish: Callable[[], None], close: Callable[[], None]) -> None:
        if not (request := await client.request()):
            return
        if request.get("do") == "attach":
            await self._serve_viewer(client, request)
        else:
            await client.answer(self._carry_out(client, request, publish, close))

    async def _admit(self, client: Client, request: Json, acts: bool) -> None:
        if request.get("protocol") != PROTOCOL:
            raise UsageError("another release of pty-claude has started this run, and only that release can reach it")
        if acts:
            await own_commands.refuse(client, request)

    async def _serve_viewer(self, client: Client, request: Json) -> None:
        takes = bool(request.get("take"))
        with contextlib.ExitStack() as keyboard:
            try:
                await self._admit(client, request, acts=takes)
                if takes:
                    keyboard.enter_context(self._person.at_keyboard(client.hang_up))
            except PtyClaudeError as error:
                client.send_error(error)
                return
            await viewers.serve(self._session, cast(ViewerMessage, request), client, takes, self._person.note_key)

    async def _carry_out(
        self, client: Client, given: Json, publish: Callable[[], None], close: Callable[[], None]
    ) -> ControlReply:
        request, session = cast(Request, given), self._session
        await self._admit(client, given, acts=request["do"] != "report")
        if request["do"] == "report":
            return {"report": session.report(with_conversation=True)}
        if not self._person.can_step_in:
            raise ConflictError("the run has just ended")
        reply: ControlReply = {}
        with self._person.acting():
            if request["do"] == "prompt":
                reply = {"promptId": self._steer(request)}
            elif request["do"] == "select":
                await self._select(request)
            elif request["do"] == "interrupt":
                reply = {"interrupted": await self._interrupt()}
            elif request["do"] == "close":
                self._person.tell("close", None)
                close()
                reply = {"closed": True}
            else:
                raise UsageError(f"a run takes no request to {request['do']}")
            publish()  # which the client goes on to read
        return reply

    def _steer(self, request: PromptRequest) -> str:
        if self._session.state.dialog and not (request["queue"] or self._is_selecting):
            raise replies.pending_input_error(self._questions.pending)
        if self._person.unsent >= MOST_PROMPTS:
            raise ConflictError(f"the run's queue is full: it holds at most {MOST_PROMPTS} prompts")
        return self._person.steer(Prompt(request["text"], list(map(Image.decode, request["images"])))).id

    async def _select(self, request: SelectRequest) -> None:
        if self._is_selecting or not (dialog := self._session.state.dialog):
            raise ConflictError(replies.NOTHING_TO_SELECT)
        option = self._questions.option_for(request, dialog, self._questions.answered_at_last_prompt)
        choice = commands.Choose(option, request["text"], request.get("textIsOptional", False))
        if option.role is Role.DENY and not choice.text:  # a plain No would end the turn, and no denial does in a run
            choice = commands.Choose(option, replies.DECLINED, True)
        self._is_selecting = True
        try:
            await self._session.request(choice)
        finally:
            self._is_selecting = False
        self._person.tell("answer", option.label)

    async def _interrupt(self) -> bool:
        """A call with one prompt has no later turn for its agents' work, so they are stopped too."""
        state, is_single = self._session.state, not self._spawn.call.live
        if not (state.working or (is_single and state.has_background_agents)):
            return False
        self._person.tell("interrupt", None)
        await self._session.request(commands.Interrupt(stops_agents=is_single))
        return True
