"""The methods of the Agent Client Protocol that an editor calls."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any, cast

import acp
from acp import RequestError, schema

from pty_claude._errors import ClaudeError, PtyClaudeError, SessionNotFoundError, UsageError
from pty_claude._frontends.acp import content, editor_flags
from pty_claude._frontends.acp.conversation import Conversation
from pty_claude._sessions.client import actions, catalog, reading
from pty_claude._sessions.store import registry
from pty_claude._sessions.store.protocol import ControlReply
from pty_claude._system.files.spelling import canonical
from pty_claude._system.threads import in_thread
from pty_claude._version import VERSION

_CODES = (  # the first that fits
    (SessionNotFoundError, RequestError.resource_not_found().code),
    (UsageError, RequestError.invalid_params().code),
    (Exception, RequestError.internal_error().code),
)
_TITLE_LENGTH = 80


async def serve(claude_args: list[str]) -> None:
    # The package answers "method not found" for the methods of its protocol class that are missing here.
    await acp.run_agent(cast(acp.Agent, Agent(claude_args)))


@contextlib.contextmanager
def _as_request_errors() -> Iterator[None]:
    """Turn our errors into the protocol's, with the cause in the message, which is what editors show."""
    try:
        yield
    except (PtyClaudeError, OSError) as error:
        raise RequestError(next(code for kind, code in _CODES if isinstance(error, kind)), str(error)) from None


def _folder(cwd: str) -> str:
    if not os.path.isabs(cwd):
        raise UsageError(f"cwd must be an absolute path, and {cwd!r} is not")
    return os.path.realpath(cwd)


def _listed(cwd: str | None) -> Iterator[schema.SessionInfo]:
    for status in catalog.statuses(cwd):
        if status["promptedAt"] or status["alive"]:  # an editor makes a session each time that its panel opens
            title = status["name"] or " ".join((status["firstPrompt"] or "").split())[:_TITLE_LENGTH] or None
            session_id, folder, updated_at = status["sessionId"], status["cwd"], status["updatedAt"]
            yield schema.SessionInfo(session_id=session_id, cwd=folder, title=title, updated_at=updated_at)


class Agent:
    """Answers one editor, and keeps a `Conversation` for each session that it has open."""

    def __init__(self, claude_args: list[str]) -> None:
        self._claude_args = claude_args
        self._open: dict[str, Conversation] = {}

    def on_connect(self, editor: acp.Client) -> None:
        self._editor = editor

    def _conversation(self, session_id: str) -> Conversation:
        if session_id not in self._open:
            raise SessionNotFoundError(f"session not found: {session_id} was neither made nor loaded by this client")
        return self._open[session_id]

    async def initialize(self, protocol_version: int, **_: Any) -> schema.InitializeResponse:
        capabilities = schema.AgentCapabilities(
            load_session=True,
            prompt_capabilities=schema.PromptCapabilities(image=True, embedded_context=True),
            mcp_capabilities=schema.McpCapabilities(http=True, sse=True),
            session_capabilities=schema.SessionCapabilities(
                list=schema.SessionListCapabilities(),
                close=schema.SessionCloseCapabilities(),
                additional_directories=schema.SessionAdditionalDirectoriesCapabilities(),
            ),
        )
        about = schema.Implementation(name="pty-claude", version=VERSION)
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION, agent_capabilities=capabilities, agent_info=about
        )

    async def _start(self, entry: registry.Entry, flags: list[str]) -> Conversation:
        if earlier := self._open.get(entry.id):
            earlier.check_no_prompt_is_open()
        await in_thread(editor_flags.replace, entry, flags)
        status = await in_thread(reading.state, entry)
        offers: ControlReply = {"models": [], "commands": []}
        if not (status["runsElsewhere"] and status["turnInProgress"]):  # or else the editor follows that turn first
            offers = await in_thread(actions.start, entry)
            status = await in_thread(reading.state, entry)
        conversation = Conversation(self._editor, entry, status, offers)
        await conversation.replay()
        if earlier := self._open.get(entry.id):
            earlier.stop_following()
        self._open[entry.id] = conversation
        return conversation

    async def new_session(
        self,
        cwd: str,
        mcp_servers: editor_flags.Servers = None,
        additional_directories: list[str] | None = None,
        **_: Any,
    ) -> schema.NewSessionResponse:
        with _as_request_errors():
            flags = editor_flags.build(mcp_servers, additional_directories)
            entry = catalog.register({"cwd": _folder(cwd), "claudeArgs": self._claude_args})
            settings = (await self._start(entry, flags)).settings
        return schema.NewSessionResponse(session_id=entry.id, modes=settings.modes, config_options=[*settings.options])

    async def load_session(
        self,
        cwd: str,
        session_id: str,
        mcp_servers: editor_flags.Servers = None,
        additional_directories: list[str] | None = None,
        **_: Any,
    ) -> schema.LoadSessionResponse:
        with _as_request_errors():
            flags = editor_flags.build(mcp_servers, additional_directories)
            entry = await in_thread(catalog.find, session_id)
            if canonical(folder := entry.recipe()["cwd"]) != canonical(_folder(cwd)):
                raise UsageError(f"session {session_id} works in {folder}, not in {cwd}")
            if entry.id != session_id:  # the editor would not know the updates for its own
                raise UsageError(f"an editor must give a session's whole id, which for {session_id} is {entry.id}")
            settings = (await self._start(entry, flags)).settings
        return schema.LoadSessionResponse(modes=settings.modes, config_options=[*settings.options])

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        with _as_request_errors():
            return schema.ListSessionsResponse(sessions=await in_thread(lambda: list(_listed(cwd and _folder(cwd)))))

    async def close_session(self, session_id: str, **_: Any) -> None:
        with _as_request_errors():
            conversation = self._conversation(session_id)
            del self._open[session_id]
            await conversation.close()

    async def prompt(self, session_id: str, prompt: list[content.Block], **_: Any) -> schema.PromptResponse:
        with _as_request_errors():
            end = await self._conversation(session_id).prompt(*content.unpack(prompt))
            reason = end["stopReason"]
            if end.get("needsLogin"):
                raise RequestError(RequestError.auth_required().code, f"{end['text']}. Log in with `claude` first")
            if reason in ("error", "max_budget"):
                raise ClaudeError(end["text"] if reason == "error" else "the session has spent its --max-budget-usd")
        return schema.PromptResponse(stop_reason="max_turn_requests" if reason == "max_turns" else reason)

    async def cancel(self, session_id: str, **_: Any) -> None:
        if session_id in self._open:  # a notification has no answer to put an error in
            self._open[session_id].cancel()

    async def set_session_mode(self, session_id: str, mode_id: str, **_: Any) -> None:
        await self.set_config_option("mode", session_id, mode_id)

    async def set_config_option(
        self, config_id: str, session_id: str, value: str | bool, **_: Any
    ) -> schema.SetSessionConfigOptionResponse:
        with _as_request_errors():
            conversation = self._conversation(session_id)
            await conversation.configure(config_id, value)
        return schema.SetSessionConfigOptionResponse(config_options=[*conversation.settings.options])
