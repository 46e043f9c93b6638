"""What a caller asks of one Claude Code process, checked as `claude -p` checks it."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping

from pty_claude._claude.cli import named_inputs
from pty_claude._claude.cli.arguments import Arguments, invalid
from pty_claude._codec import Json
from pty_claude._errors import UsageError, WordedError
from pty_claude._system.frozen import Frozen

_OFF = ("false", "0", "no", "off")
_TOO_LARGE = 1e12


def is_uuid(text: str) -> bool:
    return re.fullmatch(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}", text) is not None


def tool_prefix(server: str) -> str:
    return f"mcp__{re.sub(r'[^A-Za-z0-9_-]', '_', server)}__"


class Call(Frozen):
    """The caller's flags, what they mean, and what a front end asks for beyond them."""

    arguments: Arguments
    # What the flags ask for.
    output_format: str
    live: bool  # more prompts and orders may follow
    verbose: bool  # once a launch has planned it, also where the settings say so
    deltas: bool  # these two also from their variables, once a launch has planned it
    subagent_text: bool
    hook_events: bool
    plan_instructions: str | None
    max_turns: float | None  # once a launch has planned it, also from CLAUDE_CODE_MAX_TURNS
    budget: float | None
    timeout_ms: float | None
    silence_ms: float | None
    schema: Json | None
    prompt_tool: str | None
    # What only the control protocol can ask for.
    hooks: Mapping[str, list[Json]]
    servers: Mapping[str, Json]
    is_initialized: bool = False
    skills: tuple[str, ...] | None = None
    other_skills: tuple[str, ...] = ()  # known once Claude Code has listed them
    added_servers: tuple[str, ...] = ()  # by a request, which the next such request replaces
    servers_off: frozenset[str] = frozenset()
    interrupt_spares_agents: bool = False
    # What our own flags ask for.
    waits_for_input: bool = False  # a request that would be denied is left at its dialog, for a person to answer
    waits_for_reset: bool = False  # of a usage limit
    # What only a standby or a lasting session asks for.
    stands_by: bool = False  # it is started before its caller is
    attended: bool = False  # somebody answers the permission dialogs
    skip_startup_dialogs: bool = True

    def __init__(self, arguments: Arguments) -> None:
        arguments.refuse_unsupported()
        prompts_nobody = arguments.last("--permission-prompts") == "none"
        super().__init__(
            arguments=arguments,
            output_format=arguments.last("--output-format") or "text",
            live=arguments.last("--input-format") == "stream-json",
            verbose=arguments.has("--verbose"),
            deltas=arguments.has("--include-partial-messages"),
            subagent_text=arguments.has("--forward-subagent-text"),
            hook_events=arguments.has("--include-hook-events"),
            plan_instructions=arguments.last("--plan-mode-instructions"),
            max_turns=_number(arguments, "--max-turns", "must be a number", positive=False),
            budget=_number(arguments, "--max-budget-usd", "--max-budget-usd must be a number greater than 0"),
            timeout_ms=_number(arguments, "--timeout", "It must be a number of milliseconds above 0."),
            silence_ms=_number(arguments, "--no-output-timeout", "It must be a number of milliseconds above 0."),
            schema=_schema(arguments.last("--json-schema")),
            prompt_tool=None if prompts_nobody else arguments.last("--permission-prompt-tool"),
            waits_for_input=arguments.last("--on-input") == "wait",
            waits_for_reset=arguments.has("--wait-for-reset"),
            hooks={},
            servers={},
        )
        self._check_combinations()

    def with_flag(self, name: str, value: str | None = None) -> Call:
        """A copy with one more flag. Only for flags that none of the fields is read from."""
        return self.replace(arguments=self.arguments.plus(name, value))

    def without_flags(self, *names: str) -> Call:
        return self.replace(arguments=self.arguments.without(*names))

    def with_turn_limit(self, variable: str) -> Call:
        """Apply the value of CLAUDE_CODE_MAX_TURNS, unless the flag is given. It can only lower an earlier limit."""
        if not variable or self.arguments.has("--max-turns"):
            return self
        try:
            limit = float(variable)
        except ValueError:
            limit = 0.0
        if not (limit > 0 and limit.is_integer()):
            raise WordedError(f'CLAUDE_CODE_MAX_TURNS must be a positive integer; got "{variable}"')
        return self.replace(max_turns=min(limit, self.max_turns or limit))

    def with_events(self, deltas: bool, subagent_text: bool) -> Call:
        """Add the events that variables ask for. Unlike their flags, these are no error in another format."""
        if self.output_format != "stream-json":
            return self
        return self.replace(deltas=self.deltas or deltas, subagent_text=self.subagent_text or subagent_text)

    def has_skill(self, name: str) -> bool:
        return bool({name, name.rpartition(":")[2]} & set(self.skills or ()))

    @property
    def resumes(self) -> bool:
        return self.arguments.has("--resume") or self.arguments.has("--continue")

    @property
    def prints_events(self) -> bool:
        return self.output_format == "stream-json" or (self.output_format == "json" and self.verbose)

    @property
    def warnings(self) -> list[str]:
        """A warning for each option that changes no answer and that we cannot honour."""
        has, warnings = self.arguments.has, []
        if has("--prompt-suggestions") and self.arguments.last("--prompt-suggestions") not in _OFF:
            warnings.append("Warning: no prompt suggestions will come: interactive Claude Code does not record them.")
        if has("--exclude-dynamic-system-prompt-sections"):
            warnings.append("Warning: the system prompt keeps its dynamic sections: only print mode can move them.")
        if self.arguments.last("--debug"):
            warnings.append("Warning: the --debug filter is not applied: pty-claude needs the whole log.")
        return warnings

    @property
    def hides_thinking(self) -> bool:
        """Whether to ask the API for no thinking text, as print mode does where it would print none."""
        return not (self.prints_events or self.attended or self.arguments.has("--thinking-display"))

    @property
    def hidden_tools(self) -> list[str]:
        """The tools that print mode keeps from the model."""
        if self.prompt_tool not in (None, "stdio"):
            return [self.prompt_tool]
        return [] if self.attended or self.prompt_tool else ["AskUserQuestion", "EnterPlanMode", "ExitPlanMode"]

    @property
    def rules(self) -> list[str]:
        """Our deny rules. Only interactive mode has the guide agent, whose description is in every request."""
        off = (tool_prefix(name).removesuffix("__") for name in sorted(self.servers_off))
        return [*self.hidden_tools, *off, "Agent(claude-code-guide)"]

    def hides(self, tool: str, given: Json) -> bool:
        """Whether a call of that tool with that input is for a tool or a server that the model is not to have."""
        reads_server = "McpResource" in tool and given.get("server") in tuple(self.servers_off)
        return reads_server or tool in self.hidden_tools or tool.startswith(tuple(map(tool_prefix, self.servers_off)))

    def _check_combinations(self) -> None:
        has, streams = self.arguments.has, self.output_format == "stream-json"
        session_id = self.arguments.last("--session-id")
        resumes_unforked, goes_back = self.resumes and not has("--fork-session"), has("--resume-session-at")
        replays = has("--replay-user-messages")
        needs_stream = "requires --print and --output-format=stream-json."
        needs_both = "requires both --input-format=stream-json and --output-format=stream-json."
        rules = {
            "--input-format=stream-json requires output-format=stream-json.": self.live and not streams,
            f"--include-partial-messages {needs_stream}": self.deltas and not streams,
            f"--forward-subagent-text {needs_stream}": self.subagent_text and not streams,
            f"--replay-user-messages {needs_both}": replays and not self.live,
            "--session-id with --continue or --resume also needs --fork-session.": session_id and resumes_unforked,
            "Invalid session ID. Must be a valid UUID.": session_id and not is_uuid(session_id),
            "--resume-session-at requires --resume": goes_back and not has("--resume"),
            "--resume-drops-turn requires --resume-session-at": has("--resume-drops-turn") and not goes_back,
        }
        for message, broken in rules.items():
            if broken:
                raise WordedError(f"Error: {message}")
        if self.waits_for_input and self.arguments.last("--permission-prompts") == "none":
            raise UsageError("--on-input wait cannot go with --permission-prompts none")
        if self.prompt_tool == "stdio" and not self.live:
            raise UsageError("--permission-prompt-tool stdio requires --input-format=stream-json")


def _number(arguments: Arguments, name: str, why: str, positive: bool = True) -> float | None:
    text = arguments.last(name)
    if text is None:
        return None
    try:
        number = float(text)
    except ValueError:
        raise invalid(name, text, why) from None
    if text.strip().lstrip("+-").lower() in ("nan", "inf") or (positive and number <= 0):
        raise invalid(name, text, why)
    if abs(number) >= _TOO_LARGE:
        raise invalid(name, text, "It must have at most 12 digits before the point.")
    return number or None


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is no JSON value")


def _schema(text: str | None) -> Json | None:
    if not text:
        return None
    named_inputs.check_value(text, "--json-schema")
    try:
        schema = json.loads(text, parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        raise WordedError(f"Error: --json-schema is not valid JSON: {error}") from None
    if not isinstance(schema, dict):
        raise WordedError("Error: --json-schema must be a JSON object")
    return schema
