"""Answer print mode's slash commands whose interactive version would open a dialog or save a setting."""

from collections.abc import Callable
from typing import NamedTuple

from pty_claude._claude import plugin
from pty_claude._claude.cli.prompt import Prompt
from pty_claude._claude.hooks import reports
from pty_claude._claude.hooks.description import Usage, usage_of
from pty_claude._claude.launch.changes import EFFORTS
from pty_claude._engine.core.context import Context, Part
from pty_claude._engine.core.gate.gate import Gate
from pty_claude._engine.core.scheduler import within
from pty_claude._engine.core.waits import Patience
from pty_claude._errors import UsageError

_ASKING = ("", "status", "current", "help", "-h", "--help")  # arguments that change nothing
_SAVES = "with a value, it saves that to your settings. Give the setting in --settings instead"


class Answer(NamedTuple):
    text: str
    is_a_command: bool = False  # the text is to be typed in the prompt's place, and Claude Code answers it
    apply: Callable[[], None] = lambda: None  # makes the change that the text tells of


class CommandAnswers(Part):
    """Each figure in an answer is Claude Code's own, and each change lasts only for the session."""

    def __init__(self, context: Context, gate: Gate) -> None:
        super().__init__(context)
        self._gate = gate

    async def await_late_module(self) -> None:
        """For what only the module can do."""
        module = self.module
        left_s = module.may_load_until - self.context.now
        await within(Patience.LATE_MODULE, lambda: module.runs or module.is_broken, plus=left_s)

    async def usage(self) -> Usage:
        said, spending = await self.module.order("usage"), self.context.spending
        return usage_of(said, spending.so_far(), spending.spent)

    async def to(self, prompt: Prompt) -> Answer:
        """Changes nothing. Raises if the command, with these arguments, is refused."""
        await self.await_late_module()
        given = prompt.arguments
        is_asking = given.lower() in _ASKING
        match prompt.command:
            case "usage" | "cost" | "stats":
                return Answer(reports.cost_and_limits(await self.usage(), self.module.has_seen_a_request))
            case "model" | "effort" if self.context.call.attended and not is_asking:
                raise UsageError("a lasting session would lose that change when its Claude Code is next started")
            case "model":
                return await (self._tell_model() if is_asking else self._switch_model(given))
            case "effort":
                return self._tell_effort() if is_asking else self._switch_effort(given.lower())
            case "mcp" if is_asking:
                return self._tell_servers()
            case "mcp":
                raise UsageError("it takes no action here. In a live run, send mcp_toggle or mcp_reconnect")
            case "config" | "settings" if is_asking:
                return Answer(reports.settings(await self.module.order("config")))
            case "output-style" if is_asking:
                return Answer("/output-style", is_a_command=True)
            case "agents":
                return self._tell_of_agents()
        raise UsageError(_SAVES)

    def _tell_of_agents(self) -> Answer:
        """Claude Code's list says whether its dialog has given way to a note."""
        if not any(
            each.name == "agents" and "(removed)" in each.description for each in self.context.facts.commands or ()
        ):
            raise UsageError("in this release of Claude Code it may open a dialog")
        return Answer("/agents", is_a_command=True)

    async def _tell_model(self) -> Answer:
        said = await self.module.order("model choice")
        usage = f"Usage: /model <name>. Available: {', '.join([*said['aliases'], 'or a full model ID'])}."
        return Answer(f"Current model: `{self.module.model or said['own']}`\n{usage}")

    async def _switch_model(self, model: str) -> Answer:
        module = self.module
        if len(model.split()) > 1:
            raise UsageError("it takes the name of one model")
        module.confirm(model, "changing the model")
        if model == "default" and self.context.facts.chosen_model != model:
            raise UsageError("only a new start can find the default model. In a live run, send set_model")
        await self._gate.model_switch.check(model)

        def switch() -> None:
            module.model = None if model == "default" else model

        return Answer(f"Set model to `{model}` for this session only", apply=switch)

    def _tell_effort(self) -> Answer:
        if self.module.effort:
            return Answer(f"Effort level: {self.module.effort} (this session only)")
        return Answer("/effort status", is_a_command=True)

    def _switch_effort(self, effort: str) -> Answer:
        module = self.module
        if effort.split()[0] == "ultracode":
            raise UsageError("interactive Claude Code would save ultracode to your settings")
        if effort not in (*EFFORTS, "auto"):
            return Answer(f"Unknown option: {effort}. Options: {', '.join(EFFORTS)}, auto")
        module.confirm(effort, "changing the effort")

        def switch() -> None:
            module.effort = None if effort == "auto" else effort

        shown = "the one that the session started with" if effort == "auto" else effort
        return Answer(f"Set effort level to {shown} (this session only)", apply=switch)

    def _tell_servers(self) -> Answer:
        states = {name: state for name, state in self.context.facts.servers.items() if name != plugin.OUR_SERVER}
        return Answer(reports.servers(states))
