"""Drive one Claude Code: gather what its terminal, files and hooks say, and feed it prompts one at a time."""

from __future__ import annotations

import asyncio
import contextlib
import gc
import os
import signal
import time
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any

from pty_claude._claude import commands, screen
from pty_claude._claude.launch import Launch
from pty_claude._claude.prompt import Prompt
from pty_claude._claude.release import Release
from pty_claude._codec import Json
from pty_claude._engine import ending, readiness
from pty_claude._engine.bridge import Bridge
from pty_claude._engine.follower import Follower
from pty_claude._engine.hooks import Hooks
from pty_claude._engine.keyboard import Keyboard
from pty_claude._engine.lookout import Lookout
from pty_claude._engine.partner import Partner
from pty_claude._engine.turns import Turns
from pty_claude._errors import ClaudeError
from pty_claude._events import Dialog, DialogChanged, Event, Facts, Option, Stop, Turn, TurnEnded, TurnStarted
from pty_claude._system.child import adopt_orphans
from pty_claude._system.conditions import Conditions
from pty_claude._system.terminal import Terminal
from pty_claude._system.watcher import Watcher

if TYPE_CHECKING:
    from pty_claude._engine.report import Report

_TICK_S = 0.05
_WAITING_TICK_S = 0.2
_RESTING_TICK_S = 0.5
_LONG_WORK_S = 1.0
_UNRECORDED_S = 10.0
_EXIT_S = 5.0
_EXIT_WITH_HOOKS_S = 65.0  # the user's SessionEnd hooks may take a minute
_PAINTING_S = 0.1
_NOBODY_TO_ASK = "Permission was not granted, and nobody is here to ask. Go on without it."


