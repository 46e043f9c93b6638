"""What the `if:` of a variable's or a setting's row means."""

from collections.abc import Callable, Iterator

from pty_claude._claude import plugin, surface
from pty_claude._claude.cli.call import Call
from pty_claude._claude.setup import servers
from pty_claude._claude.setup.config import Config, truthy


def _has_in_process_servers(call: Call, config: Config) -> bool:
    return any(servers.is_in_process(each) for name, each in servers.named(call).items() if name != plugin.OUR_SERVER)


def _question_times_out(call: Call, config: Config) -> bool:
    return "CLAUDE_AFK_TIMEOUT_MS" in config.env or config.setting("askUserQuestionTimeout") not in (None, "never")


CONDITIONS: dict[str, Callable[[Call, Config], object]] = {
    # Of the call.
    "unattended": lambda call, _: not call.attended,
    "live": lambda call, _: call.live,
    "resumes": lambda call, _: call.resumes,
    "live-or-resumes": lambda call, _: call.live or call.resumes,
    "live-or-attended": lambda call, _: call.live or call.attended,
    "events": lambda call, _: call.prints_events,
    "hides-thinking": lambda call, _: call.hides_thinking,
    "no-ide": lambda call, _: not call.arguments.has("--ide"),
    "skips-dialogs": lambda call, _: call.skip_startup_dialogs,
    "in-process-servers": _has_in_process_servers,
    # Of the configuration.
    "outermost": lambda _, config: "CLAUDECODE" not in config.env,  # or else the variable is an enclosing session's
    "no-plugins": lambda _, config: not config.has_plugins,
    "no-artifacts": lambda _, config: not truthy(config.env.get("CLAUDE_CODE_ARTIFACT")),
    "no-auto-background": lambda _, config: "CLAUDE_AUTO_BACKGROUND_TASKS" not in config.env,
    "teams": lambda _, config: truthy(config.env.get("CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS")),
    "telemetry": lambda _, config: config.exports_telemetry,
    "checkpoints": lambda _, config: config.wants_checkpoints,
    "saved-schedule": lambda _, config: config.has_saved_schedule,
    "apple-terminal": lambda _, config: config.env.get("TERM_PROGRAM") == "Apple_Terminal",
    "screen-reader": lambda _, config: config.setting("axScreenReader") or "CLAUDE_AX_SCREEN_READER" in config.env,
    "no-turn-duration": lambda _, config: config.setting("showTurnDuration") is False,
    "question-times-out": _question_times_out,
    # Of both.
    "no-checkpoints": lambda call, config: not (call.attended or config.wants_checkpoints),
    "saved-fast-mode": lambda call, config: not call.attended and config.has_saved_fast_mode,
    "keeps-flagged-model": lambda call, config: not call.attended and config.switches_on_flag is False,
    "would-ask-to-switch": lambda call, config: (
        call.prompt_tool and config.switches_on_flag is None and not config.has_unread_settings
    ),
}


def holds(row: surface.Row, call: Call, config: Config) -> bool:
    condition = row.argument("if")
    return not condition or bool(CONDITIONS[condition](call, config))


def rows_with(kind: str, word: str, call: Call, config: Config) -> Iterator[tuple[surface.Row, str]]:
    """The rows whose action has `word:` and whose condition holds, each with what follows that word."""
    for row in surface.having(kind, word):
        if holds(row, call, config):
            yield row, row.argument(word) or ""
