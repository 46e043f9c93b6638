"""The arguments that Claude Code is started with: the caller's, as interactive mode takes them, and ours."""

import json
import os

from pty_claude._claude import plugin
from pty_claude._claude.cli import named_inputs
from pty_claude._claude.cli.call import Call
from pty_claude._claude.cli.prompt import DOCUMENTS
from pty_claude._claude.files import is_pipe, parse_object
from pty_claude._claude.launch import modes, settings
from pty_claude._claude.launch.situation import Situation
from pty_claude._claude.setup.config import Config
from pty_claude._codec import Json
from pty_claude._errors import UsageError

LONGEST_ARGUMENT = 100_000  # Linux refuses one of 128 KiB
_STAND_IN = "Your instructions are given separately. Follow them as your system prompt."
_PLAN_WORKFLOW = "Whenever plan mode is active, follow this in place of its reminder's Plan Workflow section:"


class CommandLine:
    """Builds the arguments of one plan, and the text of the files in the run's folder that they name."""

    def __init__(self, call: Call, folder: str) -> None:
        self._call, self._folder = call, folder
        self.files: dict[str, str] = {}
        self.agent_prompts: dict[str, str] = {}  # too long for an argument, so the module delivers them
        self.words: list[str] = []
        for argument in call.arguments.forwarded():
            self._forward(argument)

    def _forward(self, argument: str) -> None:
        name, _, value = argument.partition("=")
        if name == "--debug":  # its filter would hide from us what a hook has answered
            self.words.append(name)
        elif name == "--agents" and value:
            text = value if value.lstrip().startswith("{") else named_inputs.read(value, name)
            text, self.agent_prompts = fitted_agents(text)
            self.words.append(f"{name}={text}")
        elif name in ("--system-prompt", "--append-system-prompt") and len(value) * 4 > LONGEST_ARGUMENT:
            self._add_file(f"{name}-file", name[2:], value)
        elif name in named_inputs.PROMPT_FILES and is_pipe(value):  # we have emptied it
            self._add_file(name, name[2:], named_inputs.read(value, name))
        else:
            self.words.append(argument)

    def _add_file(self, flag: str, name: str, text: str) -> None:
        self.files[name] = text
        self.words.append(f"{flag}={os.path.join(self._folder, name)}")

    def _drop(self, *starts: str) -> None:
        self.words = [word for word in self.words if not word.startswith(starts)]

    def add_servers(self, ours: Json) -> None:
        self.words += [f"--mcp-config={value}" for value in self._call.arguments.values("--mcp-config")]
        if ours:
            self._add_file("--mcp-config", "servers.json", json.dumps({"mcpServers": ours}))

    def add_mode(self, mode: modes.Mode, has_thinking_display: bool) -> None:
        if not mode.may_bypass:
            self._drop(modes.MAY_BYPASS)
        self.words += mode.flags
        if has_thinking_display and self._call.hides_thinking:
            self.words.append("--thinking-display=omitted")

    def add_rules(self, config: Config) -> None:
        rules = [f"--disallowedTools={name}" for name in self._call.rules]
        if self._call.schema is not None:
            rules.append(f"--allowedTools={plugin.SCHEMA_TOOL}")
        if self._call.live:
            rules.append(f"--allowedTools=Read(/{os.path.realpath(self._folder)}/{DOCUMENTS}/*)")
        # The lists are joined, and an unclosed rule of the caller's would swallow any that follows it.
        theirs = (at for at, word in enumerate(self.words) if word.startswith(("--allowedTools", "--disallowedTools")))
        before = next(theirs, len(self.words))
        self.words[before:before] = rules
        if not (config.wants_browser or self._call.arguments.has("--no-chrome")):
            self.words.append("--no-chrome")

    def add_instructions(self, config: Config, module_edits_context: bool) -> None:
        """Append to the system prompt what only print mode has the option or the room for."""
        arguments, workflow = self._call.arguments, self._call.plan_instructions
        ours = [self.agent_prompts.get(arguments.last("--agent") or str(config.setting("agent")))]
        if workflow and not module_edits_context:
            ours.append(f"{_PLAN_WORKFLOW}\n\n{workflow}")
        if any(ours):
            flag = "--append-system-prompt-file"
            file = arguments.last(flag)
            theirs = named_inputs.read(file, flag) if file else arguments.last("--append-system-prompt")
            self._drop("--append-system-prompt")
            self._add_file(flag, "append-system-prompt", "\n\n".join(filter(None, (theirs, *ours))))

    def add_settings(self, situation: Situation, mode: modes.Mode, variables: Json, hooks: Json) -> None:
        call, config, given = self._call, situation.config, situation.given
        if situation.has_settings:
            before = {**settings.yielding(call, config), **mode.settings, "env": variables}
            if hooks:
                before["hooks"] = hooks
            after = settings.overriding(call, config)
            after |= settings.unwritable(given.parsed, settings.our_code(self._folder))
            if config.given.file:
                after |= settings.guard_of(config.given.file, {**mode.settings, **given.parsed})
            self._add_file("--settings", "flag-settings.json", settings.joined(given, before, after))
            return
        if given.file:
            self.words.append(f"--settings={given.file}")
        else:
            self._add_file("--settings", "flag-settings.json", given.text or "")
        if policy := settings.substitute_policy(situation, mode.settings):
            self.words.append(f"--managed-settings={json.dumps(policy)}")

    def add_log(self, path: str) -> None:
        self._drop("--debug-file=", "--debug-to-stderr")
        self.words.append(f"--debug-file={path}")

    def add_plugin(self, hooks: Json, has_module: bool) -> None:
        """The whole folder is the plugin, because Claude Code keeps its sandbox and its file tools out of those."""
        listed = {"hooks": hooks, "modules": ["./register.js"]} if has_module else {"hooks": hooks}
        self.files |= {".claude-plugin/plugin.json": plugin.read("plugin.json"), "hooks/hooks.json": json.dumps(listed)}
        # First, since a module has a say only on the plugins that are loaded after it.
        self.words.insert(0, f"--plugin-dir={self._folder}")


def fitted_agents(text: str) -> tuple[str, dict[str, str]]:
    """The value for --agents, and the prompts that had to be taken out of it.

    All else stays, since an agent that is defined anywhere else loses its name, its hooks or its precedence.
    """
    if len(text.encode(errors="replace")) <= LONGEST_ARGUMENT:
        return text, {}
    agents, taken = parse_object(text), {}
    prompts = {name: agent.get("prompt") for name, agent in agents.items() if isinstance(agent, dict)}
    longest_last = sorted((len(each), name) for name, each in prompts.items() if isinstance(each, str))
    length = len(json.dumps(agents))
    while length > LONGEST_ARGUMENT or not agents:
        if not longest_last:
            raise UsageError(f"--agents must be a JSON object that has at most {LONGEST_ARGUMENT} bytes beside prompts")
        name = longest_last.pop()[1]
        taken[name], agents[name]["prompt"] = agents[name]["prompt"], _STAND_IN
        length += len(json.dumps(_STAND_IN)) - len(json.dumps(taken[name]))
    return json.dumps(agents), taken
