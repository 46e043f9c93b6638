"""The command line of each verb."""

import argparse

from pty_claude._errors import UsageError
from pty_claude._sessions.client.actions import ON_INPUT

_ABOUT = {
    "prompt": "Start or continue a session, wait for the turn, and print the answer.",
    "send": "Like prompt, but return once the input is delivered.",
    "wait": "Wait until the sessions' work is done or needs input, and print each one's last answer.",
    "retry": "Take a failed turn up again, print its answer, and let the paused queue go on.",
    "queue": "List a session's prompts that are still to be answered, or drop some.",
    "watch": "Replay a session's events and follow them, one JSON object a line.",
    "interrupt": "Cancel the running turn. The session lives on.",
    "status": "Show a session's state.",
    "last": "Print the answer of the latest turn, or exit with 1 if it has none.",
    "attach": "Show Claude Code's own screen; Ctrl+] detaches. Without a terminal, read prompts line by line.",
    "sessions": "List sessions, close them, or forget one.",
}
_ID = "An ID is a session's id, its name, or a start of its id that no other has."
_ONLY_FOR_A_NEW_SESSION = ("cwd", "claude", "auto_accept_startup_prompts", "idle_timeout", "debug", "backend")


def parse(argv: list[str]) -> argparse.Namespace:
    verb = argv[0]
    parser = argparse.ArgumentParser(f"pty-claude {verb}", description=_ABOUT[verb], epilog=_ID, allow_abbrev=False)
    parser.add_argument("--connect", metavar="HOST:PORT", help="use the sessions of a `pty-claude serve`")
    if verb not in ("watch", "attach"):
        parser.add_argument("--json", action="store_true", help="print JSON")
    if verb in ("prompt", "send"):
        return _parse_prompt(parser, argv)
    return {"wait": _parse_wait, "sessions": _parse_sessions}.get(verb, _parse_one_session)(parser, argv)


def _parse_prompt(parser: argparse.ArgumentParser, argv: list[str]) -> argparse.Namespace:
    add, which = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("text", nargs="*", metavar="TEXT", help="the prompt; with none, and no --select, it is read from stdin")
    which("--session", metavar="ID", help="continue this session")
    which("-c", "--continue", dest="continues", action="store_true", help="continue this folder's last session")
    add("--name", help="give the session this name, which then works as its ID")
    add("--stdin", action="store_true", help="add what stdin holds to the text")
    add("--image", action="append", metavar="FILE", help="send this image too; repeatable")
    add("--model", help="from this prompt on")
    add("--permission-mode", metavar="MODE", help="from this prompt on")
    add("--select", type=int, metavar="N", help="answer the pending question or permission request")
    add("--request", metavar="REQUEST_ID", help="with --select: the request that it answers; needed from the second on")
    _add_wait_options(parser)
    parser.set_defaults(queue=None)
    if argv[0] == "send":
        add("--queue", action="store_const", const=True, help="behind a running turn, return at once")
    new = parser.add_argument_group("for a new session").add_argument
    new("--cwd", metavar="DIR", help="its folder; with -c, the folder to look in")
    new("--claude", metavar='"FLAGS"', help="more flags for Claude Code, quoted as in a shell")
    new("--auto-accept-startup-prompts", action="store_const", const=True, help="skip start-up dialogs as -p does")
    new("--idle-timeout", type=float, metavar="SECONDS", help="close when idle this long (default 1800; 0 for never)")
    new("--debug", action="store_const", const=True, help="keep Claude Code's log and a report in the session's folder")
    new("--backend", choices=["auto", "xterm", "tmux"], help="tmux also shows the session in a tmux window")
    options = _parse(parser, argv[1:])
    existing = "--continue" if options.continues else "--session" if options.session is not None else None
    if options.select is not None and not existing:
        parser.error("--select needs --session")
    if options.request is not None and options.select is None:
        parser.error("--request needs --select")
    for name in _ONLY_FOR_A_NEW_SESSION if existing else ():
        if getattr(options, name) is not None and not (name == "cwd" and options.continues):
            raise UsageError(f"--{name.replace('_', '-')} shapes a new session and cannot go with {existing}")
    return options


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


def _parse_wait(parser: argparse.ArgumentParser, argv: list[str]) -> argparse.Namespace:
    parser.add_argument("ids", nargs="*", metavar="ID")
    parser.add_argument("--session", action="append", default=[], metavar="ID", help="the same as an ID")
    parser.add_argument("--any", action="store_true", help="return with the first, and name it on stderr")
    _add_wait_options(parser)
    options = _parse(parser, argv[1:])
    options.ids += options.session
    if not options.ids:
        parser.error("give at least one session")
    return options


def _parse_sessions(parser: argparse.ArgumentParser, argv: list[str]) -> argparse.Namespace:
    add = parser.add_argument
    add("action", nargs="?", choices=["close", "rm"], help="close keeps the session for later; rm also forgets it")
    add("id", nargs="?", metavar="ID")
    add("--cwd", metavar="DIR", help="only the sessions of this folder")
    add("--all", action="store_true", help="close every live session")
    add("--watch", action="store_true", help="keep the list live, with those that need an answer on top")
    options = _parse(parser, argv[1:])
    chosen = [bool(options.id), bool(options.cwd), options.all]
    if options.action == "rm" and chosen != [True, False, False]:
        parser.error("to forget a session, give `rm` and its ID")
    if sum(chosen) != 1 if options.action else options.all:
        parser.error("to close sessions, give `close` and one of ID, --cwd DIR and --all")
    if options.action and options.watch:
        parser.error(f"--watch cannot go with {options.action}")
    return options


def _parse_one_session(parser: argparse.ArgumentParser, argv: list[str]) -> argparse.Namespace:
    add = parser.add_argument
    add("id", nargs="?", metavar="ID")
    add("--session", metavar="ID", help="the same as ID")
    if argv[0] == "watch":
        add("--pretty", action="store_true", help="print for people")
        add("--no-follow", action="store_true", help="stop at the next turn's end, or after the replay if none runs")
    elif argv[0] == "retry":
        _add_wait_options(parser)
    elif argv[0] == "queue":
        which = parser.add_mutually_exclusive_group().add_argument
        which("--drop", action="append", metavar="PROMPT_ID", help="drop this prompt, and print it; repeatable")
        which("--clear", action="store_true", help="drop all but the one that is running")
    options = _parse(parser, argv[1:])
    if not (options.session or options.id) or len({options.session, options.id} - {None}) > 1:
        parser.error("give one session id")
    options.session = options.session or options.id
    return options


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
