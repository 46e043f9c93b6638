"""The sessions of a `pty-claude serve`.

`http.client` knows nothing of proxies or redirects, so the token goes to the named address and to no other.
"""

import contextlib
import http.client
import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, cast
from urllib.parse import quote, urlencode

from pty_claude._claude.cli.call import is_uuid
from pty_claude._errors import ClaudeTimeoutError, PtyClaudeError, SessionNotFoundError, UsageError
from pty_claude._sessions.client import catalog, json_fields
from pty_claude._sessions.client.connection import Progress
from pty_claude._sessions.client.json_fields import NewSession, QueueableInput, TurnOptions, WaitForSeveral, WaitOptions
from pty_claude._sessions.store import token
from pty_claude._sessions.store.shapes import Answer, Closed, Interrupted, QueuedPrompt, Removed, Reply, Status
from pty_claude._system.files.lines import Splitter

_CONNECT_S = 10.0
_SILENCE_S = 120.0  # longer than the daemon waits for a host
_EVENT_STREAM = "text/event-stream"


class Remote:
    """A daemon's client, with the methods of `Local`."""

    def __init__(self, address: str) -> None:
        parts = re.fullmatch(r"(?:([\w.-]+)|\[([\w:.%]+)\]):(\d{1,5})", address, re.ASCII)
        if not parts or int(parts[3]) > 65535:
            raise UsageError(f"--connect takes HOST:PORT, not {address!r}")
        self._address, self._host, self._port = address, parts[1] or parts[2], int(parts[3])
        self._token = token.read()

    def create(self, fields: NewSession) -> str:
        # The first prompt starts it, as it does locally, so that the prompt can wait behind a start-up dialog.
        body: NewSession = {**fields, "cwd": os.path.abspath(fields.get("cwd") or "."), "start": False}
        return str(self._call("POST", "/sessions", body)["sessionId"])

    def id_of(self, session: str) -> str:
        if is_uuid(session):
            return session
        status = self._call("GET", self._path(session, "/status"))
        return str(status.get("runId") or status["sessionId"])

    def give_input(self, session: str, fields: QueueableInput, wait: bool, progress: Progress | None) -> Reply:
        return self._follow(self._path(session, "/prompt" if wait else "/send"), fields, progress)

    def retry(self, session: str, fields: TurnOptions, progress: Progress | None) -> Reply:
        return self._follow(self._path(session, "/retry"), fields, progress)

    def queued(self, session: str) -> list[QueuedPrompt]:
        return list(self._call("GET", self._path(session, "/queue")))

    def drop(self, session: str, ids: list[str] | None) -> list[QueuedPrompt]:
        return list(
            self._call("POST", self._path(session, "/drop"), {"all": True} if ids is None else {"prompts": ids})
        )

    def _follow(self, path: str, fields: WaitOptions, progress: Progress | None) -> Reply:
        accept = _EVENT_STREAM if progress else "application/json"
        with self._open("POST", path, fields, accept, silence=None) as response:  # a turn may take any time
            if not progress:
                return cast(Reply, dict(json.load(response)))
            for kind, value in _messages(response):
                if kind == "reply":
                    return cast(Reply, value)
                if kind == "error":
                    raise json_fields.ERRORS.get(value.get("status", 0), PtyClaudeError)(value["error"])
                progress(kind, value)
            raise http.client.IncompleteRead(b"")

    def wait(self, fields: WaitForSeveral) -> list[Reply]:
        with self._open("POST", "/wait", fields, "application/json", silence=None) as response:
            return list(json.load(response))

    def events(self, session: str, follow: bool) -> Iterator[dict[str, Any]]:
        path = self._path(session, f"/watch?follow={json.dumps(follow)}")
        with self._open("GET", path, None, _EVENT_STREAM, _SILENCE_S) as response:
            yield from (event for _, event in _messages(response))

    def interrupt(self, session: str) -> Interrupted:
        return cast(Interrupted, self._call("POST", self._path(session, "/interrupt")))

    def status(self, session: str) -> Status:
        return self._checked(self._call("GET", self._path(session, "/status")))

    def last(self, session: str) -> Answer | None:
        try:
            return cast(Answer, self._call("GET", self._path(session, "/last")))
        except SessionNotFoundError:
            self.status(session)  # raises if it is the session that is missing, and not the answer
            return None

    def report(self, session: str) -> dict[str, Any]:
        return dict(self._call("GET", self._path(session, "/report")))

    def statuses(self, cwd: str | None, runs: bool = False, since: float | None = None) -> list[Status]:
        asked = {
            "cwd": None if cwd is None else os.fsencode(os.path.abspath(cwd)),
            "runs": "true" if runs else None,
            "since": None if since is None else f"{since:.3f}",
        }
        query = urlencode({name: value for name, value in asked.items() if value})
        return list(map(self._checked, self._call("GET", f"/sessions?{query}".removesuffix("?"))))

    def _checked(self, status: Any) -> Status:
        if "state" not in status:
            raise PtyClaudeError(f"the daemon at {self._address} is of an earlier release; start it again")
        return cast(Status, status)

    def close(self, session: str) -> Closed:
        return cast(Closed, self._call("DELETE", self._path(session)))

    def remove(self, session: str) -> Removed:
        return cast(Removed, self._call("DELETE", self._path(session, "?remove=true")))

    def _path(self, session: str, rest: str = "") -> str:
        if not catalog.can_name_a_session(session):  # in a path it could name another route
            session = self._run_named(session)
        return f"/sessions/{quote(session, safe='')}{rest}"

    def _run_named(self, name: str) -> str:
        """The id of the running run with that name, which can be any text, or else of the latest that has ended."""
        for since in (None, 0):
            named = [
                each["runId"] for each in self.statuses(None, True, since) if each["name"] == name and each["runId"]
            ]
            if len(named) > 1 and since is None:
                raise UsageError(f"{name} is ambiguous: it fits the runs {', '.join(named)}")
            if named:
                return named[0]
        raise SessionNotFoundError(f"session not found: {name}")

    def _call(self, method: str, path: str, body: Mapping[str, object] | None = None) -> Any:
        with self._open(method, path, body, "application/json", _SILENCE_S) as response:
            return json.load(response)

    @contextlib.contextmanager
    def _open(
        self, method: str, path: str, body: Mapping[str, object] | None, accept: str, silence: float | None
    ) -> Iterator[http.client.HTTPResponse]:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json", "Accept": accept}
        fields = {name: value for name, value in (body or {}).items() if value is not None}
        data = json.dumps(fields, ensure_ascii=False).encode(errors="replace") if fields else None
        with contextlib.closing(http.client.HTTPConnection(self._host, self._port, _CONNECT_S)) as connection:
            try:
                connection.connect()
            except (OSError, UnicodeError) as error:
                raise PtyClaudeError(f"cannot reach a daemon at {self._address}: {error}") from None
            connection.sock.settimeout(silence)
            try:
                connection.request(method, path, data, headers)
                response = connection.getresponse()
                if response.status >= 300:
                    hint = f"; we sent the one in {token.source()}" if response.status == 401 else ""
                    kind = json_fields.ERRORS.get(response.status, PtyClaudeError)
                    raise kind(f"{json.load(response)['error']}{hint}")
                yield response
            except ClaudeTimeoutError:  # the daemon's word, although it is an OSError
                raise
            except (OSError, http.client.IncompleteRead):
                raise PtyClaudeError(f"lost the daemon at {self._address}; its sessions live on") from None
            except (http.client.HTTPException, ValueError, KeyError, TypeError):
                raise PtyClaudeError(f"{self._address} does not answer as `pty-claude serve` does") from None


def _messages(response: http.client.HTTPResponse) -> Iterator[tuple[str, Any]]:
    """Server-sent events as the daemon writes them: one `data` line each."""
    splitter, kind = Splitter(), ""
    while data := response.read1(1 << 16):  # `readline` would take a stream that was cut for one that ended
        for line in splitter.feed(data):
            field, _, value = line.partition(b": ")
            if field == b"event":
                kind = value.decode()
            elif field == b"data":
                yield kind, json.loads(value)
