"""Carry out a verb."""

from __future__ import annotations

import json
import os
import signal
import sys

from pty_claude._errors import UsageError
from pty_claude._frontends.commands import options as command_line
from pty_claude._frontends.commands import wording
from pty_claude._frontends.commands.local import Local

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace

    from pty_claude._codec import Json
    from pty_claude._frontends.commands.remote import Remote

_FAILED = ("error", "max_turns", "max_budget")


def main(argv: list[str]) -> int:
    verb, options = argv[0], command_line.parse(argv)
    sys.stdout.reconfigure(encoding="utf-8", errors="replace", line_buffering=True)  # type: ignore[union-attr]
    sessions: Local | Remote = Local()
    if options.connect is not None:
        from pty_claude._frontends.commands import remote

        sessions = remote.Remote(options.connect)
    if verb in ("prompt", "send"):
        return _prompt(sessions, options, wait=verb == "prompt")
    if verb == "attach":
        return _attach(sessions, options)
    if verb == "watch":
        events = sessions.events(options.session, follow=not options.no_follow)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # `watch | head`
        for event in events:
            print(wording.event(event) if options.pretty else json.dumps(event))
    elif verb == "interrupt":
        done = sessions.interrupt(options.session)
        _show(options, done, "interrupted" if done["interrupted"] else "no turn was running")
    elif verb == "status":
        status = sessions.status(options.session)
        _show(options, status, wording.status(status))
    elif verb == "last":
        last = sessions.last(options.session)
        if not last:
            raise UsageError(f"session {options.session} has no complete answer yet")
        _show(options, last, last["text"])
    elif options.action:
        chosen = (
            [options.id]
            if options.id
            else [each["sessionId"] for each in sessions.statuses(options.cwd) if each["alive"]]
        )
        closed = [sessions.close(each) for each in chosen]
        said = (f"{'closed' if each['closed'] else 'already closed'} {each['sessionId']}" for each in closed)
        _show(options, closed[0] if options.id else closed, "\n".join(said))
    else:
        statuses = sessions.statuses(options.cwd)
        _show(options, statuses, wording.table(statuses))
    return 0


def _show(options: Namespace, value: object, text: str) -> None:
    if options.json:
        print(json.dumps(value))
    elif text:
        print(text.removesuffix("\n"))


def _progress(kind: str, event: Json) -> None:
    if kind == "event" and event["type"] in ("tool_call", "tool_result", "assistant_thinking", "system"):
        print(f"\x1b[2m{wording.event(event)}\x1b[0m", file=sys.stderr)
    elif kind == "event" and event["type"] == "user_message":
        print("\x1b[2mWorking…\x1b[0m", file=sys.stderr)


def _prompt(sessions: Local | Remote, options: Namespace, wait: bool) -> int:
    text = os.fsencode(" ".join(options.text)).decode(errors="replace")
    if not text and options.select is None and not sys.stdin.isatty():
        text = sys.stdin.buffer.read().decode(errors="replace")
    if options.select is None and not text.strip():
        raise UsageError("the prompt is empty")
    creating = {name: value for name in command_line.CREATING if (value := getattr(options, name)) is not None}
    if options.session is not None and creating:
        raise UsageError(
            f"--{next(iter(creating)).replace('_', '-')} shapes a new session and cannot go with --session"
        )
    session_id = _create(sessions, creating, bool(options.connect)) if options.session is None else options.session
    print(f"session: {session_id}", file=sys.stderr)
    reply = sessions.prompt(session_id, text, options.select, wait, _progress if sys.stderr.isatty() else None)
    _show(options, reply, _answer(reply) if wait or reply["options"] else "")
    if reply["options"] and not options.json:
        print(f"Answer with: pty-claude prompt --session {session_id} --select N [TEXT]", file=sys.stderr)
    return int(reply["stopReason"] in _FAILED)


def _answer(reply: Json) -> str:
    return "\n\n".join(filter(None, (reply["text"], reply["options"] and wording.question(reply))))


def _create(sessions: Local | Remote, creating: Json, remote: bool) -> str:
    import shlex

    from pty_claude._frontends.commands import tmux

    try:
        creating["claude_args"] = shlex.split(creating.pop("claude", ""))
    except ValueError as error:
        raise UsageError(f"--claude: {error}") from None
    in_tmux = creating.pop("backend", None) == "tmux"
    if in_tmux:
        tmux.check(remote)
    session_id = sessions.create(creating)
    if in_tmux:
        print(tmux.show(session_id), file=sys.stderr)
    return session_id


def _attach(sessions: Local | Remote, options: Namespace) -> int:
    status = sessions.status(options.session)
    if os.isatty(0) and os.isatty(1) and not options.connect:
        from pty_claude._frontends.commands import attach

        return attach.run(options.session)
    if pending := bool(status["options"]):
        print(wording.question(status))
    for line in sys.stdin.buffer:
        text = line.decode("utf-8-sig", "replace").rstrip("\r\n")
        number, _, rest = text.strip().partition(" ")
        if not number:
            continue
        selects = pending and number.isdecimal()
        try:
            reply = sessions.prompt(
                options.session, rest if selects else text, int(number) if selects else None, True, None
            )
        except UsageError as error:
            print(f"pty-claude: {error}", file=sys.stderr)
            pending = bool(sessions.status(options.session)["options"])
            continue
        pending = bool(reply["options"])
        print(_answer(reply))
    return 0
