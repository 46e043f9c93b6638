"""`sessions`: list them, close them, forget one."""

from __future__ import annotations

import signal
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from pty_claude._errors import PtyClaudeError
from pty_claude._frontends.commands import output, wording
from pty_claude._sessions.client.local import Local

if TYPE_CHECKING:
    from pty_claude._frontends.commands.prompting import Sessions
    from pty_claude._sessions.store.shapes import Status

_POLL_S = 0.5
_CLOSED_AT_ONCE = 16
_ORDER = {"working": 1, "idle": 2, "closed": 3}  # any other state is a kind of pending input, and comes first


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
        _list(_poll(sessions, options.cwd) if options.watch else iter([sessions.statuses(options.cwd)]), options)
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


def _poll(sessions: Sessions, cwd: str | None) -> Iterator[list[Status]]:
    while True:
        yield sorted(sessions.statuses(cwd), key=lambda status: _ORDER.get(wording.state(status), 0))
        time.sleep(_POLL_S)


def _list(lists: Iterator[list[Status]], options: Namespace) -> None:
    if sys.stdout.isatty() and not options.json:
        from pty_claude._frontends.commands import table

        table.keep_live(lists) if options.watch else table.show(next(lists))
        return
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # `sessions | head`
    before = None
    for statuses in lists:
        if statuses != before:
            output.show(options, statuses, wording.rows(statuses) + ("\n\n" if options.watch else ""))
        before = statuses
