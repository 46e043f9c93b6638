"""The command line of each verb."""

from __future__ import annotations

import argparse

_ABOUT = {
    "prompt": "Start or continue a session, wait for the turn, and print the answer.",
    "send": "Like prompt, but return once the input is delivered.",
    "watch": "Replay a session's events and follow them, one JSON object a line.",
    "interrupt": "Cancel the running turn. The session lives on.",
    "status": "Show a session's state.",
    "last": "Print the last complete answer, or exit with 1.",
    "attach": "Show Claude Code's own screen; Ctrl+] detaches. Without a terminal, read prompts line by line.",
    "sessions": "List sessions, or close them.",
}
# They shape a new session, so they are refused for one that exists.
CREATING = (
    "cwd",
    "model",
    "permission_mode",
    "claude",
    "auto_accept_startup_prompts",
    "idle_timeout",
    "debug",
    "backend",
)


def parse(argv: list[str]) -> argparse.Namespace:
    verb = argv[0]
    parser = argparse.ArgumentParser(f"pty-claude {verb}", description=_ABOUT[verb], allow_abbrev=False)
    add = parser.add_argument
    add("--connect", metavar="HOST:PORT", help="use the sessions of a `pty-claude serve`")
    if verb not in ("watch", "attach"):
        add("--json", action="store_true", help="print JSON")
    if verb == "sessions":
        add("action", nargs="?", choices=["close"])
        add("id", nargs="?", help="the session to close")
        add("--cwd", metavar="DIR", help="only the sessions of this folder")
        add("--all", action="store_true", help="close every live session")
    else:
        add("--session", metavar="ID")
    if verb in ("prompt", "send"):
        add("text", nargs="*", metavar="TEXT", help="the prompt; with none, and no --select, it is read from stdin")
        add("--select", type=int, metavar="N", help="answer the pending question or permission request")
        new = parser.add_argument_group("for a new session").add_argument
        new("--cwd", metavar="DIR")
        new("--model")
        new("--permission-mode", metavar="MODE")
        new("--claude", metavar='"FLAGS"', help="more flags for Claude Code, quoted as in a shell")
        new(
            "--auto-accept-startup-prompts",
            action="store_true",
            default=None,
            help="get past start-up dialogs as print mode does",
        )
        new(
            "--idle-timeout",
            type=float,
            metavar="SECONDS",
            help="close when idle this long (default 1800; 0 for never)",
        )
        new(
            "--debug",
            action="store_true",
            default=None,
            help="keep Claude Code's log and a debug report in the session's folder",
        )
        new("--backend", choices=["auto", "xterm", "tmux"], help="tmux also shows the session in a tmux window")
    elif verb != "sessions":
        add("id", nargs="?", help="the same as --session")
    if verb == "watch":
        add("--pretty", action="store_true", help="print for people")
        add(
            "--no-follow",
            action="store_true",
            help="stop at the next turn's end, or after the replay if none is running",
        )
    options = _parse(parser, argv[1:])
    if verb == "sessions":
        chosen = [bool(options.id), bool(options.cwd), options.all]
        if sum(chosen) != 1 if options.action else options.all:
            parser.error("to close sessions, give `close` and one of ID, --cwd DIR and --all")
    elif verb not in ("prompt", "send"):
        if not (options.session or options.id) or len({options.session, options.id} - {None}) > 1:
            parser.error("give one session id")
        options.session = options.session or options.id
    elif options.select is not None and options.session is None:
        parser.error("--select needs --session")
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
