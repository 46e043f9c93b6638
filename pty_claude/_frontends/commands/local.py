"""The sessions of this machine."""

from __future__ import annotations

from pty_claude._frontends.commands import output
from pty_claude._sessions.client import actions, catalog, closing, json_actions, reading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from pty_claude._codec import Json
    from pty_claude._sessions.client.connection import Progress
    from pty_claude._sessions.client.json_fields import NewSession, QueueableInput, WaitForSeveral, WaitOptions
    from pty_claude._sessions.store.registry import Entry
    from pty_claude._sessions.store.shapes import Answer, Closed, Interrupted, QueuedPrompt, Removed, Reply, Status


class Local:
    """What the commands can do to a session. `remote.Remote` has the same methods for those of a daemon."""

    def __init__(self) -> None:
        self._damaged: dict[str, Entry] = {}

    def create(self, fields: NewSession) -> str:
        return catalog.register(fields).id

    def id_of(self, session: str) -> str:
        return catalog.find(session).id

    def give_input(self, session: str, fields: QueueableInput, wait: bool, progress: Progress | None) -> Reply:
        return json_actions.give_input(catalog.find(session), fields, wait, progress)

    def wait(self, fields: WaitForSeveral) -> list[Reply]:
        return json_actions.prepare_wait(fields).run()

    def retry(self, session: str, fields: WaitOptions, progress: Progress | None) -> Reply:
        return json_actions.retry(catalog.find(session), fields, progress)

    def queued(self, session: str) -> list[QueuedPrompt]:
        return reading.queued(catalog.find(session))

    def drop(self, session: str, ids: list[str] | None) -> list[QueuedPrompt]:
        return actions.drop(catalog.find(session), ids)

    def events(self, session: str, follow: bool) -> Iterator[Json]:
        return reading.events(catalog.find(session), follow=follow)

    def interrupt(self, session: str) -> Interrupted:
        return actions.interrupt(catalog.find(session))

    def status(self, session: str) -> Status:
        return reading.status(catalog.find(session))

    def last(self, session: str) -> Answer | None:
        return reading.last(catalog.find(session))

    def statuses(self, cwd: str | None) -> list[Status]:
        return catalog.statuses(cwd, on_damaged=self._warn)

    def _warn(self, entry: Entry, error: Exception) -> None:
        if entry.id not in self._damaged:
            self._damaged[entry.id] = entry
            output.note(f"pty-claude: left out: {error}. `pty-claude sessions rm {entry.id}` forgets it")

    def hosted_ids(self, cwd: str | None) -> list[str]:
        """The sessions that have a host. A damaged one has no known folder, so it counts only without `cwd`."""
        readable = [each["sessionId"] for each in self.statuses(cwd) if each["alive"] and not each["runsElsewhere"]]
        return readable + [each.id for each in self._damaged.values() if cwd is None and each.alive]

    def close(self, session: str) -> Closed:
        return json_actions.close(session)

    def remove(self, session: str) -> Removed:
        return closing.remove(catalog.locate(session))
