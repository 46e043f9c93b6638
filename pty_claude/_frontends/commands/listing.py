"""`sessions`: list them, close them, forget one."""

from __future__ import annotations

import gc
import signal
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from pty_claude._codec import dumps
from pty_claude._errors import PtyClaudeError
from pty_claude._frontends.commands import output, wording
from pty_claude._sessions.client.local import Local

if TYPE_CHECKING:
    from pty_claude._frontends.commands.prompting import Sessions
    from pty_claude._sessions.store.shapes import Status

_POLL_S = 0.5
_REST_PER_WORK = 4  # so that a long list does not take a whole core
_CLOSED_AT_ONCE = 16
# What needs a person comes first, and any other state last.
_ORDER = {"permission": 0, "question": 0, "crashed": 1, "failed": 1, "limited": 2, "working": 3, "idle": 4}


def run(sessions: Sessions, options: Namespace) -> int:
    if options.action == "rm":
        removed = sessions.remove(options.id)
        output.show(options, removed, f"removed {removed['sessionId']}")
    elif options.action and options.id:
        closed = sessions.close(options.id)
        output.show(options, closed, wording.closed(closed))
    elif options.action:
        return _close_all(sessions, options)
    else:
        _list(sessions, options)
    return 0


def _close_all(sessions: Sessions, options: Namespace) -> int:
    """Close the sessions side by side, so that one that is slow or fails holds up no other."""
    statuses = sessions.statuses(options.cwd)
    hosted = [each["sessionId"] for each in statuses if each["alive"] and not each["runsElsewhere"]]
    if isinstance(sessions, Local) and options.cwd is None:  # a damaged session has no known folder
        hosted += [each.id for each in sessions.damaged.values() if each.alive]
    with ThreadPoolExecutor(_CLOSED_AT_ONCE) as pool:
        closings = [pool.submit(sessions.close, each) for each in hosted]
    closed = []
    for closing in closings:
        try:
            closed.append(closing.result())
        except (PtyClaudeError, OSError) as error:
            output.note(wording.error(error))
    output.show(options, closed, "\n".join(map(wording.closed, closed)))
    return int(len(closed) < len(closings))


def _lists(sessions: Sessions, options: Namespace, runs: bool) -> Iterator[list[Status]]:
    """The list once, or with --watch again and again."""

    def look() -> list[Status]:
        return sessions.statuses(options.cwd, runs, time.time() - options.since if options.since else None)

    if not options.watch:
        gc.disable()  # it would only walk a long list again and again
        yield look()
    while options.watch:
        began = time.process_time()
        yield sorted(look(), key=lambda status: _ORDER.get(status["state"], len(_ORDER)))
        time.sleep(max(_POLL_S, _REST_PER_WORK * (time.process_time() - began)))


def _list(sessions: Sessions, options: Namespace) -> None:
    is_for_a_person, is_history = sys.stdout.isatty() and not options.json, bool(options.since)
    lists = _lists(sessions, options, runs=options.runs or is_for_a_person)
    if is_for_a_person:
        from pty_claude._frontends.commands import table

        table.keep_live(lists, is_history) if options.watch else table.show(next(lists), is_history)
        return
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # `sessions | head`
    before = None
    for statuses in lists:
        news = list(map(_without_clocks, statuses)) if options.watch else []
        if options.json and is_history and not (options.watch or sys.stdout.isatty()):
            sys.stdout.buffer.write(dumps(statuses) + b"\n")  # of thousands of runs, several times as fast
        elif news != before:
            text = "" if options.json else _text(statuses, is_history)
            output.show(options, statuses, text + ("\n\n" if options.watch else ""))
        before = news


def _text(statuses: list[Status], is_history: bool) -> str:
    if not is_history:
        return wording.rows(statuses)
    from pty_claude._frontends.commands import table

    return table.history_for_a_pipe(statuses)


def _without_clocks(status: Status) -> Status:
    """The status without what changes merely because time passes."""
    return {**status, "silentSeconds": None, "durationMs": None}
