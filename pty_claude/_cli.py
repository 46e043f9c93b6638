"""The `pty-claude` command: choose a front end, and import only that one."""

from __future__ import annotations

import contextlib
import gc
import os
import sys

from pty_claude._claude.cli import flags, installed
from pty_claude._claude.cli.arguments import Arguments
from pty_claude._errors import PtyClaudeError, WordedError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

# A verb counts only as the first argument of `pty-claude`, and only without -p.
_VERBS = {
    **dict.fromkeys(("prompt", "send", "watch", "interrupt", "status", "last", "attach", "sessions"), "commands.main"),
    "serve": "http.main",
    "acp": "acp.main",
    "doctor": "doctor",
}
_STANDBY_ACTIONS = ("list", "stop", "--help", "-h")
_VERBS_WITH_A_SESSION = ("wait", "retry", "queue")
_OWN_OPTIONS = ("--any", "--json", "--connect", "--on-input", "--session", "--drop", "--clear", "--help", "-h")


def main() -> NoReturn:
    gc.disable()  # a collection during the imports finds nothing; the engine switches it on again
    try:
        code = _dispatch(sys.argv[1:], as_claude=os.path.basename(sys.argv[0]) == "claude")
        with contextlib.suppress(BrokenPipeError):
            print(end="", flush=True)  # output that could not be written is an error
    except (PtyClaudeError, OSError) as error:
        print(error if isinstance(error, WordedError) else f"pty-claude: {error}", file=sys.stderr)
        code = 1
    except KeyboardInterrupt:
        code = 130
    try:
        sys.stdout.flush()
    finally:
        os._exit(code)  # taking the interpreter down would cost as much as starting it


def _dispatch(argv: list[str], as_claude: bool) -> int:
    options = argv[: argv.index("--")] if "--" in argv else argv
    prints = "-p" in options or "--print" in options
    if not prints and not as_claude and argv and (module := _module_for(argv[0], argv[1:])):
        import importlib

        gc.enable()
        return int(importlib.import_module(f"pty_claude._frontends.{module}").main(argv))
    if not prints and argv and argv[0] in flags.SUBCOMMANDS:
        _hand_over(argv, None)
    try:
        arguments = installed.parse(argv)
    except WordedError:
        if prints or any(word[:1] == "-" and word[:2] != "--" and "p" in word for word in options):
            raise
        if (as_claude and os.isatty(1)) or flags.SUBCOMMANDS.intersection(options):
            _hand_over(argv, None)  # a subcommand's own flag, or a mistake that claude will explain
        raise
    if arguments.has("--version"):
        from pty_claude._version import VERSION

        # Callers read the first x.y.z as Claude Code's, so that goes first.
        print(f"{installed.ask(_binary(arguments), '--version').strip()} via pty-claude {VERSION}")
        return 0
    if not arguments.has("--print") and _is_claudes_own(arguments, options, as_claude):
        _hand_over(argv, arguments)
    if arguments.has("--help"):
        from pty_claude._frontends import usage

        print(usage.text())
        return 0
    from pty_claude._frontends.print_mode import start

    return start.run(arguments)


def _module_for(verb: str, rest: list[str]) -> str | None:
    """Some verbs are also everyday prompts. They count as verbs only before a word that no prompt is followed by."""
    if verb == "standby":
        return "print_mode.standby.command" if rest and rest[0] in _STANDBY_ACTIONS else None
    if verb not in _VERBS_WITH_A_SESSION:
        return _VERBS.get(verb)
    if rest and rest[0].partition("=")[0] == "--timeout":  # a prompt has that too
        rest = rest[1 if "=" in rest[0] else 2 :]
    is_verb = rest and (not rest[0].startswith("-") or rest[0].partition("=")[0] in _OWN_OPTIONS)
    return "commands.main" if is_verb else None


def _binary(arguments: Arguments | None) -> str:
    return installed.real_claude(arguments.last("--claude-bin") if arguments else None)


def _is_claudes_own(arguments: Arguments, options: list[str], as_claude: bool) -> bool:
    """Interactive use, or a subcommand. With its output not on a terminal, claude would run in print mode."""
    if as_claude and (arguments.has("--help") or (os.isatty(1) and not arguments.has("--sdk-url"))):
        return True
    word = arguments.operands[0] if arguments.operands else ""
    if word not in options or not (word.replace("-", "").isalpha() and word.islower()):
        return False
    return word in flags.SUBCOMMANDS or (
        as_claude and word in flags.subcommands_from_help(installed.ask(_binary(arguments), "--help"))
    )


def _hand_over(argv: list[str], arguments: Arguments | None) -> NoReturn:
    import signal

    binary = _binary(arguments)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(binary, [binary, *argv])
