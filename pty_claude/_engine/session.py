"""The engine's only door. A `Session` drives one Claude Code, and tells its `Frontend` what happens."""

from __future__ import annotations

import asyncio
import contextlib
import gc
import signal
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING

from pty_claude._claude.cli.call import Call, tool_prefix
from pty_claude._claude.cli.prompt import Prompt
from pty_claude._claude.hooks.description import description_of
from pty_claude._claude.launch import startup
from pty_claude._claude.launch.launch import Launch
from pty_claude._claude.records.status import Activity
from pty_claude._codec import Json
from pty_claude._dialog import Dialog, Option
from pty_claude._engine import observations as seen
from pty_claude._engine import readiness, renewal
from pty_claude._engine.attachment import Attachment, Windows
from pty_claude._engine.bridge import Bridge
from pty_claude._engine.dialogs import Dialogs
from pty_claude._engine.feed import Feed
from pty_claude._engine.frontend import Frontend
from pty_claude._engine.in_force import InForce
from pty_claude._engine.interrupts import Interrupts
from pty_claude._engine.link import Link
from pty_claude._engine.lookout import Lookout
from pty_claude._engine.mode_switch import ModeSwitch
from pty_claude._engine.opening import Opening
from pty_claude._engine.person import Person
from pty_claude._engine.program import Program
from pty_claude._engine.prompts import Prompts
from pty_claude._engine.replay import Replay
from pty_claude._engine.resumption import Resumption
from pty_claude._engine.steering import Steering
from pty_claude._engine.turns import Turns
from pty_claude._engine.typist import Typist
from pty_claude._engine.uptake import LONGEST_HOLD_S, Uptake, UptakeWatch
from pty_claude._errors import ClaudeError, UsageError
from pty_claude._events import Delta, Event, TurnEnded, TurnStarted
from pty_claude._system.clock import awake
from pty_claude._system.conditions import Conditions
from pty_claude._system.files.watcher import Watcher
from pty_claude._system.terminal.child import adopt_orphans
from pty_claude._system.threads import in_thread
from pty_claude._values import Cost, Facts, Stop, Turn

if TYPE_CHECKING:
    from pty_claude._engine.report import Report

__all__ = ["Frontend", "Replay", "Session"]

_TICK_S = 0.05
_WAITING_TICK_S = 0.2
_RESTING_TICK_S = 0.5
_LONG_WORK_S = 1.0
_LONGEST_START_S = 30.0  # by the wall clock, which counts a laptop's sleep
_LOG_LAG_S = 1.0


