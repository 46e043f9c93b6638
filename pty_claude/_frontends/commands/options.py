"""The command line of each verb."""

import argparse
import re

from pty_claude._errors import UsageError
from pty_claude._frontends.commands import claude_flags
from pty_claude._sessions.client.actions import ON_INPUT

_ABOUT = {
    "prompt": "Start or continue a session, wait for the turn, and print the answer.",
    "send": "Like prompt, but return once the input is delivered.",
    "wait": "Wait until the work of sessions or runs is done or needs input, and print each one's last answer.",
    "retry": "Take a failed turn up again, print its answer, and let the paused queue go on.",
    "queue": "List a session's prompts that are still to be answered, or drop some.",
    "watch": "Replay the events of a session or a run and follow them, one JSON object a line.",
    "interrupt": "Cancel the running turn. A session lives on.",
    "status": "Show the state of a session or a run.",
    "last": "Print the answer of the latest turn, or exit with 1 if it has none.",
    "attach": "Show Claude Code's own screen; Ctrl+] detaches. Without a terminal, read prompts line by line.",
    "report": "Write the bug report of a session or a run, as JSON. Its screens can show the conversation.",
    "sessions": "List sessions and runs, close sessions, or forget one. A run is a call of print mode or of an SDK.",
}
_ID = "An ID is the id of a session or a run, its name, or a start of its id that no other has."
_CLAUDES_FLAGS = "It also takes claude's own flags, such as -w and --allowedTools. Put the prompt first, or after --."
_ONLY_FOR_A_NEW_SESSION = "cwd claude session_id auto_accept_startup_prompts idle_timeout debug backend".split()
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_LONGEST_SINCE_WEEKS = 1000


def parser_for(verb: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"pty-claude {verb}", description=_ABOUT[verb], epilog=_ID, allow_abbrev=False)
    parser.add_argument("--connect", metavar="HOST:PORT", help="use the sessions of a `pty-claude serve`")
    if verb not in ("watch", "attach"):
        parser.add_argument("--json", action="store_true", help="print JSON")
    if verb in ("prompt", "send"):
        _add_for_prompt(parser, verb)
    elif verb == "wait":
        _add_for_wait(parser)
    elif verb == "sessions":
        _add_for_sessions(parser)
    else:
        _add_for_one_session(parser, verb)
    return parser


def own_flags(parser: argparse.ArgumentParser) -> dict[str, argparse.Action]:
    return {name: action for action in parser._actions for name in action.option_strings}


def parse(argv: list[str]) -> argparse.Namespace:
    verb, words = argv[0], argv[1:]
    parser = parser_for(verb)
    if verb in ("prompt", "send"):
        return _parse_prompt(parser, words)
    options = _parse(parser, words)
    {"wait": _check_wait, "sessions": _check_sessions}.get(verb, _check_one_session)(parser, options)
    return options


def _add_for_prompt(parser: argparse.ArgumentParser, verb: str) -> None:
    add, which = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("text", nargs="*", metavar="TEXT", help="the prompt; with none, and no --select, it is read from stdin")
    which("--session", metavar="ID", help="continue this session, or steer this run")
    which("-c", "--continue", dest="continues", action="store_true", help="continue this folder's last session")
    add("--name", help="give the session this name, which then works as its ID; also -n")
    add("--stdin", action="store_true", help="add what stdin holds to the text")
    add("--image", action="append", metavar="FILE", help="send this image too; repeatable")
    add("--model", help="from this prompt on")
    add("--permission-mode", metavar="MODE", help="from this prompt on")
    add("--select", type=int, metavar="N", help="answer the pending question or permission request")
    add("--request", metavar="REQUEST_ID", help="with --select: the request that it answers; needed from the second on")
    _add_turn_options(parser)
    parser.set_defaults(queue=None)
    if verb == "send":
        add("--queue", action="store_const", const=True, help="behind a running turn, return at once")
    new = parser.add_argument_group("for a new session", _CLAUDES_FLAGS).add_argument
    new("--cwd", metavar="DIR", help="its folder; with -c, the folder to look in")
    new("--claude", metavar='"FLAGS"', help="more flags for Claude Code, quoted as in a shell")
    new("--session-id", metavar="UUID", help="its id")
    new("--auto-accept-startup-prompts", action="store_const", const=True, help="skip start-up dialogs as -p does")
    new("--idle-timeout", type=float, metavar="SECONDS", help="close when idle this long (default 1800; 0 for never)")
    new("--debug", action="store_const", const=True, help="keep Claude Code's log and a report in the session's folder")
    new("--backend", choices=["auto", "xterm", "tmux"], help="tmux also shows the session in a tmux window")


