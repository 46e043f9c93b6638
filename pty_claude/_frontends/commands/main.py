"""Carry out a session command, such as `prompt` or `status`."""

from __future__ import annotations

import json
import os
import signal
import sys

from pty_claude._errors import TIMED_OUT, ClaudeTimeoutError, PtyClaudeError, SessionNotFoundError, UsageError
from pty_claude._frontends.commands import habits, output, prompting, wording
from pty_claude._frontends.commands import options as command_line
from pty_claude._sessions.client.actions import LONGEST_TEXT
from pty_claude._sessions.client.local import Local
from pty_claude._sessions.client.reading import NO_ANSWER
from pty_claude._sessions.store.replies import dialog_text
from pty_claude._system.files import private
from pty_claude._system.files.bounded import check_size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace

    from pty_claude._frontends.commands.prompting import Sessions
    from pty_claude._sessions.client.json_fields import QueueableInput
    from pty_claude._sessions.store.shapes import Reply, Status


def main(argv: list[str], typed: str = "") -> int:
    """`typed` is the word by which the user has called the command."""
    options = command_line.parse(argv)
    sys.stdout.reconfigure(encoding="utf-8", errors="replace", line_buffering=True)  # type: ignore[union-attr]
    try:
        if options.connect is None:
            return _carry_out(argv[0], Local(output.note), options)
        from pty_claude._frontends.commands import remote

        return _carry_out(argv[0], remote.Remote(options.connect), options)
    except (PtyClaudeError, OSError) as error:
        output.note(wording.error(error))
        if isinstance(error, SessionNotFoundError) and typed in (*habits.SHORTHANDS, "attach", "report"):
            output.note(habits.aside(typed))
        return TIMED_OUT if isinstance(error, ClaudeTimeoutError) else 1


def _carry_out(verb: str, sessions: Sessions, options: Namespace) -> int:
    if verb in ("prompt", "send"):
        return prompting.prompt(sessions, options, waits=verb == "prompt")
    if verb == "wait":
        return prompting.wait(sessions, options)
    if verb == "retry":
        return prompting.retry(sessions, options)
    if verb == "attach":
        return _attach(sessions, options)
    if verb == "sessions":
        from pty_claude._frontends.commands import listing

        return listing.run(sessions, options)
    if verb == "report":
        _report(sessions, options)
    elif verb == "watch":
        events = sessions.events(options.session, follow=not options.no_follow)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # `watch | head`
        for event in events:
            print(wording.event(event) if options.pretty else json.dumps(event))
    elif verb == "interrupt":
        done = sessions.interrupt(options.session)
        output.show(options, done, "interrupted" if done["interrupted"] else "no turn was running")
    elif verb == "queue":
        is_dropping = options.drop or options.clear
        prompts = sessions.drop(options.session, options.drop) if is_dropping else sessions.queued(options.session)
        output.show(options, prompts, wording.queued(prompts))
    elif verb == "status":
        status = sessions.status(options.session)
        output.show(options, status, wording.status(status))
        if status["options"] and not options.json:
            output.note(wording.how_to_answer(status, options.connect))
    elif last := sessions.last(options.session):
        output.show(options, last, last["text"])
    else:
        raise UsageError(NO_ANSWER.format(options.session))
    return 0


def _report(sessions: Sessions, options: Namespace) -> None:
    text = json.dumps(sessions.report(options.session), indent=1)
    if options.file in (None, "-"):
        print(text)
    else:
        with open(private.create(options.file), "w") as file:
            print(text, file=file)
        output.show(options, {"file": os.path.abspath(options.file)}, f"wrote {options.file}")
    output.note("The report's screens can show the conversation. Read it before you share it.")


def _attach(sessions: Sessions, options: Namespace) -> int:
    """Show Claude Code's screen if there is a terminal for it, or else take prompts line by line."""
    if os.isatty(0) and os.isatty(1) and not options.connect:
        from pty_claude._frontends.commands import attach

        return attach.run(options.session, take=options.take)
    status = sessions.status(session_id := sessions.id_of(options.session))
    if status["kind"] == "run" and status["alive"] and not options.take:
        raise UsageError(
            f"{options.session} is a run, whose screen needs a terminal on its machine. "
            "`watch` follows it, and with --take each line of stdin is sent to it"
        )
    shown: Status | Reply = status
    if shown["options"]:
        output.say(dialog_text(shown))
    while line := sys.stdin.buffer.readline(LONGEST_TEXT + 1):
        check_size(len(line), LONGEST_TEXT, "a line on stdin")
        text = line.decode("utf-8-sig", "replace").rstrip("\r\n")
        number, _, rest = text.strip().partition(" ")
        if not number:
            continue
        fields: QueueableInput = {"text": text}
        if shown["options"] and number.isdecimal():
            fields = {"text": rest, "select": int(number), "requestId": shown["requestId"]}
        try:
            shown = reply = sessions.give_input(session_id, fields, True, None)
        except UsageError as error:
            output.note(wording.error(error))
            before, shown = shown, sessions.status(session_id)
            if shown["options"] and shown["requestId"] != before["requestId"]:
                output.say(dialog_text(shown))
            continue
        output.say(wording.reply(reply))
    return 0
