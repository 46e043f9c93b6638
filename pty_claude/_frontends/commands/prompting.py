"""`prompt`, `send`, `retry` and `wait`."""

from __future__ import annotations

import contextlib
import os
import sys

from pty_claude._errors import ClaudeTimeoutError, ConflictError, PtyClaudeError, UsageError
from pty_claude._frontends.commands import claude_flags, output, stdin, wording
from pty_claude._sessions.client import actions, catalog
from pty_claude._sessions.store import recipe, replies

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from collections.abc import Iterator

    from pty_claude._codec import Json
    from pty_claude._frontends.commands.remote import Remote
    from pty_claude._sessions.client.connection import Progress
    from pty_claude._sessions.client.json_fields import NewSession, QueueableInput, TurnOptions, WaitOptions
    from pty_claude._sessions.client.local import Local
    from pty_claude._sessions.store.shapes import Reply, Status

    Sessions = Local | Remote

_NEEDS_INPUT = 3


def _wait_options(options: Namespace) -> WaitOptions:
    """`--on-input fail` is carried out here, so the session is asked to wait."""
    return {"onInput": "deny" if options.on_input == "deny" else "wait", "timeoutMs": options.timeout}


def _turn_options(options: Namespace) -> TurnOptions:
    asked = recipe.variable_waits_for_reset() or options.wait_for_reset
    return {**_wait_options(options), "waitForReset": asked or None}


def _progress_printer() -> Progress | None:
    return _print_progress if sys.stderr.isatty() else None


def prompt(sessions: Sessions, options: Namespace, waits: bool) -> int:
    text, input_may_come = os.fsencode(" ".join(options.text)).decode(errors="replace"), False
    images = actions.in_base64(actions.read_images(options.image)) if options.image else None
    if options.stdin or not (text or options.select is not None or os.isatty(0)):
        text = "\n".join(filter(None, (text, stdin.read())))
    else:
        input_may_come = stdin.refuse_unsent()
    actions.check_input(text)
    if options.select is None and not (text.strip() or images):
        raise UsageError(f"the prompt is empty{claude_flags.what_took_it(options.claude_flags)}")
    fields: QueueableInput = {"text": text, "select": options.select, "requestId": options.request, "images": images}
    fields = {**fields, "queue": options.queue, **_turn_options(options)}
    run = None
    if options.session is None and not options.continues:
        session_id = _create(sessions, options)
    else:
        if options.continues:
            cwd = options.cwd or "."
            session_id = catalog.latest_id(sessions.statuses(cwd), cwd)
            if (borrower := _run_with_id(sessions, session_id)) and borrower["alive"]:
                busy = f"another process, a call of print mode, is working on session {session_id}"
                raise ConflictError(f"{busy}; wait for it, or steer it with --session {session_id}")
        else:
            session_id = sessions.id_of(options.session)
            run = _run_with_id(sessions, session_id)
            if run and run["alive"]:  # the variable is for one's own sessions and calls
                fields["waitForReset"] = options.wait_for_reset or None
        fields |= {"name": options.name, "model": options.model, "permissionMode": options.permission_mode}
    own_text = text if options.select is None else None
    with (
        _reporting_timeout(sessions, session_id, options),
        _reporting_ctrl_c(sessions, [session_id], options, own_text),
    ):
        output.note(f"session: {run['sessionId'] if run else session_id}")
        reply = sessions.give_input(session_id, fields, waits, _progress_printer())
    if reply["options"] and not waits and options.select is None:
        options.on_input = "fail"  # Claude Code does not have the prompt, whatever the output is for
    code = _print_reply(options, reply, with_text=waits or bool(reply["options"]))
    if input_may_come:
        stdin.report_late_input()
    return code


def _run_with_id(sessions: Sessions, session_id: str) -> Status | None:
    with contextlib.suppress(PtyClaudeError):  # what is wrong with it shows when it is given its input
        if (status := sessions.status(session_id))["kind"] == "run":
            return status
    return None


def retry(sessions: Sessions, options: Namespace) -> int:
    with (
        _reporting_timeout(sessions, options.session, options),
        _reporting_ctrl_c(sessions, [options.session], options),
    ):
        reply = sessions.retry(options.session, _turn_options(options), _progress_printer())
    return _print_reply(options, reply, with_text=True)


