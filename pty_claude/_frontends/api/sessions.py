"""Lasting sessions as objects. They are the same sessions as those of the commands."""

from __future__ import annotations

import asyncio
import inspect
import os
import pathlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from typing import Self

from pty_claude._codec import Json
from pty_claude._errors import ClaudeError, UsageError
from pty_claude._frontends.api.values import (
    Event,
    Path,
    PendingInput,
    Reply,
    Status,
    event_from,
    reply_from,
    status_from,
)
from pty_claude._sessions import client, registry
from pty_claude._system.threads import in_thread


def list_sessions(cwd: Path | None = None, *, env: Mapping[str, str] | None = None) -> list[Status]:
    """Live and closed sessions, the newest first."""
    return list(
        map(status_from, registry.statuses(None if cwd is None else os.fspath(cwd), os.environ if env is None else env))
    )


def _checked(reply: Json) -> Reply:
    if reply["stopReason"] == "error":
        raise ClaudeError(reply["text"])
    return reply_from(reply)


def _permission_in(reply: Reply) -> PendingInput | None:
    return reply.pending_input if reply.pending_input and reply.pending_input.kind == "permission" else None


class Session:
    """A conversation that stays alive, also after this process has ended, until it is closed or has been idle.

    With `session_id` it continues that session. Otherwise a new one starts on first use. `on_permission` returns
    whether a tool call may run; without it, and for questions, a reply comes back with `pending_input`.
    """

    def __init__(
        self,
        session_id: str | None = None,
        *,
        cwd: Path | None = None,
        model: str | None = None,
        permission_mode: str | None = None,
        claude_args: Sequence[str] = (),
        auto_accept_startup_prompts: bool = False,
        idle_timeout: float | None = None,
        on_permission: Callable[[PendingInput], bool] | None = None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        if session_id is not None and (
            cwd or model or permission_mode or claude_args or auto_accept_startup_prompts or idle_timeout
        ):
            raise UsageError("only on_permission and env can go with session_id; the rest shape a new session")
        if isinstance(claude_args, str):
            raise UsageError("claude_args is a list of words, not one string")
        environment = os.environ if env is None else dict(env)
        self._on_permission = on_permission
        self._entry = (
            client.find(session_id, environment)
            if session_id is not None
            else client.register(
                cwd=None if cwd is None else os.fspath(cwd),
                model=model,
                permission_mode=permission_mode,
                claude_args=claude_args,
                auto_accept_startup_prompts=auto_accept_startup_prompts,
                idle_timeout=idle_timeout,
                env=environment,
            )
        )

    @property
    def id(self) -> str:
        return self._entry.id

    def _deliver(self, text: str, images: Sequence[Path], select: int | None, wait: bool) -> Reply:
        data = [pathlib.Path(image).read_bytes() for image in images]
        return _checked(client.prompt(self._entry, text, select=select, images=data, wait=wait))

    def _decide(self, request: PendingInput, allow: object) -> Reply:
        return _checked(client.decide(self._entry, allow is True, request.question))

    def _settled(self, reply: Reply) -> Reply:
        while self._on_permission and (request := _permission_in(reply)):
            reply = self._decide(request, self._on_permission(request))
        return reply

    def prompt(self, text: str, *, images: Sequence[Path] = ()) -> Reply:
        """Wait for the turn to end or to need input. An API error raises `ClaudeError`."""
        return self._settled(self._deliver(text, images, None, wait=True))

    def send(self, text: str, *, images: Sequence[Path] = ()) -> Reply:
        """Return once Claude Code has the prompt."""
        return self._deliver(text, images, None, wait=False)

    def select(self, number: int, text: str = "") -> Reply:
        """Answer the pending input, and wait for what follows."""
        return self._settled(self._deliver(text, (), number, wait=True))

    def watch(self, *, after: int = 0, follow: bool = True) -> Iterator[Event]:
        """Replay the events whose `seq` is above `after`, then follow. Without `follow`, only to the turn's end."""
        return map(event_from, self._entry.events(after, follow))

    def interrupt(self) -> bool:
        """Cancel the turn. False if none was running."""
        return bool(client.interrupt(self._entry)["interrupted"])

    def status(self) -> Status:
        return status_from(self._entry.status())

    def last(self) -> str | None:
        """The last complete answer."""
        last = self._entry.last()
        return last["text"] if last else None

    def close(self) -> None:
        """End Claude Code. The conversation is kept, and the next prompt resumes it."""
        client.close(self._entry)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncSession:
    """`Session` for asyncio. `on_permission` may be a coroutine function. Cancelling a call leaves its turn running."""

    def __init__(
        self,
        session_id: str | None = None,
        *,
        cwd: Path | None = None,
        model: str | None = None,
        permission_mode: str | None = None,
        claude_args: Sequence[str] = (),
        auto_accept_startup_prompts: bool = False,
        idle_timeout: float | None = None,
        on_permission: Callable[[PendingInput], bool | Awaitable[bool]] | None = None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        self._on_permission = on_permission
        self._session = Session(
            session_id,
            cwd=cwd,
            model=model,
            permission_mode=permission_mode,
            claude_args=claude_args,
            auto_accept_startup_prompts=auto_accept_startup_prompts,
            idle_timeout=idle_timeout,
            env=env,
        )

    @property
    def id(self) -> str:
        return self._session.id

    async def _settled(self, reply: Reply) -> Reply:
        while self._on_permission and (request := _permission_in(reply)):
            verdict = self._on_permission(request)
            allow = await verdict if inspect.isawaitable(verdict) else verdict
            reply = await in_thread(self._session._decide, request, allow)
        return reply

    async def prompt(self, text: str, *, images: Sequence[Path] = ()) -> Reply:
        return await self._settled(await in_thread(self._session.prompt, text, images=images))

    async def send(self, text: str, *, images: Sequence[Path] = ()) -> Reply:
        return await in_thread(self._session.send, text, images=images)

    async def select(self, number: int, text: str = "") -> Reply:
        return await self._settled(await in_thread(self._session.select, number, text))

    async def watch(self, *, after: int = 0, follow: bool = True) -> AsyncIterator[Event]:
        for event in self._session._entry.poll(after, follow):
            if event:
                yield event_from(event)
            await asyncio.sleep(0 if event else registry.POLL_S)

    async def interrupt(self) -> bool:
        return await in_thread(self._session.interrupt)

    async def status(self) -> Status:
        return self._session.status()

    async def last(self) -> str | None:
        return await in_thread(self._session.last)

    async def close(self) -> None:
        await in_thread(self._session.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
