"""Lasting sessions as objects. The commands and the daemon see them too."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, Generic, Self, TypeVar, Unpack

from pty_claude._codec import Json
from pty_claude._errors import ClaudeError, ClaudeTimeoutError, PtyClaudeError, UsageError
from pty_claude._frontends.api import values
from pty_claude._frontends.api.single_call import claude_words, image_paths
from pty_claude._frontends.api.values import Event, InputRequiredError, Path, PendingInput, Reply, Status
from pty_claude._sessions.client import actions, catalog, closing, reading, waiting
from pty_claude._sessions.client.connection import deadline_in
from pty_claude._sessions.client.json_fields import NewSession, OnInput
from pty_claude._sessions.store import digest, recipe, shapes

Verdict = TypeVar("Verdict")  # what `on_permission` returns


def list_sessions(
    cwd: Path | None = None, *, runs: bool = False, since: datetime | None = None, env: Mapping[str, str] | None = None
) -> list[Status]:
    """Live and closed sessions, the newest first. `runs` adds the calls of print mode and of SDKs that are running.

    `since` keeps only what has been active from then on, and with `runs` adds the calls that have ended.
    """
    if not isinstance(since, datetime | None):
        raise UsageError(f"since is a datetime, not {since!r}")
    folder, start = None if cwd is None else os.fspath(cwd), since.timestamp() if since else None
    found = catalog.statuses(folder, os.environ if env is None else env, runs=runs, since=start)
    return list(map(values.status_from, found))


def wait(sessions: Sequence[Session], *, any: bool = False, timeout: float | None = None) -> list[Reply]:
    """A reply for each, once its work is done or needs input. With `any`, only for the first that gets there.

    No session's failure hides the others' answers, so here one is a reply with the `stop_reason` "error".
    """
    found = waiting.Wait([each._entry for each in sessions], first=any, deadline=deadline_in(timeout)).run()
    for reply in found:
        for each in sessions:
            if each.id == reply["sessionId"]:
                each._note_request(reply)
    return list(map(values.reply_from, found))


class BaseSession(Generic[Verdict]):
    """What `Session` and `AsyncSession` share: their construction, and the steps that block."""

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
        on_permission: Callable[[PendingInput], Verdict] | None = None,
        on_input: OnInput = "wait",
        env: Mapping[str, str] | None = None,
    ) -> None:
        words, environment = claude_words(claude_args, schema), os.environ if env is None else dict(env)
        if on_input not in actions.ON_INPUT:
            raise UsageError(f"on_input is one of {', '.join(actions.ON_INPUT)}, not {on_input!r}")
        self._on_permission, self._on_input = on_permission, on_input
        self._host_denies = on_input == "deny" and not on_permission
        self._last_request_id: str | None = None  # of the last pending input that this object has shown
        if session_id is None:
            fields: NewSession = {
                "name": name,
                "cwd": None if cwd is None else os.fspath(cwd),
                "model": model,
                "permissionMode": permission_mode,
                "claudeArgs": words,
                "autoAcceptStartupPrompts": auto_accept_startup_prompts,
                "idleTimeout": idle_timeout,
            }
            self._entry = catalog.register(fields, environment)
            return
        if cwd or model or permission_mode or words or auto_accept_startup_prompts or idle_timeout:
            others = "the rest shape a new session, and prompt() takes another model or permission_mode"
            raise UsageError(f"only name, on_permission, on_input and env can go with session_id; {others}")
        self._entry = catalog.find(session_id, environment)
        if name is not None:
            catalog.rename(self._entry, name)
        self._note_request(reading.state(self._entry))

    @classmethod
    def latest(
        cls,
        cwd: Path = ".",
        *,
        on_permission: Callable[[PendingInput], Verdict] | None = None,
        on_input: OnInput = "wait",
        env: Mapping[str, str] | None = None,
    ) -> Self:
        """The session of that folder that had a prompt last."""
        listed = catalog.statuses(os.fspath(cwd), os.environ if env is None else env)
        return cls(catalog.latest_id(listed, os.fspath(cwd)), on_permission=on_permission, on_input=on_input, env=env)

    @property
    def id(self) -> str:
        return self._entry.id

    @contextlib.contextmanager
    def _errors_detailed(self) -> Iterator[None]:
        """Add the session's id and cost to an error that the block raises."""
        try:
            yield
        except (PtyClaudeError, ClaudeTimeoutError) as error:
            cost = None
            with contextlib.suppress(OSError, LookupError, TypeError):  # it could not start, or is damaged
                cost = digest.totals(self._entry.journal)["totalCostUsd"]
            values.detailed(error, self.id, cost)
            raise

    def _note_request(self, pending: shapes.PendingInput) -> None:
        self._last_request_id = pending["requestId"] or self._last_request_id

    def _show_event(self, event: Json) -> Event:
        if event["type"] == "permission_request":
            self._last_request_id = event["id"]
        return Event(event["seq"], event["type"], event)

    def _prompt(
        self,
        text: str,
        images: Sequence[Path],
        model: str | None,
        mode: str | None,
        *,
        queue: bool = False,
        **options: Unpack[actions.TurnOptions],
    ) -> shapes.Reply:
        options["deny"] = self._host_denies
        options["waits_for_reset"] |= recipe.variable_waits_for_reset(self._entry.env)
        with self._errors_detailed():
            data = actions.read_images(image_paths(images))
            reply = actions.prompt(self._entry, text, data, model, mode, queue=queue, **options)
        if not queue:
            self._last_request_id = None  # it was answered, or the host would have refused this prompt
        return reply

    def _select(self, number: int, text: str, request_id: str | None, deadline: float) -> shapes.Reply:
        with self._errors_detailed():
            if request_id is None and self._last_request_id not in (None, reading.state(self._entry)["requestId"]):
                request_id = self._last_request_id  # which has gone, so the answer is refused
            return actions.select(self._entry, number, text, request_id, deny=self._host_denies, deadline=deadline)

    def _retry(self, deadline: float, waits_for_reset: bool) -> shapes.Reply:
        waits_for_reset |= recipe.variable_waits_for_reset(self._entry.env)
        self._last_request_id = None
        with self._errors_detailed():
            return actions.retry(
                self._entry, deny=self._host_denies, deadline=deadline, waits_for_reset=waits_for_reset
            )

    def _take_permission_request(self, reply: shapes.Reply) -> PendingInput | None:
        if reply["pendingInput"] != "permission":
            return None
        self._note_request(reply)
        return values.pending_from(reply)

    def _decide(self, reply: shapes.Reply, allow: bool | None, deadline: float, all_work: bool) -> shapes.Reply | None:
        """Allow or deny the reply's dialog, and return what follows. None if it stays. `allow` is the callback's."""
        if allow is None and not (reply["options"] and self._on_input == "deny"):
            return None
        with self._errors_detailed():
            return actions.decide(self._entry, reply, bool(allow), wait=not all_work, deadline=deadline)

    def _checked(self, found: shapes.Reply, may_be_pending: bool = True) -> Reply:
        """The reply for the caller. Raises for an error, and for pending input that the caller does not wait for."""
        self._note_request(found)
        reply = values.reply_from(found)
        if reply.stop_reason == "error":
            error = ClaudeError(reply.text)
            raise values.detailed(error, self.id, reply.total_cost_usd, found["apiErrorStatus"], found["resetsAt"])
        if reply.pending_input and not (may_be_pending and self._on_input == "wait"):
            asks = InputRequiredError(f"session {self.id} needs input: {reply.pending_input.question}")
            asks.pending_input = reply.pending_input
            with self._errors_detailed():
                raise asks
        return reply


