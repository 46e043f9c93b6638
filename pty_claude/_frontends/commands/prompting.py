"""`prompt`, `send` and `wait`."""

from __future__ import annotations

import contextlib
import fcntl
import os
import sys
import termios

from pty_claude._errors import ClaudeTimeoutError, UsageError
from pty_claude._frontends.commands import options as command_line
from pty_claude._frontends.commands import output, wording
from pty_claude._sessions import catalog, client, replies
from pty_claude._system.lines import pieces

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace

    from pty_claude._codec import Json
    from pty_claude._frontends.commands.local import Local
    from pty_claude._frontends.commands.remote import Remote

    Sessions = Local | Remote

_NEEDS_INPUT = 3


def given(**fields: object) -> Json:
    """The daemon of an earlier release refuses a field that it does not know, even a null one.

    `_codec.known` does the same, but would add the import of orjson to every command's start.
    """
    return {name: value for name, value in fields.items() if value is not None}


def _patience(options: Namespace) -> Json:
    return given(onInput="deny" if options.on_input == "deny" else None, timeoutMs=options.timeout)


def prompt(sessions: Sessions, options: Namespace, waits: bool) -> int:
    text = os.fsencode(" ".join(options.text)).decode(errors="replace")
    if reads := options.stdin or not (text or options.select is not None or os.isatty(0)):
        text = "\n".join(filter(None, (text, b"".join(pieces(0)).decode(errors="replace"))))
    has_warned = reads or _warn_of_unread_input()
    if options.select is None and not (text.strip() or options.image):
        raise UsageError("the prompt is empty")
    fields = given(text=text, select=options.select, requestId=options.request, images=_images(options.image))
    fields |= {**_patience(options), **given(queue=options.queue)}
    if options.session is None and not options.continues:
        session_id = _create(sessions, options)
    else:
        session_id = _existing(sessions, options)
        fields |= given(name=options.name, model=options.model, permissionMode=options.permission_mode)
    output.note(f"session: {session_id}")
    try:
        reply = sessions.give(session_id, fields, waits, _progress if sys.stderr.isatty() else None)
    except ClaudeTimeoutError:
        if options.json:  # so that a script learns which session to wait for
            output.show(options, replies.of_turn(session_id, sessions.status(session_id)["cwd"], {}), "")
        raise
    finally:
        if not has_warned:  # a slow command has written only now
            _warn_of_unread_input()
    return _tell(options, reply, with_text=waits or bool(reply["options"]))


def wait(sessions: Sessions, options: Namespace) -> int:
    found = sessions.wait({"sessions": options.ids, "any": options.any, **_patience(options)})
    codes = set()
    for wanted, reply in zip(options.ids, found, strict=False):
        if options.any:
            output.note(f"session: {reply['sessionId']}")
        elif len(found) > 1 and not options.json:
            output.say(f"==> {wanted} <==")
        codes.add(_tell(options, reply, with_text=True))
    return 1 if 1 in codes else max(codes)


def _tell(options: Namespace, reply: Json, with_text: bool) -> int:
    """Gives the exit code."""
    is_refused = bool(reply["options"]) and options.on_input != "wait"
    output.show(options, reply, wording.reply(reply) if with_text and not is_refused else "")
    if is_refused:  # a script must not take the dialog for the answer
        output.note(f"pty-claude: session {reply['sessionId']} needs input:\n{wording.question(reply)}")
    if reply["options"] and not options.json:
        output.note(wording.how_to_answer(reply, options.connect))
    elif reply["stopReason"] == "cancelled" and not options.json:
        output.note("The turn was cancelled.")
    return _NEEDS_INPUT if is_refused else int(reply["stopReason"] in replies.FAILED)


def _warn_of_unread_input() -> bool:
    """It is not read, since it may be that of a loop around us."""
    with contextlib.suppress(OSError):
        if not os.isatty(0) and any(fcntl.ioctl(0, termios.FIONREAD, bytes(4))):
            output.note("pty-claude: warning: input is waiting on stdin and is not sent. Add --stdin to send it")
            return True
    return False


def _images(paths: list[str] | None) -> list[str] | None:
    if not paths:
        return None
    from pty_claude._claude.prompt import Image

    return client.in_base64([Image.read(path).data for path in paths])


def _progress(kind: str, event: Json) -> None:
    if kind == "event" and event["type"] in ("tool_call", "tool_result", "assistant_thinking", "system"):
        output.note(wording.event(event), dim=True)
    elif kind == "event" and event["type"] == "user_message":
        output.note("Working…", dim=True)


def _existing(sessions: Sessions, options: Namespace) -> str:
    cwd = options.cwd or "."
    return catalog.latest_id(sessions.statuses(cwd), cwd) if options.continues else sessions.id_of(options.session)


def _create(sessions: Sessions, options: Namespace) -> str:
    import shlex

    from pty_claude._frontends.commands import tmux

    creating = given(
        **{name: getattr(options, name) for name in ("name", "model", "permission_mode", *command_line.CREATING)}
    )
    try:
        creating["claude_args"] = shlex.split(creating.pop("claude", ""))
    except ValueError as error:
        raise UsageError(f"--claude: {error}") from None
    in_tmux = creating.pop("backend", None) == "tmux"
    if in_tmux:
        tmux.check(bool(options.connect))
    session_id = sessions.create(creating)
    if in_tmux:
        output.note(tmux.show(session_id))
    return session_id
