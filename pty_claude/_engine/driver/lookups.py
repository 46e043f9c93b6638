"""The core's `Lookups`: what it asks of the configuration, the disk and the plan."""

from collections.abc import Callable, Sequence

from pty_claude._claude.cli.call import Call
from pty_claude._claude.cli.prompt import Prompt
from pty_claude._claude.launch import changes, startup
from pty_claude._claude.launch.launch import Launch
from pty_claude._claude.screen import dialogs
from pty_claude._claude.setup import models, plan_mode, plugins
from pty_claude._claude.setup.restrictions import Restriction
from pty_claude._dialog import Dialog, DialogKind
from pty_claude._engine.driver.program import Program
from pty_claude._engine.frontend import Frontend
from pty_claude._errors import ClaudeError
from pty_claude._values import ToolCall


class Lookups:
    def __init__(
        self, launch: Launch, program: Program, frontend: Frontend, waiting: Callable[[], Sequence[Prompt]]
    ) -> None:
        self._launch, self._program, self._frontend, self._waiting = launch, program, frontend, waiting
        self.last_prompt: Prompt | None = None
        self.with_screen, self.exit_error = program.with_screen, program.exit_error
        self.lack_of_room, self.warn_of_lost_rows = program.lack_of_room, program.warn_of_lost_rows

    def next_prompt(self) -> tuple[Prompt, int] | None:
        if not (left := list(self._waiting())):
            return None
        self.last_prompt = self._frontend.next_prompt(left)
        self._program.report.prompts.append(self.last_prompt)
        return self.last_prompt, len(self._waiting()) - len(left)

    def may_have_hooks_at(self, event: str) -> bool:
        return self._launch.config.may_have_hooks_at(event)

    def lists_hooks_at(self, event: str, in_plugins_too: bool) -> bool:
        launch = self._launch
        found = plugins.enabled(launch.call.arguments, launch.config).values() if in_plugins_too else ()
        return bool(launch.config.hooks_that_run(event)) or any(each and event in each.hooked_events for each in found)

    def longest_hook_s(self, event: str) -> float:
        return self._launch.config.longest_hook_s(event)

    def hooks_switch(self) -> str | None:
        return self._launch.read_config().hooks_off

    def has_saved_schedule(self) -> bool:
        return self._launch.config.has_saved_schedule

    def agent_names_a_model(self, agent: str) -> bool:
        return self._launch.config.agent_names_a_model(agent)

    def can_ask_hooks_about(self, model: str, choice: models.Choice) -> bool:
        return models.can_be_asked_about(model, choice, self._launch.config.env)

    def plan_mode_needs_consent(self, call: ToolCall, is_read_only: bool | None, by_rule: bool | None) -> bool:
        config, mode = self._launch.config, self._launch.plan.mode
        gaps = plan_mode.Gaps(
            mode.may_bypass, mode.lacks_classifier, config.cwd, config.plans_folder, config.allow_rules
        )
        return plan_mode.needs_consent(call, gaps, is_read_only, by_rule)

    def may_forbid(self, restrictions: tuple[Restriction, ...], call: ToolCall) -> bool:
        return any(each.may_forbid(call, self._launch.config.cwd) for each in restrictions)

    def replan(self, obstacle: str | Dialog, skills: list[str]) -> bool:
        launch = self._launch
        if isinstance(obstacle, Dialog) and obstacle.kind is DialogKind.SETTINGS_ERROR:
            return launch.replan_for_skipped_settings(obstacle.text)
        if skills:
            launch.hide_other_skills(skills)
        named = dialogs.obstacle(obstacle) if isinstance(obstacle, Dialog) else obstacle
        return bool(named) and launch.replan_to_avoid(named)

    def replan_after_exit(self) -> bool:
        return bool(cause := startup.cause_of_exit(self._program.last_words())) and self._launch.replan_to_avoid(cause)

    def amend(self, change: Callable[[Call], Call], mode: str, servers_off: frozenset[str]) -> None:
        def changed(call: Call) -> Call:
            return change(
                changes.set_mode(call.replace(servers_off=servers_off), mode, self._launch.plan.mode.may_bypass)
            )

        self._launch.amend(changed, goes_on=bool(self._program.conversation))

    def prepare_renewal(self) -> None:
        self._program.was_renewed = True
        if self._program.has_exited or self._launch.child.is_stopped:
            raise ClaudeError("the standby's Claude Code does not run")

    def end_standby(self, report: str | None) -> None:
        self._launch.call, self._launch.standby = self._launch.call.replace(stands_by=False), "used"
        self._program.begin_report(report)
