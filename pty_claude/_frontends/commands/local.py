"""The sessions of this machine. `remote.Remote` has the same methods for those of a daemon."""

from __future__ import annotations

from pty_claude._frontends.commands import output
from pty_claude._sessions.client import catalog, client, closing, inputs, reading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from pty_claude._codec import Json
    from pty_claude._sessions.client.connection import Progress
    from pty_claude._sessions.store.registry import Entry


class Local:
    def __init__(self) -> None:
        self._damaged: dict[str, Entry] = {}

    def create(self, options: Json) -> str:
        """`options` are the keywords of `catalog.register`."""
        return catalog.register(**options).id

    def id_of(self, session: str) -> str:
        return catalog.find(session).id

    def give(self, session: str, fields: Json, wait: bool, progress: Progress | None) -> Json:
        return inputs.give(catalog.find(session), fields, wait, progress)

    def wait(self, fields: Json) -> list[Json]:
        return inputs.wait(fields).run()

    def retry(self, session: str, fields: Json, progress: Progress | None) -> Json:
        return inputs.retry(catalog.find(session), fields, progress)

    def queued(self, session: str) -> list[Json]:
        return reading.queued(catalog.find(session))

    def drop(self, session: str, ids: list[str] | None) -> list[Json]:
        return client.drop(catalog.find(session), ids)

    def events(self, session: str, follow: bool) -> Iterator[Json]:
        return reading.events(catalog.find(session), follow=follow)

    def interrupt(self, session: str) -> Json:
        return client.interrupt(catalog.find(session))

    def status(self, session: str) -> Json:
        return reading.status(catalog.find(session))

    def last(self, session: str) -> Json | None:
        return reading.last(catalog.find(session))

    def statuses(self, cwd: str | None) -> list[Json]:
        return catalog.statuses(cwd, on_damaged=self._warn)

    def _warn(self, entry: Entry, error: Exception) -> None:
        if entry.id not in self._damaged:
            self._damaged[entry.id] = entry
            output.note(f"pty-claude: left out: {error}. `pty-claude sessions rm {entry.id}` forgets it")

    def live(self, cwd: str | None) -> list[str]:
        """A damaged one has no known folder, so it counts only when all do."""
        readable = [each["sessionId"] for each in self.statuses(cwd) if each["alive"] and not each["runsElsewhere"]]
        return readable + [each.id for each in self._damaged.values() if cwd is None and each.alive]

    def close(self, session: str) -> Json:
        return inputs.close(session)

    def remove(self, session: str) -> Json:
        return closing.remove(catalog.locate(session))