class Session:
    def __init__(self, launch: Launch, frontend: Frontend) -> None:
        self._launch, self._frontend = launch, frontend
        call, plan, cwd = launch.call, launch.plan, launch.config.cwd
        self.in_force = InForce(lambda: launch.call)
        self._conditions = conditions = Conditions()
        self._turns = turns = Turns(launch.capabilities)
        self._program = program = Program(launch, conditions, self._on_output)
        self._feed = feed = Feed(launch, program, turns, self._tell)
        self._prompts = prompts = Prompts(
            turns,
            feed.observe,
            frontend,
            launch.inquiry.capabilities,
            program.can_enter,
            lambda: launch.plan.hears_keyword,
        )
        admits = Opening(launch.config.has_agent, program.hook_log, turns, feed.observe, prompts, conditions).admits
        self._link = feed.link = link = Link(
            self.in_force,
            cwd,
            launch.capabilities,
            turns,
            feed.observe,
            feed.learn,
            frontend,
            program,
            admits,
            lambda: self.facts.permission_mode,
            conditions,
        )
        link.on_prompt = launch.aftercare.hide_session
        self._person = person = Person(program, turns, link.permissions, conditions)
        self._interrupts = Interrupts(program, turns, feed.observe, link, prompts, person, conditions)
        module, settings = (partial(self._on_hook, each) for each in (link.on_module, link.on_settings_hook))
        self._bridge = Bridge(module, settings, link.on_server, self._on_hook_error)
        self._lookout = lookout = Lookout(call.attended, call.skip_startup_dialogs, plan.hooks)
        self._dialogs = Dialogs(program, lookout, link.permissions, person, frontend, conditions, self._restart)
        self._mode_switch = ModeSwitch(
            program, turns, link, prompts, self._dialogs, person, conditions, feed.learn_mode
        )
        self._resumption = Resumption(
            launch, self.in_force, program, turns, link, prompts, conditions, self._resume, lambda: feed.shell_folder
        )
        self._typist = Typist(program, turns, prompts, person, conditions, self._box_is_taken, lambda: self.facts)
        self._steering = steering = Steering(program, turns, feed.observe, link, prompts, conditions)
        link.between_rounds = lambda: steering.join(self.facts)
        self._uptake = UptakeWatch()
        self._ended_before = 0  # turns, when this process was started
        self._windows = Windows(program)
        self._loop = asyncio.get_running_loop()
        self._watcher = Watcher(self._look)
        self._timer: asyncio.TimerHandle | None = None
        self._report: Report | None = None
        self._ready = self._closing = self._was_renewed = False
        # Before the first look: on busy cores Claude Code can answer the prompt on its stdin while we still import.
        if launch.first and plan.prompt_on_stdin:
            feed.observe(seen.PromptSent(launch.first))
        elif launch.first:
            self._prompts.add(launch.first)
        self._loop.add_signal_handler(signal.SIGCHLD, self._look)
        adopt_orphans()
        gc.freeze()  # the modules are here to stay
        gc.enable()

    # Its state

    @property
    def ready(self) -> bool:
        """It takes prompts."""
        return self._ready

    @property
    def failure(self) -> Exception | None:
        return self._conditions.failure

    @property
    def facts(self) -> Facts:
        return self._feed.facts

    @property
    def started_at(self) -> int | None:
        """When the present Claude Code did, as its status file has it."""
        return self._program.started_at

    @property
    def model(self) -> str | None:
        return self._link.module.model or self.facts.model

    @property
    def permission_mode(self) -> str:
        return self.facts.permission_mode or self._launch.plan.mode.likely

    @property
    def cost(self) -> Cost:
        return (self._closing and self._turns.recorded_cost) or self._link.guards.spending.so_far()

    @property
    def dialog(self) -> Dialog | None:
        return self._dialogs.shown

    @property
    def attached(self) -> bool:
        return bool(self._windows)

    @property
    def waiting(self) -> tuple[Prompt, ...]:
        return self._prompts.waiting

    @property
    def prompt_is_unrecorded(self) -> bool:
        return bool(self._turns.sent)

    @property
    def turn(self) -> Turn | None:
        return self._turns.current

    @property
    def last_turn(self) -> Turn | None:
        return self._turns.last

    @property
    def working(self) -> bool:
        return bool(self.waiting) or self._turns.running

    @property
    def is_unused(self) -> bool:
        """Not even another session has sent it a message."""
        return renewal.is_unused(self._program, self._turns)

    @property
    def has_background_tasks(self) -> bool:
        return self._turns.has_background_tasks

    @property
    def has_background_agents(self) -> bool:
        return self._turns.has_background_agents

    @property
    def awaits_wakeup(self) -> bool:
        return self._turns.awaits_wakeup(awake())

    @property
    def may_restart(self) -> bool:
        """Whether a new process on the same conversation would have all that this one has."""
        return not (self.working or self.attached or self._person.draft.exists) and self._resumption.loses_nothing

    @property
    def at_rest(self) -> bool:
        """No turn runs, and none will follow without a new prompt."""
        return not (self.working or self.awaits_wakeup) and (not self._turns.last or self._turns.at_rest(awake()))

    @property
    def only_a_flush_is_missing(self) -> bool:
        """Whether the one turn is surely over although the transcript is behind. Closing writes it out at once."""
        launch, program = self._launch, self._program
        can = launch.capabilities.reports_activity and launch.capabilities.flushes_on_hangup
        looks_over = launch.plan.idle_means_done and not launch.resumed and self._turns.first_turn_looks_over
        recorded = can and looks_over and bool(program.transcript)
        return recorded and program.log.shows_plain_answer and not program.has_subagents

    async def until(self, holds: Callable[[], object]) -> None:
        """Wait for as long as Claude Code works. If the session fails, this raises the cause."""
        await self._conditions.until(holds)

    def recheck(self) -> None:
        """Call this after a change of your own that an `until` may be waiting for."""
        self._loop.call_soon(self._look)

    # What it can be asked

    async def start(self) -> None:
        """After this, or its failure, the caller must `close`."""
        launch, link = self._launch, self._link
        try:
            await link.guards.load_schema(launch.config.schema_attempts)
            self._report_to(launch.call.arguments.last("--debug-report"))
            await self._bridge.serve(launch.listener.detach())
        except Exception as error:
            self._conditions.fail(error)
            raise
        self._serving = self._conditions.spawn(self._serve())
        self._look()
        launch.aftercare.sweep()

    def _report_to(self, path: str | None) -> None:
        if path:
            from pty_claude._engine import report

            self._report = report.Report(path, self._launch, time.time() if self._was_renewed else self._launch.began)

    def stand_by(self) -> None:
        """Let no request go to the model until `take_up`."""
        self._link.stand_by()

    async def renew(self, first: Prompt | None) -> None:
        """Make a Claude Code that has waited like a new one, or raise why not."""
        self._was_renewed = True
        await renewal.check(first, self._program, self._turns, self._conditions)
        await renewal.renew(self._link.module, self.facts)

    def take_up(self, first: Prompt | None, report: str | None) -> None:
        """The call that it has stood by for."""
        self._launch.call = self._launch.call.replace(stands_by=False)
        self._link.end_standby()
        try:
            self._report_to(report)
            if first:
                self._prompts.add(first)
        except OSError as error:
            self._conditions.fail(error)
        self._look()

    def submit(self, prompt: Prompt) -> None:
        self._prompts.add(prompt)
        self.recheck()

    async def choose(self, option: Option, text: str = "", text_is_optional: bool = False) -> None:
        """Answer `dialog`."""
        await self._dialogs.choose(option, text, text_is_optional)

    async def interrupt(self, agents_too: bool = False) -> None:
        """Cancel the turn that runs or is about to, and wait for its end. With `agents_too`, background ones stop."""
        await self.until(lambda: self._turns.running or not self.waiting or self.dialog)
        if agents_too:
            await self._interrupts.stop_agents()
        try:
            await self._interrupts.stop_turn()
        finally:
            self.recheck()

    async def make_way(self) -> None:
        """End the turn that runs, so that the next prompt has its own at once."""
        await self._interrupts.make_way()
        self.recheck()

    async def stop_task(self, task_id: str) -> None:
        """One that has ended is left at that."""
        if self._feed.narrator and self._feed.narrator.tasks.runs(task_id):
            await self._interrupts.stop_task(task_id)

    def withdraw_prompts(self, fits: Callable[[Prompt], bool]) -> list[Prompt]:
        """Take back some that wait."""
        return self._prompts.withdraw(fits)

    async def check_model(self, model: str) -> None:
        """Raises if a hook or the settings forbid a switch to it."""
        async with self.same_process():
            await self._link.module.wait_if_late()
            await self._link.model_switch.check(model, self.facts.chosen_model)

    async def set_model(self, model: str) -> None:
        """For this process only. Claude Code's own /model would save it to the user's settings."""
        async with self.same_process():
            await self.check_model(model)
            self._link.module.use_model(None if model == "default" else model)

    async def set_effort(self, effort: str | None) -> None:
        """Likewise. None goes back to the one that it started with."""
        async with self.same_process():
            await self._link.module.wait_if_late()
            self._link.module.use_effort(effort)

    async def set_mode(self, mode: str) -> None:
        """Returns early if a permission request is open, since whoever asks for the mode may hold its answer."""
        async with self.same_process():
            await self._mode_switch.to(mode)

    async def resume_with(self, change: Callable[[Call], Call]) -> None:
        """Go on in a new process, once the turns that are due have ended. Its prompts must be held back meanwhile."""
        await self._resumption.make(change)

    def same_process(self) -> contextlib.AbstractAsyncContextManager[None]:
        """Inside it, no resume is under way and none begins. So do not call `resume_with` there."""
        return self._resumption.same_process()

    @property
    def can_hide_servers(self) -> bool:
        return self._link.module.runs and self._launch.capabilities.module_hides_tools

    async def hide_servers(self, names: frozenset[str]) -> None:
        """Keep the tools of those from the model, and of no others. The servers go on running."""
        prefixes = {name: tool_prefix(name) for name in names}
        async with self.same_process():
            self._feed.learn(description_of(await self._link.module.order("hide servers", prefixes=prefixes)))

    async def refresh_facts(self) -> None:
        async with self.same_process():
            await self._describe()

    async def _describe(self) -> None:
        if self._link.module.runs:
            self._feed.learn(description_of(await self._link.module.order("describe")))

    async def about_server(self, name: str) -> Json:
        """Its `error` or its `serverInfo`, where Claude Code has logged that."""
        if self.facts.servers.get(name) in ("failed", "connected"):
            await self._conditions.pause(_LOG_LAG_S, lambda: self._program.log.about_server(name))
        return self._program.log.about_server(name)

    async def context_usage(self, detail: str) -> Json:
        """Claude Code's own breakdown."""
        async with self.same_process():
            await self._link.module.wait_if_late()
            return dict(await self._link.module.order("context", detail=detail))

    def name_prompt(self, row_id: str | None, names: list[str]) -> None:
        """Have a prompt stored under the caller's own id."""
        if row_id and names and self._program.transcript:
            self._feed.archive.name(self._program.transcript, row_id, names)

    async def rewind_files(self, prompt: str, dry_run: bool) -> Json:
        from pty_claude._claude.records import checkpoints

        launch, row_id = self._launch, self._feed.archive.row_named(prompt)
        if not launch.config.wants_checkpoints:
            raise UsageError("File rewinding is not enabled.")
        rewind = partial(checkpoints.rewind, launch.records, self._program.transcript, launch.config.cwd, row_id)
        # To count the changed lines of a large file is slow. But no prompt may pass a real rewind.
        return await in_thread(lambda: rewind(dry_run=True)) if dry_run else rewind(dry_run=False)

    def attach(self, show: Callable[[bytes], None]) -> Attachment:
        """Put a person at the screen. `show` gets all that Claude Code paints, until they detach."""
        return self._windows.add(show, self._person.press)

    async def close(self, stop: Stop | None = None, hurried: bool = False) -> None:
        """End Claude Code and report the rest of its transcript. `stop` is why, if a turn may still be running.

        A `hurried` close does not wait for slow SessionEnd hooks.
        """
        launch = self._launch
        self._closing = True
        self._watcher.watch()  # giving up an inotify watch takes a while, so let it overlap
        self._link.module.close()
        failure = self._conditions.start_over()
        try:
            await self._program.hang_up(awaits_hooks=not hurried)
            self._feed.read(awake(), self._report, last_time=True)
            self._feed.observe(seen.Exited(stop))
            if self._was_renewed and self._program.transcript and not self._program.conversation:
                launch.folder.discard_too(self._program.transcript)  # or --continue would find it
        finally:
            self._conditions.fail(failure or ClaudeError("the session was closed"))
            if self._report:
                self._report.save(failure, self._link.module.loss)
            self._warn()
            for failed in launch.aftercare.finish():
                self._frontend.warn(f"Warning: {failed}")

    # Feeding it prompts

    async def _serve(self) -> None:
        launch, link = self._launch, self._link
        lists_plugins = launch.call.prints_events and launch.config.has_plugins
        listing = asyncio.ensure_future(in_thread(launch.inquiry.plugins)) if lists_plugins else None
        await self.until(lambda: self._program.keyboard.box_shown or self._turns.current)
        await self._program.wait_out_the_offer()
        if await self._program.is_in_the_wrong_mode():
            self._conditions.spawn(self._restart())
            return
        plan, capabilities, conditions = launch.plan, launch.capabilities, self._conditions
        starting_s = min(time.time() - launch.began, _LONGEST_START_S)
        if plan.module:
            await link.module.wait_if_it_ran_before(lambda: link.evidence.log.module_failed)
        await readiness.find_hooks(plan, starting_s, capabilities, link, conditions)
        log, connecting_s = self._program.log, launch.config.connecting_s
        servers = await readiness.await_servers(plan, log, connecting_s, capabilities, link.module, conditions)
        link.prove_servers(plan.relays)
        if await readiness.is_passed_by(plan, self._program, link):
            launch.hide_other_skills([*(each.name for each in self.facts.commands or ()), *(self.facts.skills or ())])
            if launch.replan_to_avoid(startup.PASSED_BY):
                self._conditions.spawn(self._restart())
                return
        if servers:  # the module, if it runs, described the session before their tools came
            with contextlib.suppress(ClaudeError):
                await self._describe()
        if self._program.substitution and not link.module.runs:  # the module would have undone it
            raise UsageError(
                f"Claude Code has chosen another model than print mode would. {self._program.substitution}"
            )
        if link.unmet_need:
            raise UsageError(link.unmet_need)
        states = {**self.facts.servers, **servers, **dict.fromkeys(launch.call.servers_off, "disabled")}
        plugins = (*(await listing if listing else ()), *log.built_in_plugins)
        self._feed.change(servers=states, plugins=plugins)
        self._ready = True
        self._feed.observe(seen.BecameReady())
        self._conditions.check()
        while True:
            await self._typist.enter_next(await_echo=bool(servers))
            self.recheck()

    def _box_is_taken(self) -> bool:
        return self._dialogs.block_the_box or self._interrupts.use_the_box or bool(self._link.unmet_need)

    async def _restart(self) -> None:
        turns = self._turns
        if turns.ended > self._ended_before or turns.current or (turns.sent and not self._launch.plan.prompt_on_stdin):
            raise self._program.keyboard.error("Claude Code showed a start-up dialog after it had our prompt")
        await self._replace_process(None)

    async def _resume(self, conversation: str | None) -> None:
        self._feed.change(servers={}, model=None, permission_mode=None)
        await self._replace_process(conversation)
        await self.until(lambda: self._ready)
        await self._conditions.pause(_LOG_LAG_S, lambda: self._program.keyboard.mode)
        self._feed.change(permission_mode=self._program.keyboard.mode)

    async def _replace_process(self, conversation: str | None) -> None:
        self._closing, self._ready, self._ended_before = True, False, self._turns.ended
        self._serving.cancel()
        self._link.module.close()
        await self._program.hang_up(awaits_hooks=bool(conversation))
        self._program.start_again(conversation)
        self._link.expect_anew()
        self._lookout.begin_startup()
        self._serving = self._conditions.spawn(self._serve())
        self._closing = False

    # Watching it

    def _on_output(self, data: bytes) -> None:
        self._windows.on_output(data)
        if not self._only_waits:
            self._look()

    async def _on_hook(self, answer: Callable[[str, Json], Awaitable[Json]], channel: str, said: Json) -> Json:
        if self._report:
            self._report.note("hook", channel.partition(" ")[0])
        try:
            return await answer(channel, said)
        finally:
            self.recheck()

    def _on_hook_error(self, error: Exception) -> None:
        if not self._closing:  # or a hook that the failure woke would cut the clean-up short
            self._conditions.fail(error)

    @property
    def _only_waits(self) -> bool:
        """In a long request or tool run, news comes by the files and the hooks. What is painted is the spinner."""
        busy = self._turns.activity is Activity.BUSY and self._launch.capabilities.reports_activity
        pressing = self._dialogs.are_being_answered or self._prompts.typing.locked() or self.attached
        return busy and not (pressing or self._closing) and self._turns.quiet_for(awake()) > _LONG_WORK_S

    def _look(self) -> None:
        """Take in whatever is new. Every wake-up comes here, and a timer makes up for any that is lost."""
        exited = self._program.has_exited
        if not self._closing and not self.failure:
            try:
                now = awake()
                self._feed.read(now, self._report)
                self._feed.observe(seen.TimePassed())
                if exited:
                    self._on_exit()
                else:
                    self._keep_folder(now)
                    self._link.calls.look()
                    self._program.keep_house(is_working=not self._ready or self.working or self.has_background_tasks)
                    self._watcher.watch(*self._program.watched)
                    self._read_screen(now)
                    if self._ready:
                        self._warn()
            except Exception as error:
                self._conditions.fail(error)
        if self._timer:
            self._timer.cancel()
        resting = self._ready and self._turns.activity.is_idle and not (self.working or self._closing or self.attached)
        tick = _RESTING_TICK_S if resting else _WAITING_TICK_S if self._only_waits else _TICK_S
        self._timer = self._loop.call_later(tick, self._look)
        self._conditions.check()

    def _keep_folder(self, now: float) -> None:
        if listener := self._program.mend_folder(now):
            self._conditions.spawn(self._bridge.serve(listener))
            self._frontend.on_folder_restored()

    def _warn(self) -> None:
        for warning in self._program.take_warnings():
            self._frontend.warn(warning)

    def _read_screen(self, now: float) -> None:
        turns, program = self._turns, self._program
        if self._report:
            self._report.screen(program.terminal.display.text, turns.activity)
        if not turns.last:
            program.read_notices()
        self._person.look(self.dialog is not None, now)
        self._windows.look(self._needs_full_size())
        if not self._windows.await_repaint:
            # What a person has left on the screen costs a waiting prompt an error, and not the session.
            has_work = (
                turns.running if program.keyboard.was_shared and self._ready else not (turns.last and self.at_rest)
            )
            self._dialogs.look(turns.activity, self.attached, has_work, self._prompts.one_is_next, now)
        unrecorded = turns.sent and self._ready and not (self._prompts.typing.locked() or turns.activity.is_occupied)
        if unrecorded and not self._steering.awaits_hooks:
            self._check_uptake(now)

    def _needs_full_size(self) -> bool:
        """Whether a dialog is open that we may have to read, and an attached window could cut it."""
        if self.dialog or not self.attached:
            return self.dialog is not None
        keyboard = self._program.keyboard
        is_asked = self._turns.activity is Activity.WAITING and not keyboard.box_shown
        return (is_asked or keyboard.dialog is not None) and not self._person.panel

    def _check_uptake(self, now: float) -> None:
        program, keyboard = self._program, self._program.keyboard
        is_held = keyboard.spinner_shown or program.log.hooks.plugins_are_starting
        uptake = self._uptake.look(self._turns.quiet_for(now), is_held, now)
        if uptake is Uptake.STUCK:
            raise keyboard.error(f"Claude Code has held the prompt for {LONGEST_HOLD_S} s without starting on it")
        if uptake is Uptake.LOST:
            lost = "the prompt never appeared in the transcript" if program.transcript else "no transcript appeared"
            raise keyboard.error(f"{lost} under {self._launch.records}")

    def _on_exit(self) -> None:
        starting = not (self._ready or self.turn)
        if starting and self._program.would_start_otherwise_after_exit():
            self._closing = True
            self._conditions.spawn(self._restart())
            return
        when = "in the middle of a turn" if self._turns.running else "unexpectedly"
        raise self._program.exit_error(when if self._ready else "while starting", starting)

    def _tell(self, event: Event) -> None:
        if isinstance(event, TurnStarted):
            self._dialogs.turn_started()
        elif isinstance(event, TurnEnded):
            self._dialogs.turn_ended(event.turn)
        # Approving a plan changes the mode, and only the screen says so.
        call = self._launch.call
        may_differ = (call.attended or call.live) and self._ready and not isinstance(event, Delta)
        if mode := may_differ and not self._link.guards.holds and self._program.keyboard.mode:
            self._feed.learn_mode(mode)
        self._frontend.on_event(event)
