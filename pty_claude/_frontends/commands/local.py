"""The sessions of this machine. `remote.Remote` has the same methods for those of a daemon."""

from __future__ import annotations

from pty_claude._sessions import client, registry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from pty_claude._codec import Json
    from pty_claude._sessions.client import Progress


class Local:
    def create(self, options: Json) -> str:
        """`options` are the keywords of `client.register`."""
        return client.register(**options).id

    def prompt(self, session_id: str, text: str, select: int | None, wait: bool, progress: Progress | None) -> Json:
        return client.prompt(client.find(session_id), text, select=select, wait=wait, progress=progress)

    def events(self, session_id: str, follow: bool) -> Iterator[Json]:
        return client.find(session_id).events(follow=follow)

    def interrupt(self, session_id: str) -> Json:
        return client.interrupt(client.find(session_id))

    def status(self, session_id: str) -> Json:
        return client.find(session_id).status()

    def last(self, session_id: str) -> Json | None:
        return client.find(session_id).last()

    def statuses(self, cwd: str | None) -> list[Json]:
        return registry.statuses(cwd)

    def close(self, session_id: str) -> Json:
        return client.close(client.find(session_id))