class Session:
    def __init__(self, launch: Launch, partner: Partner) -> None:
        self.launch, self._partner = launch, partner
        self.facts = Facts(cwd=launch.config.cwd)
        self.turns = Turns(self.facts)
        self.conditions = Conditions()
        self.hooks = Hooks(launch, self.turns, partner, self.conditions)
        self.waiting: list[Prompt] = []
        self.ready = False
        self.dialog: Dialog | None = None  # one that the partner has been shown
        self._loop = asyncio.get_running_loop()
        self._watcher = Watcher(self.look)
        self._tasks: set[asyncio.Task[None]] = set()
        self.keys = asyncio.Lock()  # held by whoever types into the input box
        self._timer: asyncio.TimerHandle | None = None
        self._answering = self._closing = self._was_busy = False
        self._release: Release | None = None
        self._report: Report | None = None
        # Before the first look: on busy cores Claude Code can answer the prompt on its stdin while we still import.
        if launch.first and launch.plan.prompt_on_stdin:
            self.turns.expect(launch.first, time.monotonic())
        elif launch.first:
            self.waiting.append(launch.first)
        self._take_child()
        self._loop.add_signal_handler(signal.SIGCHLD, self.look)
        adopt_orphans()
        gc.freeze()  # the modules are here to stay
        gc.enable()

    def _take_child(self) -> None:
        launch, call = self.launch, self.launch.call
        self.terminal = Terminal(launch.child, self._on_output)
        self.keyboard = Keyboard(self.terminal, launch, self.conditions)
        self._follower = Follower(launch)
        self._lookout = Lookout(call.attended, call.skip_startup_dialogs, launch.plan.hooks, launch.plan.settings_path)

    async def start(self) -> None:
        """After this, or its failure, the caller must `close`."""
        launch = self.launch
        self.hooks.load_schema()
        if path := launch.call.arguments.last("--debug-report"):
            from pty_claude._engine import report

            self._report = report.Report(path, launch)
        await Bridge(self._on_hook, self.hooks.on_server, self.conditions.fail).serve(launch.listener.detach())
        self.spawn(self._serve())
        self.look()
        launch.folder.sweep()

    def submit(self, prompt: Prompt) -> None:
        self.waiting.append(prompt)
        self._loop.call_soon(self.look)

    async def until(self, holds: Callable[[], object]) -> None:
        """Wait for as long as Claude Code works. The lookout ends the wait if it stops to show something strange."""
        await self.conditions.within(None, holds)

    @property
    def working(self) -> bool:
        return bool(self.waiting) or self.turns.running

    @property
    def at_rest(self) -> bool:
        return not self.waiting and (
            self.turns.at_rest(time.monotonic()) or not (self.turns.running or self.turns.last)
        )

    @property
    def only_a_flush_is_missing(self) -> bool:
        """Whether the last turn is surely over although the transcript is behind. Closing writes it out at once.

        Hooks, tools and commands can all make Claude Code idle for a moment in mid-work, so they take the slow way.
        """
        launch, turns = self.launch, self.turns
        hooked = launch.config.has_hooks or launch.config.may_answer_permissions or launch.plan.needs_hooks
        return bool(
            not (hooked or launch.resumed or (launch.first and launch.first.command))
            and (turns.is_reported or not launch.plan.module)
            and self._was_busy
            and turns.activity == "idle"
            and (turns.expected or (turns.turn and not turns.turn.used_tools and not turns.last))
            and self._release
            and self._release.flushes_on_hangup
            and self._follower.path
            and not os.path.exists(self._follower.subagent_folder)
        )

    @property
    def cost(self) -> Json:
        return self.turns.cost if self._closing and self.turns.cost else self.hooks.limits.running_cost()

    # Observing

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        def finished(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and isinstance(error := task.exception(), Exception):
                self.conditions.fail(error)

        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(finished)

    def _on_output(self, data: bytes) -> None:
        self._partner.on_output(data)
        if not self._only_waits:
            self.look()

    @property
    def _only_waits(self) -> bool:
        """In a long request or tool run, news comes by the files and the hooks. What is painted is the spinner."""
        turns = self.turns
        busy = turns.activity == "busy" and not (turns.activity_is_a_guess or self._closing or self._answering)
        return busy and turns.still_for(time.monotonic()) > _LONG_WORK_S and not self.keys.locked()

    async def _on_hook(self, channel: str, payload: Json) -> Json:
        if self._report:
            self._report.note("hook", channel.partition(" ")[0])
        if channel == "step" and payload["main"] and not payload["index"] and not self.turns.running:
            self.hooks.new_turn()
        try:
            return await self.hooks.on_hook(channel, payload)
        finally:
            self._loop.call_soon(self.look)

    def look(self) -> None:
        """Take in whatever is new. Every wake-up comes here, and a timer makes up for any that is lost."""
        exited = self.launch.child.poll() is not None
        if not self._closing and not self.conditions.failure:
            try:
                now = time.monotonic()
                self._read_files(now)
                self._emit(self.turns.settle(now))
                if exited:
                    raise ending.exit_error(self.launch, self.keyboard, self.turns, self.ready)
                self._watcher.watch(*self._follower.watched)
                self._mind_the_screen(now)
            except Exception as error:
                self.conditions.fail(error)
        if self._timer:
            self._timer.cancel()
        resting = self.ready and not (self.working or self._closing or self._partner.attached) and self.turns.idle
        tick = _RESTING_TICK_S if resting else _WAITING_TICK_S if self._only_waits else _TICK_S
        self._timer = self._loop.call_later(tick, self.look)
        self.conditions.check()

    def _read_files(self, now: float, last_time: bool = False) -> None:
        follower, turns = self._follower, self.turns
        follower.read_status(search=self.keyboard.box_shown)
        self.facts.session_id = follower.status.get("sessionId")
        if not self._release and "version" in follower.status:
            self._release = Release(follower.status["version"])
            self.facts.version = self._release.version
        turns.joins_text_blocks = bool(self._release and self._release.joins_text_blocks)
        self.keyboard.keeps_up = bool(self._release and self._release.keeps_up_with_keys)
        turns.activity_is_a_guess = bool(follower.status) and not self._release
        turns.observe(self._activity(now), now)
        self._was_busy |= turns.activity == "busy" and turns.running
        for entry in follower.read(last_time):
            self._emit([*self.hooks.deltas.due(turns.turn)])
            if self._report:
                self._report.record(entry.record)
            self._emit(
                turns.record(entry.record, now)
                if entry.agent is None
                else turns.subagent_record(entry.record, entry.agent)
            )
        self._emit([*self.hooks.deltas.due(turns.turn)])

    def _activity(self, now: float) -> str:
        if not self.turns.activity_is_a_guess:
            return str(self._follower.status.get("status", "starting"))
        if self.keyboard.dialog:
            return "waiting"
        painting = self.turns.turn and now - self.terminal.painted_at < _PAINTING_S
        return "busy" if painting or screen.looks_busy(self.terminal.display.rows) else "idle"

    def _emit(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event, TurnEnded):
                for delta in self.hooks.deltas.due(event.turn, ending=True):
                    self._partner.on_event(delta)
                self.hooks.new_turn()
                self._show(None)
            self._partner.on_event(event)

    def _mind_the_screen(self, now: float) -> None:
        keyboard, turns = self.keyboard, self.turns
        sight: Dialog | str | None = keyboard.dialog
        if sight is None and (turns.activity == "waiting" or not (keyboard.box_shown or turns.activity == "busy")):
            sight = None if self._partner.attached else screen.still_parts(self.terminal.display.text)
        if self._report:
            self._report.screen(self.terminal.display.text, turns.activity)
        action = self._lookout.look(sight, self._answering or bool(self.hooks.asking), now)
        if action == "fail":
            raise keyboard.error("Claude Code shows a screen that pty-claude does not recognise, so no key was pressed")
        if action == "show" or not isinstance(sight, Dialog) or sight != self.dialog:
            self._show(sight if action == "show" and isinstance(sight, Dialog) else None)
        if action not in (None, "show") and isinstance(sight, Dialog):
            self._answering = True
            self.spawn(self._get_past(sight, str(action)))
        unrecorded = (
            turns.expected and self.ready and not self.keys.locked() and turns.activity not in ("busy", "waiting")
        )
        if unrecorded and turns.still_for(now) > _UNRECORDED_S:
            lost = "the prompt never appeared in the transcript" if self._follower.path else "no transcript appeared"
            raise keyboard.error(f"{lost} under {self.launch.config.dir}")

    def _show(self, dialog: Dialog | None) -> None:
        if dialog != self.dialog:
            self.dialog = dialog
            asks = self.hooks.left_to_dialog  # a person who is attached may have answered some
            asks[:] = [ask for ask in asks if not self.turns.has_result(ask.tool_use_id)]
            self._partner.on_event(DialogChanged(dialog, asks[0] if dialog and asks else None))

    async def _get_past(self, menu: Dialog, action: str) -> None:
        try:
            if action == "deny":
                no = screen.option_starting(menu, "No")
                assert no
                await self.keyboard.choose(menu, no, _NOBODY_TO_ASK, text_is_optional=True)
            elif action == "continue":
                self._partner.warn(menu.text)
                go_on = screen.option_starting(menu, "Continue")
                assert go_on
                await self.keyboard.choose(menu, go_on)
            else:
                if action == "avoid settings":
                    self._partner.warn(f"--settings is ignored, as print mode would ignore it:\n{menu.text}")
                error = self.keyboard.error(
                    "Claude Code shows a dialog that pty-claude cannot get past without saving an answer"
                )
                self._closing = True
                await self._hang_up(_EXIT_S)
                if not self.launch.again(action.removeprefix("avoid ")):
                    raise error
                self._take_child()
                self._closing = False
        finally:
            self._answering = False

    # Acting

    async def _serve(self) -> None:
        await self.until(lambda: self.keyboard.box_shown or self.turns.turn)
        await readiness.wait(self.launch, self.hooks, self.facts, self.conditions)
        self.ready = True
        self.turns.stir(time.monotonic())
        self.conditions.check()
        while True:
            await self._type_next()

    async def _type_next(self) -> None:
        turns = self.turns
        await self.until(lambda: (turns.bounced or self.waiting) and self._can_type)
        async with self.keys:
            if not self._can_type:
                return
            if prompt := turns.bounced:
                prompt.command = turns.bounced = None
            else:
                prompt = self._partner.take(self.waiting)
            if self._is_for_claude(prompt):
                turns.expect(prompt, time.monotonic())
                await self.keyboard.submit(prompt, self.hooks.loaded)

    @property
    def _can_type(self) -> bool:
        """Never while Claude Code works: a dialog could come up under the keys, and Enter would answer it."""
        turns = self.turns
        free = not (turns.turn or turns.expected or self._answering) and turns.activity not in ("busy", "waiting")
        return free and self.keyboard.box_shown

    def _is_for_claude(self, prompt: Prompt) -> bool:
        """If not, the prompt is a command that must not run here, and this answers it."""
        verdict = commands.verdict(prompt.command, self.facts.commands) if prompt.command else "run"
        why = "in interactive Claude Code it opens a dialog or saves to your settings"
        if prompt.command in commands.NEW_SESSION and not self.launch.release().reports_status:
            verdict, why = "refused", "this release of Claude Code does not say which session it then starts"
        if verdict == "literal":
            prompt.command = None
        if verdict in ("run", "literal"):
            return True
        turn = Turn(
            0,
            prompt.text,
            prompt.ticket,
            prompt.command,
            text=f"/{prompt.command} isn't available in this environment.",
        )
        if verdict == "refused":
            turn.stop = Stop("refused", f"/{prompt.command} is not supported by pty-claude: {why}.")
        self.turns.last = turn
        self._emit([TurnStarted(turn), TurnEnded(turn)])
        self._loop.call_soon(self.look)
        return False

    async def choose(self, option: Option, text: str, text_is_optional: bool = False) -> None:
        """Answer the dialog that the partner was shown."""
        menu = self.dialog
        assert menu
        asks = self.hooks.left_to_dialog
        asked = asks[:1] if screen.is_permission(menu) else []
        self._answering = True
        try:
            await self.keyboard.choose(menu, option, text, text_is_optional)
        finally:
            self._answering = False
        asks[:] = [ask for ask in asks if ask not in asked]
        self._show(None)

    # Ending

    async def close(self, stop: Stop | None = None) -> None:
        """End Claude Code and report the rest of its transcript. `stop` is why, if a turn may still be running."""
        self._closing = True
        self._watcher.watch()  # giving up an inotify watch takes a while, so let it overlap
        for task in self._tasks:
            task.cancel()
        failure, self.conditions.failure = self.conditions.failure, None
        try:
            await self._hang_up(_EXIT_WITH_HOOKS_S if self.launch.config.has_hooks and not stop else _EXIT_S)
            now, turns = time.monotonic(), self.turns
            self._read_files(now, last_time=True)
            turns.stop = stop or turns.stop
            self._emit(turns.end(now))
        finally:
            self.conditions.fail(failure or ClaudeError("the session was closed"))
            if self._report:
                self._report.save(failure)
            with contextlib.suppress(OSError), open(self.launch.stderr, errors="replace") as file:
                if self.launch.call.arguments.has("--debug-to-stderr"):
                    self._partner.warn(file.read())
            self.launch.folder.remove()

    async def _hang_up(self, patience: float) -> None:
        await ending.hang_up(self.terminal, self._follower.status.get("pid"), self.conditions, patience)
