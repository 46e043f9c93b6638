"""Lasting sessions for asyncio."""

import functools
import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from typing import Any, Concatenate, Self

from pty_claude._frontends.api.sessions import BaseSession, Session
from pty_claude._frontends.api.values import Event, Path, Reply
from pty_claude._sessions.client import reading, waiting
from pty_claude._sessions.client.connection import deadline_in
from pty_claude._sessions.store import shapes
from pty_claude._system.threads import P, T, in_thread


def _threaded(method: Callable[Concatenate[Any, P], T]) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]:
    """Make a coroutine of a method of `Session` that uses only what `BaseSession` has."""

    @functools.wraps(method)
    async def in_a_thread(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await in_thread(method, self, *args, **kwargs)

    return in_a_thread


class AsyncSession(BaseSession[bool | Awaitable[bool]]):
    """`Session` for asyncio. `on_permission` may be a coroutine function. Cancelling a call leaves its turn running."""

    send = _threaded(Session.send)
    queued = _threaded(Session.queued)
    drop = _threaded(Session.drop)
    interrupt = _threaded(Session.interrupt)
    status = _threaded(Session.status)
    last = _threaded(Session.last)
    close = _threaded(Session.close)
    remove = _threaded(Session.remove)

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
        wait_for_reset: bool = False,
    ) -> Reply:
        deadline = deadline_in(timeout)
        reply = await in_thread(
            self._prompt, text, images, model, permission_mode, deadline=deadline, waits_for_reset=wait_for_reset
        )
        return await self._settle(reply, deadline)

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

    async def retry(self, *, timeout: float | None = None, wait_for_reset: bool = False) -> Reply:
        deadline = deadline_in(timeout)
        return await self._settle(await in_thread(self._retry, deadline, wait_for_reset), deadline)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