def _parse_prompt(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    takes_value = {name: action.nargs != 0 for name, action in own_flags(parser).items()}
    try:
        ours, claudes = claude_flags.split(words, takes_value)
    except UsageError as error:
        parser.error(str(error))
    options = _parse(parser, ours)
    options.claude_flags = claudes
    existing = "--continue" if options.continues else "--session" if options.session is not None else None
    if options.select is not None and not existing:
        parser.error("--select needs --session")
    if options.request is not None and options.select is None:
        parser.error("--request needs --select")
    for name in _ONLY_FOR_A_NEW_SESSION if existing else ():
        if getattr(options, name) is not None and not (name == "cwd" and options.continues):
            raise UsageError(f"--{name.replace('_', '-')} shapes a new session and cannot go with {existing}")
    if existing and claudes:
        raise UsageError(f"{claudes[0].partition('=')[0]} shapes a new session and cannot go with {existing}")
    return options


def _add_turn_options(parser: argparse.ArgumentParser) -> None:
    _add_wait_options(parser)
    parser.add_argument(
        "--wait-for-reset",
        action="store_true",
        help="from now on, sleep through a usage limit and go on; also PTY_CLAUDE_WAIT_FOR_RESET=1",
    )


def _add_wait_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--timeout", type=_milliseconds, metavar="MS", help="then exit with 124; the work goes on")
    parser.add_argument(
        "--on-input",
        choices=ON_INPUT,
        help="at a question or a permission request: print it (wait), deny it and go on, or exit with 3 (fail). "
        "The default is wait on a terminal and with --json, and otherwise fail",
    )


def _milliseconds(text: str) -> float:
    if not (text.replace(".", "", 1).isdecimal() and 0 < float(text) < 1e12):
        raise argparse.ArgumentTypeError("it must be a number of milliseconds above 0")
    return float(text)


def _seconds(text: str) -> float:
    if not (text.isascii() and re.fullmatch(r"(\d{1,12}(\.\d{1,12})?[smhdw]){1,5}", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is no length of time: give a number and s, m, h, d or w, as in 12h")
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(r"([\d.]+)(\w)", text))
    if not 0 < seconds <= _LONGEST_SINCE_WEEKS * _SECONDS["w"]:
        raise argparse.ArgumentTypeError(f"it must be above 0 and at most {_LONGEST_SINCE_WEEKS}w")
    return seconds


def _add_for_wait(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", nargs="*", metavar="ID")
    parser.add_argument("--session", action="append", default=[], metavar="ID", help="the same as an ID")
    parser.add_argument("--any", action="store_true", help="return with the first, and name it on stderr")
    _add_wait_options(parser)


def _check_wait(parser: argparse.ArgumentParser, options: argparse.Namespace) -> None:
    options.ids += options.session
    if not options.ids:
        parser.error("give at least one session")


def _add_for_sessions(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("action", nargs="?", choices=["close", "rm"], help="close keeps the session for later; rm also forgets it")
    add("id", nargs="?", metavar="ID")
    add("--cwd", metavar="DIR", help="only those of this folder")
    add("--all", action="store_true", help="close every live session, and no run")
    add("--runs", action="store_true", help="list runs too, as the table on a terminal always does")
    add("--since", type=_seconds, metavar="12h", help="what was active in that time, finished runs too, with a total")
    add("--watch", action="store_true", help="keep the list live, with those that need you on top")


def _check_sessions(parser: argparse.ArgumentParser, options: argparse.Namespace) -> None:
    chosen = [bool(options.id), bool(options.cwd), options.all]
    if options.action == "rm" and chosen != [True, False, False]:
        parser.error("to forget a session, give `rm` and its ID")
    if sum(chosen) != 1 if options.action else options.all:
        parser.error("to close sessions, give `close` and one of ID, --cwd DIR and --all")
    for name in ("watch", "runs", "since") if options.action else ():
        if getattr(options, name):
            parser.error(f"--{name} cannot go with {options.action}")


def _add_for_one_session(parser: argparse.ArgumentParser, verb: str) -> None:
    add = parser.add_argument
    add("id", nargs="?", metavar="ID")
    add("--session", metavar="ID", help="the same as ID")
    if verb == "watch":
        add("--pretty", action="store_true", help="print for people")
        add("--no-follow", action="store_true", help="stop at the next turn's end, or after the replay if none runs")
    elif verb == "attach":
        add("--take", action="store_true", help="take a run's keyboard until you detach; a session's you always have")
    elif verb == "report":
        add("file", nargs="?", metavar="FILE", help="write it there, for only you to read, and not to stdout")
    elif verb == "retry":
        _add_turn_options(parser)
    elif verb == "queue":
        which = parser.add_mutually_exclusive_group().add_argument
        which("--drop", action="append", metavar="PROMPT_ID", help="drop this prompt, and print it; repeatable")
        which("--clear", action="store_true", help="drop all but the one that is running")


def _check_one_session(parser: argparse.ArgumentParser, options: argparse.Namespace) -> None:
    if options.session and "file" in options and options.file is None:  # `report --session ID FILE`
        options.id, options.file = None, options.id
    if not (options.session or options.id) or len({options.session, options.id} - {None}) > 1:
        parser.error("give one session id")
    options.session = options.session or options.id


def _parse(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    # argparse would take the value of `--claude "--bare"` for an option, and loses `--` between mixed arguments.
    end = words.index("--") if "--" in words else len(words)
    rest, joined = iter(words[:end]), []
    for word in rest:
        joined.append(f"--claude={next(rest, '')}" if word == "--claude" else word)
    options = parser.parse_intermixed_args(joined)
    if words[end + 1 :]:
        if not hasattr(options, "text"):
            parser.error(f"unrecognized arguments: {' '.join(words[end + 1 :])}")
        options.text += words[end + 1 :]
    return options
