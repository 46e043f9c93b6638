"""`prompt`, `send`, `retry` and `wait`."""

from __future__ import annotations

import contextlib
import os
import sys

from pty_claude._errors import ClaudeTimeoutError, UsageError
from pty_claude._frontends.commands import options as command_line
from pty_claude._frontends.commands import output, stdin, wording
from pty_claude._sessions.client import catalog, client
from pty_claude._sessions.store import replies

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from collections.abc import Iterator

    from pty_claude._codec import Json
    from pty_claude._frontends.commands.local import Local
    from pty_claude._frontends.commands.remote import Remote
    from pty_claude._sessions.client.connection import Progress

    Sessions = Local | Remote

_NEEDS_INPUT = 3


def given(**fields: object) -> Json:
    """Those that are not None. `_codec.known` would add the import of orjson to every command's start."""
    return {name: value for name, value in fields.items() if value is not None}


def _patience(options: Namespace) -> Json:
    """We ourselves tell of pending input, so a daemon is asked to hand it over."""
    return given(onInput="deny" if options.on_input == "deny" else "wait", timeoutMs=options.timeout)


def _shown_progress() -> Progress | None:
    return _progress if sys.stderr.isatty() else None


def prompt(sessions: Sessions, options: Namespace, waits: bool) -> int:
    text, input_may_come = os.fsencode(" ".join(options.text)).decode(errors="replace"), False
    images = client.in_base64(client.read_images(options.image)) if options.image else None
    if options.stdin or not (text or options.select is not None or os.isatty(0)):
        text = "\n".join(filter(None, (text, stdin.read())))
    else:
        input_may_come = stdin.refuse_unsent()
    client.check_input(text)
    if options.select is None and not (text.strip() or images):
        raise UsageError("the prompt is empty")
    fields = given(text=text, select=options.select, requestId=options.request, images=images, queue=options.queue)
    fields |= _patience(options)
    if options.session is None and not options.continues:
        session_id = _create(sessions, options)
    else:
        session_id = _existing(sessions, options)
        fields |= given(name=options.name, model=options.model, permissionMode=options.permission_mode)
    output.note(f"session: {session_id}")
    with _timeout_told(sessions, session_id, options):
        reply = sessions.give(session_id, fields, waits, _shown_progress())
    if reply["options"] and not waits and options.select is None:
        options.on_input = "fail"  # Claude Code does not have the prompt, whatever the output is for
    code = _tell(options, reply, with_text=waits or bool(reply["options"]))
    if input_may_come:
        stdin.report_late_input()
    return code


def retry(sessions: Sessions, options: Namespace) -> int:
    with _timeout_told(sessions, options.session, options):
        reply = sessions.retry(options.session, _patience(options), _shown_progress())
    return _tell(options, reply, with_text=True)


@contextlib.contextmanager
def _timeout_told(sessions: Sessions, session: str, options: Namespace) -> Iterator[None]:
    try:
        yield
    except ClaudeTimeoutError:
        if options.json:  # so that a script learns which session to wait for
            output.show(options, replies.of_turn(sessions.status(session), {}), "")
        raise


def wait(sessions: Sessions, options: Namespace) -> int:
    found = sessions.wait({"sessions": options.ids, "any": options.any, **_patience(options)})
    codes = set()
    for wanted, reply in zip(options.ids, found, strict=False):
        if options.any:
            output.note(f"session: {reply['sessionId']}")
        elif len(found) > 1 and not options.json:
            (output.note if _withholds_dialog(options, reply) else output.say)(f"==> {wanted} <==")
        codes.add(_tell(options, reply, with_text=True))
    return 1 if 1 in codes else max(codes)


def _withholds_dialog(options: Namespace, reply: Json) -> bool:
    """A script that reads our text must not take a dialog for the answer."""
    default = "wait" if options.json or sys.stdout.isatty() else "fail"
    return bool(reply["options"]) and (options.on_input or default) != "wait"


def _tell(options: Namespace, reply: Json, with_text: bool) -> int:
    """Gives the exit code."""
    is_withheld = _withholds_dialog(options, reply)
    output.show(options, reply, wording.reply(reply) if with_text and not is_withheld else "")
    if is_withheld:
        output.note(f"pty-claude: session {reply['sessionId']} needs input:\n{replies.question(reply)}")
    if reply["options"] and not options.json:
        output.note(wording.how_to_answer(reply, options.connect))
    elif reply["stopReason"] == "cancelled" and not options.json:
        output.note("The turn was cancelled.")
    if reply["queuePaused"] and reply["queued"]:
        output.note(wording.how_to_go_on(reply, options.connect))
    return _NEEDS_INPUT if is_withheld else int(reply["stopReason"] in replies.FAILED)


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
