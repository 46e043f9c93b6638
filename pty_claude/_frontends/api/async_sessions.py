"""Lasting sessions for asyncio."""

from __future__ import annotations

import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from typing import Any, Self

from pty_claude._codec import Json
from pty_claude._frontends.api.sessions import Session, latest_id
from pty_claude._frontends.api.values import Event, OnInput, Path, PendingInput, QueuedPrompt, Reply, Status
from pty_claude._sessions.client import reading, waiting
from pty_claude._sessions.client.connection import deadline_in
from pty_claude._system.threads import in_thread


class AsyncSession:
    """`Session` for asyncio. `on_permission` may be a coroutine function. Cancelling a call leaves its turn running."""

    def __init__(
        self,
        session_id: str | None = None,
        *,
        name: str | None = None,
        cwd: Path | None = None,
        model: str | None = None,
        permission_mode: str | None = None,
        claude_args: Sequence[str] = (),
        schema: Mapping[str, Any] | None = None,
        auto_accept_startup_prompts: bool = False,
        idle_timeout: float | None = None,
        on_permission: Callable[[PendingInput], bool | Awaitable[bool]] | None = None,
        on_input: OnInput = "wait",
        env: Mapping[str, str] | None = None,
    ) -> None:
        self._on_permission = on_permission
        self._session = Session(
            session_id,
            name=name,
            cwd=cwd,
            model=model,
            permission_mode=permission_mode,
            claude_args=claude_args,
            schema=schema,
            auto_accept_startup_prompts=auto_accept_startup_prompts,
            idle_timeout=idle_timeout,
            on_input=on_input,
            env=env,
        )
        self._session._asks_caller = bool(on_permission)

    @classmethod
    def latest(
        cls,
        cwd: Path = ".",
        *,
        on_permission: Callable[[PendingInput], bool | Awaitable[bool]] | None = None,
        on_input: OnInput = "wait",
        env: Mapping[str, str] | None = None,
    ) -> Self:
        return cls(latest_id(cwd, env), on_permission=on_permission, on_input=on_input, env=env)

    @property
    def id(self) -> str:
        return self._session.id

    async def _settled(self, reply: Json, deadline: float, to_the_end: bool = False) -> Reply:
        while True:
            allow = None
            if self._on_permission and (request := self._session._for_the_callback(reply)):
                verdict = self._on_permission(request)
                allow = (await verdict if inspect.isawaitable(verdict) else verdict) is True
            if not (after := await in_thread(self._session._answer, reply, allow, deadline, to_the_end)):
                return self._session._checked(reply)
            reply = await self._wait(deadline) if to_the_end else after

    async def _wait(self, deadline: float) -> Json:
        with self._session._errors_detailed():
            return (await waiting.Wait([self._session._entry], deadline=deadline).run_async())[0]

    async def prompt(
        self,
        text: str,
        *,
        images: Sequence[Path] = (),
        model: str | None = None,
        permission_mode: str | None = None,
        timeout: float | None = None,
    ) -> Reply:
        deadline = deadline_in(timeout)
        reply = await in_thread(self._session._give, text, images, model, permission_mode, deadline)
        return await self._settled(reply, deadline)

    async def send(
        self,
        text: str,
        *,
        images: Sequence[Path] = (),
        model: str | None = None,
        permission_mode: str | None = None,
        queue: bool = False,
    ) -> Reply:
        send = self._session.send
        return await in_thread(send, text, images=images, model=model, permission_mode=permission_mode, queue=queue)

    async def select(
        self, number: int, text: str = "", *, request_id: str | None = None, timeout: float | None = None
    ) -> Reply:
        deadline = deadline_in(timeout)
        return await self._settled(await in_thread(self._session._select, number, text, request_id, deadline), deadline)

    async def wait(self, *, timeout: float | None = None) -> Reply:
        deadline = deadline_in(timeout)
        return await self._settled(await self._wait(deadline), deadline, to_the_end=True)

    async def watch(self, *, after: int = 0, follow: bool = True) -> AsyncIterator[Event]:
        async for batch in reading.batches_async(self._session._entry, after, follow):
            for event in batch:
                yield self._session._event(event)

    async def retry(self, *, timeout: float | None = None) -> Reply:
        deadline = deadline_in(timeout)
        return await self._settled(await in_thread(self._session._retry, deadline), deadline)

    async def queued(self) -> list[QueuedPrompt]:
        return await in_thread(self._session.queued)

    async def drop(self, *prompt_ids: str, all: bool = False) -> list[QueuedPrompt]:
        return await in_thread(self._session.drop, *prompt_ids, all=all)

    async def interrupt(self) -> bool:
        return await in_thread(self._session.interrupt)

    async def status(self) -> Status:
        return await in_thread(self._session.status)

    async def last(self) -> str | None:
        return await in_thread(self._session.last)

    async def close(self) -> None:
        await in_thread(self._session.close)

    async def remove(self) -> None:
        await in_thread(self._session.remove)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
