"""Print mode prints what the user's MessageDisplay hooks make of a reply, and the transcript has only the reply.

The hooks module tells us their output where it sees those hooks. Elsewhere we run the commands that Claude Code has
just run for its screen. Words that neither way has dealt with are never passed on.
"""

from pty_claude._claude.hooks import hook_answers
from pty_claude._claude.hooks.hook_calls import CallersHook, Controls
from pty_claude._claude.records import history, rows, transcript
from pty_claude._codec import Json
from pty_claude._engine.core.context import Context, Part
from pty_claude._engine.core.gate.callbacks import Callbacks
from pty_claude._engine.core.gate.evidence import Evidence
from pty_claude._engine.core.outputs import Errands
from pty_claude._engine.core.scheduler import until, within
from pty_claude._engine.core.waits import Patience
from pty_claude._errors import ClaudeError

_EVENT = "MessageDisplay"
_UNAPPLIED = (
    "A MessageDisplay hook cannot be applied, so the reply is not printed. On a Team plan, under a policy or without "
    "the hooks module, pty-claude can apply only plain command hooks of settings and plugins"
)


class DisplayHooks(Part):
    """Works out the text to print for a block of a reply."""

    def __init__(self, context: Context, evidence: Evidence, callbacks: Callbacks) -> None:
        super().__init__(context)
        self._evidence, self._callbacks = evidence, callbacks
        self._callback_ids = [name for each in context.call.hooks.get(_EVENT, ()) for name in each["hookCallbackIds"]]
        # What the module has told.
        self.controls: Controls | None = None
        self.are_heard = False  # no plan or policy routes them past it
        self.running = 0
        self.outputs: list[tuple[str, str]] = []  # the text of a block, and what is to be printed for it

    @property
    def _hooks(self) -> list[Json]:
        started, controls = self.context.started, self.controls
        is_told = controls and not started.keeps_hooks_to_plugins
        of_settings = controls.display_hooks if controls and is_told else started.display_hooks
        return [*of_settings, *(controls.plugins_display_hooks if controls else ())]

    @property
    def claude_runs_some(self) -> bool:
        log = self.context.log
        return bool(self._hooks) or _EVENT in log.session_hook_events or _EVENT in log.matched

    @property
    def exist(self) -> bool:
        return bool(self._callback_ids) or self.claude_runs_some

    async def text_for(self, row: rows.Reply) -> str:
        path, turn = self.context.transcript.path or "", self.turns.current
        payload = {
            "session_id": history.session_id_of(path),
            "transcript_path": path,
            "cwd": transcript.folder_at(row) or self.context.started.cwd,
            "hook_event_name": _EVENT,
            "turn_id": turn and turn.row_id,
            "message_id": row.id,
            "index": 0,
            "final": True,
            "delta": row.text,
        }
        text = row.text
        if self.claude_runs_some:
            told = await self._from_module(row)
            text = await self._from_commands(row, payload) if told is None else told
        for name in self._callback_ids:
            shown = hook_answers.text_to_show(await self._callbacks.answer(CallersHook(name, payload, _EVENT, None)))
            text = text if shown is None else shown
        return text

    async def _from_module(self, row: rows.Reply) -> str | None:
        module = self.module

        def output() -> tuple[str, str] | None:
            return next((each for each in self.outputs if each[0] == row.text), None)

        while self.are_heard and module.runs and not (row.is_partial or output()):
            await until(lambda: output() or not (module.runs and (self.running or module.is_replying(main=True))))
            if not await within(Patience.DISPLAY_HOOKS, lambda: output() or (module.runs and self.running)):
                break
        if found := output():
            self.outputs.remove(found)
        return found[1] if found else None

    async def _from_commands(self, row: rows.Reply, payload: Json) -> str:
        """Only as many as Claude Code has run, so that our reading of the settings neither misses nor starts one."""
        from pty_claude._claude.hooks import display_hooks

        if row.is_partial:
            return ""  # half a secret may pass a filter for the whole
        hooks, log, text = display_hooks.distinct(self._hooks), self.context.log, row.text
        await self._evidence.await_line(_EVENT, lambda: _EVENT in log.matched)
        if log.matched.get(_EVENT) != len(hooks) or not all(map(display_hooks.can_run, hooks)):
            raise ClaudeError(_UNAPPLIED)
        for hook in hooks:
            shown = await self.context.do(Errands.run_display_hook, hook, payload)
            text = text if shown is None else shown
        return text
