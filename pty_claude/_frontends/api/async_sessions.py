"""Lasting sessions for asyncio."""

from __future__ import annotations

import inspect
from collections.abc import AsyncIterator, Awaitable, Sequence
from typing import Self

from pty_claude._frontends.api import values
from pty_claude._frontends.api.sessions import BaseSession
from pty_claude._frontends.api.values import Event, Path, QueuedPrompt, Reply, Status
from pty_claude._sessions.client import catalog, closing, reading, waiting
from pty_claude._sessions.client.connection import deadline_in
from pty_claude._sessions.store import shapes
from pty_claude._system.threads import in_thread


class AsyncSession(BaseSession[bool | Awaitable[bool]]):
    """`Session` for asyncio. `on_permission` may be a coroutine function. Cancelling a call leaves its turn running."""

    async def _settle(self, reply: shapes.Reply, deadline: float, all_work: bool = False) -> Reply:
        while True:
            allow = None
            if self._on_permission and (request := self._take_permission_request(reply)):
                verdict = self._on_permission(request)
                allow = (await verdict if inspect.isawaitable(verdict) else verdict) is True
            if not (after := await in_thread(self._decide, reply, allow, deadline, all_work)):
                return self._checked(reply)
            reply = await self._wait(deadline) if all_work else after

    async def _wait(self, deadline: float) -> shapes.Reply:
        with self._errors_detailed():
            return (await waiting.Wait([self._entry], deadline=deadline).run_async())[0]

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
        reply = await in_thread(self._prompt, text, images, model, permission_mode, deadline=deadline)
        return await self._settle(reply, deadline)

    async def send(
        self,
        text: str,
        *,
        images: Sequence[Path] = (),
        model: str | None = None,
        permission_mode: str | None = None,
        queue: bool = False,
    ) -> Reply:
        reply = await in_thread(self._prompt, text, images, model, permission_mode, queue=queue, wait=False)
        return await in_thread(self._checked, reply, may_be_pending=False)

    async def select(
        self, number: int, text: str = "", *, request_id: str | None = None, timeout: float | None = None
    ) -> Reply:
        deadline = deadline_in(timeout)
        return await self._settle(await in_thread(self._select, number, text, request_id, deadline), deadline)

    async def wait(self, *, timeout: float | None = None) -> Reply:
        deadline = deadline_in(timeout)
        return await self._settle(await self._wait(deadline), deadline, all_work=True)

    async def watch(self, *, after: int = 0, follow: bool = True) -> AsyncIterator[Event]:
        async for batch in reading.batches_async(self._entry, after, follow):
            for event in batch:
                yield self._show_event(event)

    async def retry(self, *, timeout: float | None = None) -> Reply:
        deadline = deadline_in(timeout)
        return await self._settle(await in_thread(self._retry, deadline), deadline)

    async def queued(self) -> list[QueuedPrompt]:
        return list(map(values.queued_from, await in_thread(reading.queued, self._entry)))

    async def drop(self, *prompt_ids: str, all: bool = False) -> list[QueuedPrompt]:
        return await in_thread(self._drop, prompt_ids, all)

    async def interrupt(self) -> bool:
        return await in_thread(self._interrupt)

    async def status(self) -> Status:
        return await in_thread(self._status)

    async def last(self) -> str | None:
        last = await in_thread(reading.last, self._entry)
        return last["text"] if last else None

    async def close(self) -> None:
        await in_thread(closing.close, self._entry)

    async def remove(self) -> None:
        await in_thread(lambda: closing.remove(catalog.locate(self.id, self._entry.env)))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
