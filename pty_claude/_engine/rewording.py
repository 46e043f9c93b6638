"""Print mode prints what the user's MessageDisplay hooks make of a reply, and the transcript has only the reply.

So where there is such a hook, a row with the model's words waits until we know what to print for them. The hooks module
tells us where it sees those hooks. Elsewhere we run the commands that Claude Code has just run for its screen. Words
that neither way has dealt with are never passed on.
"""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable

from pty_claude._claude.cli.call import Call
from pty_claude._claude.hooks.hook_calls import CallersHook, Controls
from pty_claude._claude.records import history, rows, transcript
from pty_claude._codec import Json
from pty_claude._engine.evidence import Evidence
from pty_claude._engine.module import Module
from pty_claude._engine.observations import Recorded
from pty_claude._errors import ClaudeError
from pty_claude._system.conditions import Conditions
from pty_claude._system.threads import in_thread

_EVENT = "MessageDisplay"
_DISPLAY_LAG_S = 3.0  # from a reply's end until its hooks start
_UNAPPLIED = (
    "A MessageDisplay hook cannot be applied, so the reply is not printed. On a Team plan, under a policy or without "
    "the hooks module, pty-claude can apply only plain command hooks of settings and plugins"
)


class Rewording:
    def __init__(
        self,
        call: Call,
        module: Module,
        evidence: Evidence,
        call_back: Callable[[CallersHook], Awaitable[Json]],
        conditions: Conditions,
    ) -> None:
        self._module, self._evidence, self._call_back, self._conditions = module, evidence, call_back, conditions
        self._callbacks = [name for matcher in call.hooks.get(_EVENT, ()) for name in matcher["hookCallbackIds"]]
        self._controls: Controls | None = None
        self._is_heard = False
        self._running = 0
        self._shown: list[tuple[str, str]] = []
        self._rows: deque[Recorded] = deque()
        self._work: asyncio.Task[None] | None = None  # on the first of those
        self._reworded: str | None = None
        self._turn_id: str | None = None

    @property
    def holds_rows(self) -> bool:
        return bool(self._rows)

    @property
    def _hooks(self) -> list[Json]:
        config, controls = self._evidence.source.config, self._controls
        is_told = controls and not config.keeps_hooks_to_plugins
        of_settings = controls.display_hooks if controls and is_told else config.hooks_that_run(_EVENT)
        return [*of_settings, *(controls.plugins_display_hooks if controls else ())]

    @property
    def claude_runs_hooks(self) -> bool:
        log = self._evidence.log
        return bool(self._hooks) or _EVENT in log.session_hook_events or _EVENT in log.matched

    @property
    def is_needed(self) -> bool:
        return bool(self._callbacks) or self.claude_runs_hooks

    def learn(self, controls: Controls) -> None:
        self._controls = controls

    def hooks_are_heard(self) -> None:
        self._is_heard = True

    def hooks_began(self) -> None:
        self._running += 1

    def hooks_ended(self, shown: list[tuple[str, str]]) -> None:
        self._running -= 1
        self._shown += shown

    def admit(self, new: list[Recorded], last_time: bool) -> list[Recorded]:
        """The rows that need not wait, in their order."""
        self._rows += new
        ready = []
        while self._rows:
            row, subagent = self._rows[0]
            is_spoken = not subagent and isinstance(row, rows.Reply) and row.usage is not None and row.text.strip()
            if is_spoken and self.is_needed:
                if self._reworded is None and not last_time:
                    self._work = self._work or self._conditions.spawn(self._reword(row))
                    break
                row = transcript.reworded(row, self._reworded or "")
                self._work = self._reworded = None
            self._turn_id = row.id if isinstance(row, rows.OPENERS) and not subagent else self._turn_id
            self._rows.popleft()
            ready.append(Recorded(row, subagent))
        return ready

    async def _reword(self, row: rows.Row) -> None:
        from pty_claude._claude.hooks import display_hooks

        text, payload = row.text, self._payload(row)
        if self.claude_runs_hooks:
            told = await self._from_module(row)
            text = await self._from_commands(row, payload) if told is None else told
        for name in self._callbacks:
            shown = display_hooks.shown(await self._call_back(CallersHook(name, payload, _EVENT, None)))
            text = text if shown is None else shown
        self._reworded = text

    def _payload(self, row: rows.Row) -> Json:
        source = self._evidence.source
        path = source.transcript or ""
        cwd = row.message.record.get("cwd") or source.config.cwd
        about = {"session_id": history.session_id_of(path), "transcript_path": path, "cwd": cwd}
        ids = {"turn_id": self._turn_id, "message_id": row.id}
        return {**about, "hook_event_name": _EVENT, **ids, "index": 0, "final": True, "delta": row.text}

    async def _from_module(self, row: rows.Row) -> str | None:
        def report() -> tuple[str, str] | None:
            return next((each for each in self._shown if each[0] == row.text), None)

        def is_at_work() -> bool:
            return self._module.runs and bool(self._running or self._module.is_replying(main=True))

        is_partial = isinstance(row, rows.Reply) and row.is_partial
        while self._is_heard and self._module.runs and not (is_partial or report()):
            await self._conditions.until(lambda: report() or not is_at_work())
            if not await self._conditions.within(_DISPLAY_LAG_S, lambda: report() or self._running):
                break
        if found := report():
            self._shown.remove(found)
        return found[1] if found else None

    async def _from_commands(self, row: rows.Row, payload: Json) -> str:
        """Only as many as Claude Code has run, so that our reading of the settings neither misses nor starts one."""
        from pty_claude._claude.hooks import display_hooks

        if isinstance(row, rows.Reply) and row.is_partial:
            return ""  # half a secret may pass a filter for the whole
        hooks, config, text = display_hooks.distinct(self._hooks), self._evidence.source.config, row.text
        await self._evidence.await_line(_EVENT, lambda log: _EVENT in log.matched)
        if self._evidence.log.matched.get(_EVENT) != len(hooks) or not all(map(display_hooks.can_run, hooks)):
            raise ClaudeError(_UNAPPLIED)
        for hook in hooks:
            shown = display_hooks.shown(await in_thread(display_hooks.run, hook, payload, config.env, config.cwd))
            text = text if shown is None else shown
        return text
