"""The `pty-claude` command: choose a front end, and import only that one."""

from __future__ import annotations

import contextlib
import gc
import os
import sys

from pty_claude._claude.cli import flags, installed
from pty_claude._claude.cli.arguments import Arguments, parse
from pty_claude._errors import PtyClaudeError, WordedError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_WRONG_COMMAND_LINE = 2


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
    prints = not {"-p", "--print", "-cp", "-pc"}.isdisjoint(options)
    may_be_ours = bool(argv) and not (prints or as_claude)  # a command counts only without -p
    if may_be_ours:
        from pty_claude._frontends.commands import habits

        if command := habits.command_line(argv):
            if command[0] in habits.COMMANDS:
                return _run_command(habits.COMMANDS[command[0]], command, typed=argv)
            argv = options = command  # --help or --version
        elif argv[0] == "help" and flags.SUBCOMMANDS.intersection(argv[1:2]):
            _hand_over([*argv[1:], "--help"], None)
        if _gives_hint(argv, options):
            return _WRONG_COMMAND_LINE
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


def _run_command(module: str, command: list[str], typed: list[str]) -> int:
    """`typed` is the command as the user has given it, maybe under another name."""
    import importlib

    from pty_claude._frontends.commands import habits

    gc.enable()
    main = importlib.import_module(f"pty_claude._frontends.{module}").main
    try:
        return int(main(command, typed[0]) if module == "commands.main" else main(command))
    except SystemExit as refusal:  # argparse's
        has_flags = any(word.startswith("-") for word in typed)
        if refusal.code and not has_flags and typed[0] not in ("prompt", "send", "help"):
            print(habits.aside(typed[0]), file=sys.stderr)
        raise


def _gives_hint(argv: list[str], options: list[str]) -> bool:
    """Print a hint if the line looks like a command, and is none."""
    from pty_claude._frontends.commands import habits

    try:
        arguments = (installed.parse if argv[0].startswith("-") else parse)(argv)  # the former may ask claude
        words = [] if arguments.has("--print") else [word for word in arguments.operands if word in options]
    except WordedError:  # as with a flag that only a command has
        words = [word for word in options if not word.startswith("-")]
        words = words[1:] if argv[0] == "--connect" else words
    if words[:1] == ["agents"]:
        print("pty-claude: this is `claude agents`. `pty-claude sessions` lists ours.", file=sys.stderr)
    if hint := words and habits.hint(words, is_first=words[0] == argv[0]):
        print(hint, file=sys.stderr)
    return bool(hint)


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