@contextlib.contextmanager
def _reporting_timeout(sessions: Sessions, session: str, options: Namespace) -> Iterator[None]:
    try:
        yield
    except ClaudeTimeoutError:
        if options.json:  # so that a script learns which session to wait for
            output.show(options, replies.build(sessions.status(session), {}), "")
        raise


@contextlib.contextmanager
def _reporting_ctrl_c(
    sessions: Sessions, wanted: list[str], options: Namespace, text: str | None = None
) -> Iterator[None]:
    """After Ctrl+C, look at what goes on without us, and say so. `text` is the prompt that the block sends."""
    try:
        yield
    except KeyboardInterrupt:
        if sys.stderr.isatty():
            output.note("")  # the terminal has echoed ^C
        for session in wanted:
            with contextlib.suppress(PtyClaudeError, OSError):  # it has gone, and so nothing goes on
                status, own = sessions.status(session), None
                if text is not None and status["kind"] == "session":
                    due = (each for each in sessions.queued(session) if each["state"] in ("waiting", "running"))
                    if not (own := next((each for each in reversed(list(due)) if each["text"] == text), None)):
                        output.note(wording.not_at_work(status, options.connect))
                        continue
                if advice := wording.how_to_follow(status, own, options.connect):
                    output.note(advice)
        raise


def wait(sessions: Sessions, options: Namespace) -> int:
    with _reporting_ctrl_c(sessions, options.ids, options):
        found = sessions.wait({"sessions": options.ids, "any": options.any, **_wait_options(options)})
    codes = set()
    for wanted, reply in zip(options.ids, found, strict=False):
        if options.any:
            output.note(f"session: {reply['sessionId']}")
        elif len(found) > 1 and not options.json:
            (output.note if _withholds_dialog(options, reply) else output.say)(f"==> {wanted} <==")
        codes.add(_print_reply(options, reply, with_text=True))
    return 1 if 1 in codes else max(codes)


def _withholds_dialog(options: Namespace, reply: Reply) -> bool:
    """Whether the reply's dialog goes to stderr, so that a script does not take it for the answer."""
    default = "wait" if options.json or sys.stdout.isatty() else "fail"
    return bool(reply["options"]) and (options.on_input or default) != "wait"


def _print_reply(options: Namespace, reply: Reply, with_text: bool) -> int:
    """Print the reply and any advice on what to do next. Returns the exit code."""
    is_withheld = _withholds_dialog(options, reply)
    output.show(options, reply, wording.reply(reply) if with_text and not is_withheld else "")
    if is_withheld:
        output.note(f"pty-claude: session {reply['sessionId']} needs input:\n{replies.dialog_text(reply)}")
    if reply["options"] and not options.json:
        output.note(wording.how_to_answer(reply, options.connect))
    elif reply["stopReason"] == "cancelled" and not options.json:
        output.note("The turn was cancelled.")
    if reply["queuePaused"] and reply["queued"]:
        output.note(wording.how_to_go_on(reply, options.connect))
    return _NEEDS_INPUT if is_withheld else int(reply["stopReason"] in replies.FAILED)


def _print_progress(kind: str, event: Json) -> None:
    if kind == "event" and event["type"] in ("tool_call", "tool_result", "assistant_thinking", "system"):
        output.note(wording.event(event), dim=True)
    elif kind == "event" and event["type"] == "user_message":
        output.note("Working…", dim=True)


def _create(sessions: Sessions, options: Namespace) -> str:
    import shlex

    from pty_claude._frontends.commands import tmux

    try:
        claude_args = shlex.split(options.claude or "")
    except ValueError as error:
        raise UsageError(f"--claude: {error}") from None
    fields: NewSession = {
        "sessionId": options.session_id,
        "name": options.name,
        "cwd": options.cwd,
        "model": options.model,
        "permissionMode": options.permission_mode,
        "claudeArgs": [*claude_args, *options.claude_flags],
        "autoAcceptStartupPrompts": options.auto_accept_startup_prompts,
        "idleTimeout": options.idle_timeout,
        "debug": options.debug,
    }
    if options.backend != "tmux":
        return sessions.create(fields)
    tmux.check(bool(options.connect))
    session_id = sessions.create(fields)
    output.note(tmux.show(session_id))
    return session_id
