"""Keep the editor in step with one session.

The session's journal is the one source of events, so the editor also sees turns that a background task or another
client began. What the host sends to a waiting call adds the deltas, and says where they go between the events.
"""

import asyncio
import contextlib
import functools
import math
import sys
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import acp
from acp import RequestError, schema

from pty_claude._codec import Json
from pty_claude._errors import ClaudeError, ConflictError
from pty_claude._frontends.acp import dialogs, updates
from pty_claude._frontends.acp.settings import Settings
from pty_claude._sessions.client import actions, closing, reading, settings
from pty_claude._sessions.store.digest import HOST_LOST
from pty_claude._sessions.store.protocol import ControlReply
from pty_claude._sessions.store.registry import Entry
from pty_claude._sessions.store.shapes import PendingInput, State
from pty_claude._system.threads import in_thread

_POLL_S = 0.1
_FAREWELL_S = 2.0
_CANCELLED = {"stopReason": "cancelled"}


@dataclass
class _Prompt:
    """The state of the editor's prompt, until it is answered."""

    text: str
    started: bool = False
    cancelled: bool = False
    end: Json | None = None
    failure: BaseException | None = None


class Conversation:
    """One session that the editor has open."""

    def __init__(self, editor: acp.Client, entry: Entry, status: State, offers: ControlReply) -> None:
        self._editor, self._entry, self._cwd = editor, entry, status["cwd"]
        self.settings = Settings(status, entry.recipe()["claudeArgs"], offers["models"])
        self._commands = offers["commands"]
        self._context: Json | None = None
        self._updates = updates.Updates(self._cwd)
        self._journal, self._seq = reading.JournalReader(entry), 0
        self._ended_at = 0  # the seq of the last turn's end
        self._heard: deque[tuple[int, Json | None]] = deque()  # a seq, and maybe a delta that comes after that event
        self._news = asyncio.Event()
        self._telling = asyncio.Lock()
        self._prompt: _Prompt | None = None
        self._newest_request: str | None = None  # the id of the journal's newest dialog, until its turn ends
        self._asked: str | None = None  # the id of the dialog that was put to the editor
        self._asking: asyncio.Task[None] | None = None
        self._calls: set[asyncio.Task[Json]] = set()

    async def replay(self) -> None:
        """Send the editor the session's history, and start to follow it."""
        await self._tell_events()
        self._following = asyncio.create_task(self._follow())

    def stop_following(self) -> None:
        self._following.cancel()
        self._withdraw()

    def check_no_prompt_is_open(self) -> None:
        if self._prompt:
            raise ConflictError("this session has not answered its last prompt; wait for that or cancel it")

    # From the editor

    async def prompt(self, text: str, images: list[bytes]) -> Json:
        """Send the prompt, and wait for its turn's end. Returns that, with its `stopReason` and `text`."""
        self.check_no_prompt_is_open()
        self._prompt = prompt = _Prompt(text)
        self._asked = self._asked if self._asking else None  # a dialog that was left open is asked again
        try:
            end = await self._turn(prompt, images)
        except asyncio.CancelledError:  # the editor has gone, or has withdrawn the request
            await asyncio.wait([asyncio.create_task(in_thread(actions.interrupt, self._entry))], timeout=_FAREWELL_S)
            raise
        finally:
            self._prompt = None
        if prompt.failure:
            raise prompt.failure
        return _CANCELLED if prompt.cancelled else end

    async def _turn(self, prompt: _Prompt, images: list[bytes]) -> Json:
        while (await self._sync())["options"] and not prompt.cancelled:  # the host takes no prompt behind a dialog
            await asyncio.sleep(_POLL_S)
        if prompt.cancelled:
            return _CANCELLED
        call = self._call(actions.prompt, prompt.text, images=images)
        while not call.done():
            await self._pass_on_cancel(prompt)
            await asyncio.wait([call], timeout=_POLL_S)
        status = await self._sync()
        if prompt.cancelled and isinstance(call.exception(), ClaudeError):  # the editor has closed the session
            return _CANCELLED
        if call.result()["stopReason"] != "pending_input":
            return call.result()
        # Anybody may answer the dialog, so from here on only the journal is sure to tell the end.
        while not (prompt.end or (prompt.cancelled and not prompt.started)):
            if not status["pid"]:
                raise ClaudeError(HOST_LOST)
            await self._pass_on_cancel(prompt)
            await asyncio.sleep(_POLL_S)
            status = await self._sync()
        return prompt.end or _CANCELLED

    async def _pass_on_cancel(self, prompt: _Prompt) -> None:
        """Interrupt a cancelled prompt. This is repeated, since an interrupt can reach the host before the prompt."""
        if prompt.cancelled and not prompt.end:
            await in_thread(actions.interrupt, self._entry)

    def cancel(self) -> None:
        if self._prompt:
            self._prompt.cancelled = True
            self._withdraw()
        else:  # a turn that somebody else began
            self._call(lambda entry, progress: actions.interrupt(entry)).add_done_callback(self._report_failure)

    async def configure(self, key: str, value: str | bool) -> None:
        self.settings.check(key, value)
        model, mode = (str(value), None) if key == "model" else (None, str(value))
        await in_thread(settings.change_now, self._entry, model, mode)
        await self._sync()

    async def close(self) -> None:
        if self._prompt:
            self.cancel()
        self.stop_following()
        await in_thread(closing.close, self._entry)

    def _call(self, function: Callable[..., Any], *args: object, **kwargs: object) -> asyncio.Task[Json]:
        """Run a blocking action in a thread, and queue the deltas that the host sends meanwhile."""
        loop, seq = asyncio.get_running_loop(), self._seq

        def progress(kind: str, value: Json) -> None:
            nonlocal seq
            seq = value.get("seq", seq)
            self._heard.append((seq, value if kind == "delta" else None))
            loop.call_soon_threadsafe(self._news.set)

        call = asyncio.create_task(in_thread(function, self._entry, *args, progress=progress, **kwargs))
        self._calls.add(call)
        call.add_done_callback(self._calls.discard)
        return call

    # To the editor

    async def _follow(self) -> None:
        with contextlib.suppress(ConnectionError):  # the editor has gone
            await asyncio.sleep(_POLL_S)  # an editor drops an update for a session that it has not been given yet
            if self._commands:
                await self._editor.session_update(self._entry.id, updates.of_commands(self._commands))
            while True:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_POLL_S):
                        await self._news.wait()
                self._news.clear()
                await self._sync()

    async def _sync(self) -> State:
        """Tell the editor what is new. Returns the session's state from just before."""
        async with self._telling:
            status = await in_thread(reading.state, self._entry)
            while self._heard:
                seq, delta = self._heard.popleft()
                await self._tell_events(through=seq)
                # The journal can be ahead of the call, and then has already told that turn to its end.
                if delta and seq >= self._ended_at and (update := self._updates.of_delta(delta)):
                    await self._editor.session_update(self._entry.id, update)
            await self._tell_events()
            changed, tell = self.settings.update(status), functools.partial(self._editor.session_update, self._entry.id)
            if "mode" in changed and (modes := self.settings.modes):
                await tell(schema.CurrentModeUpdate(current_mode_id=modes.current_mode_id))
            if changed:
                await tell(schema.ConfigOptionUpdate(config_options=[*self.settings.options]))
            if status["pid"] and (context := self._entry.host_state().get("context")) and context != self._context:
                self._context = context
                await tell(schema.UsageUpdate(**context))
            self._sync_dialog(status)
            return status

    async def _tell_events(self, through: float = math.inf) -> None:
        while self._seq < through and (event := self._journal.next()):
            self._seq, kind, prompt = event["seq"], event["type"], self._prompt
            if kind == "user_message" and prompt and not prompt.started and event["text"] == prompt.text:
                prompt.started = True
                continue  # the editor shows its own prompt
            if kind in ("permission_request", "turn_end"):
                self._newest_request = event["id"] if kind == "permission_request" else None
            if kind == "turn_end":
                self._ended_at = self._seq
                if prompt and prompt.started:
                    prompt.end = prompt.end or event
            if update := self._updates.of_event(event):
                await self._editor.session_update(self._entry.id, update)

    # Dialogs

    def _open_request(self, status: State) -> str | None:
        """The id of the pending dialog, once the editor has been told the events before it."""
        return self._newest_request if self._newest_request == status["requestId"] else None

    def _sync_dialog(self, status: State) -> None:
        """Put a new dialog to the editor, and withdraw one that has gone."""
        if (request_id := self._open_request(status)) != self._asked:
            self._withdraw()  # somebody else has answered it
            if request_id and not (self._prompt and self._prompt.cancelled):
                self._asked, self._asking = request_id, asyncio.create_task(self._ask(status))

    def _withdraw(self) -> None:
        if self._asking:
            self._asking.cancel()
            self._asking = None

    async def _ask(self, dialog: PendingInput) -> None:
        subject, options, chosen = dialogs.subject(dialog, self._cwd), dialogs.options(dialog), None
        try:
            outcome = (await self._editor.request_permission(self._entry.id, subject, options)).outcome
            if isinstance(outcome, schema.AllowedOutcome):
                chosen = dialogs.choices(dialog).get(outcome.option_id)
        except ConnectionError:  # the editor has gone
            return
        except (RequestError, ValueError) as error:
            self._fail(ClaudeError(f"the client did not answer a permission request: {error}"))
        self._asking = None
        if self._open_request(await in_thread(reading.state, self._entry)) != dialog["requestId"]:
            return  # somebody else has answered it
        if chosen:
            self._call(dialogs.answer, dialog, chosen).add_done_callback(self._report_failure)
        else:
            self.cancel()

    def _report_failure(self, call: asyncio.Task[Json]) -> None:
        if not call.cancelled() and (error := call.exception()):
            self._fail(error)

    def _fail(self, error: BaseException) -> None:
        """End the turn, which would otherwise wait at its dialog."""
        if not self._prompt:
            print(f"pty-claude: {error}", file=sys.stderr)
        elif not self._prompt.cancelled:
            self._prompt.failure, self._prompt.cancelled = error, True