class Session(BaseSession[bool]):
    """A conversation that stays alive, also after this process has ended, until it is closed or has been idle.

    With `session_id`, which may be a name or the start of an id, it continues that session. Otherwise a new one starts
    on first use. `on_permission` returns whether a tool call may run. `on_input` is for all other pending input.
    """

    def prompt(
        self,
        text: str,
        *,
        images: Sequence[Path] = (),
        model: str | None = None,
        permission_mode: str | None = None,
        timeout: float | None = None,
        wait_for_reset: bool = False,
    ) -> Reply:
        """Wait for the turn to end or to need input. After a `timeout`, in seconds, the turn goes on.

        With `wait_for_reset`, the session from now on sleeps through a usage limit, and then goes on.
        """
        deadline = deadline_in(timeout)
        reply = self._prompt(text, images, model, permission_mode, deadline=deadline, waits_for_reset=wait_for_reset)
        return self._settle(reply, deadline)

    def send(
        self,
        text: str,
        *,
        images: Sequence[Path] = (),
        model: str | None = None,
        permission_mode: str | None = None,
        queue: bool = False,
        wait_for_reset: bool = False,
    ) -> Reply:
        """Return once Claude Code has the prompt, or with `queue` at once if it is behind a running turn or a pause.

        Raises `InputRequiredError` if it waits behind a start-up dialog.
        """
        reply = self._prompt(
            text, images, model, permission_mode, queue=queue, wait=False, waits_for_reset=wait_for_reset
        )
        return self._checked(reply, may_be_pending=False)

    def retry(self, *, timeout: float | None = None, wait_for_reset: bool = False) -> Reply:
        """Take the failed turn up again, wait for it as `prompt` does, and let the paused queue go on."""
        deadline = deadline_in(timeout)
        return self._settle(self._retry(deadline, wait_for_reset), deadline)

    def queued(self) -> list[values.QueuedPrompt]:
        """The prompts that are still to be answered, in their order."""
        return list(map(values.queued_from, reading.queued(self._entry)))

    def drop(self, *prompt_ids: str, all: bool = False) -> list[values.QueuedPrompt]:
        """Take those out of the queue, or with `all` each one that is not running. Returns them."""
        if all and prompt_ids:
            raise UsageError("give either the ids of prompts or all=True")
        with self._errors_detailed():
            return list(map(values.queued_from, actions.drop(self._entry, None if all else list(prompt_ids))))

    def select(
        self, number: int, text: str = "", *, request_id: str | None = None, timeout: float | None = None
    ) -> Reply:
        """Answer the pending input of `request_id`, and wait for what follows.

        Only the first answer after a prompt can do without the id. Any other then raises `ConflictError`.
        """
        deadline = deadline_in(timeout)
        return self._settle(self._select(number, text, request_id, deadline), deadline)

    def wait(self, *, timeout: float | None = None) -> Reply:
        """Wait until the session's work is done or needs input, and give its last reply."""
        deadline = deadline_in(timeout)
        return self._settle(self._wait(deadline), deadline, all_work=True)

    def watch(self, *, after: int = 0, follow: bool = True) -> Iterator[Event]:
        """Replay the events whose `seq` is above `after`, then follow. Without `follow`, only to the turn's end."""
        return map(self._show_event, reading.events(self._entry, after, follow))

    def interrupt(self) -> bool:
        """Cancel the turn. False if none was running."""
        with self._errors_detailed():
            return actions.interrupt(self._entry)["interrupted"]

    def status(self) -> Status:
        self._note_request(status := reading.status(self._entry))
        return values.status_from(status)

    def last(self) -> str | None:
        """The answer of the latest turn. None while that runs, and if it has failed or was cancelled."""
        last = reading.last(self._entry)
        return last["text"] if last else None

    def close(self) -> None:
        """End Claude Code. The conversation is kept, and the next prompt resumes it."""
        closing.close(self._entry)

    def remove(self) -> None:
        """Close the session and forget it. Claude Code keeps its own transcript."""
        closing.remove(catalog.locate(self.id, self._entry.env))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _wait(self, deadline: float) -> shapes.Reply:
        with self._errors_detailed():
            return waiting.Wait([self._entry], deadline=deadline).run()[0]

    def _settle(self, reply: shapes.Reply, deadline: float, all_work: bool = False) -> Reply:
        """Answer dialogs as `on_permission` and `on_input` say, until the turn ends, or `all_work` of the session."""
        while True:
            request = self._take_permission_request(reply)
            allow = self._on_permission(request) is True if self._on_permission and request else None
            if not (after := self._decide(reply, allow, deadline, all_work)):
                return self._checked(reply)
            reply = self._wait(deadline) if all_work else after
