"""The end of the Claude Code process: the one that we ask for, and the one that we did not expect."""

from __future__ import annotations

import signal

from pty_claude._claude import screen
from pty_claude._claude.launch import Launch
from pty_claude._engine.keyboard import Keyboard
from pty_claude._engine.turns import Turns
from pty_claude._errors import WordedError
from pty_claude._system.conditions import Conditions
from pty_claude._system.run_folder import exists
from pty_claude._system.terminal import Terminal


async def hang_up(terminal: Terminal, pid: int | None, conditions: Conditions, patience: float) -> None:
    """A hang-up makes it flush its transcript, write its cost and run SessionEnd hooks, sooner than SIGTERM.

    `pid` is that of the status file, which is not our child's if the child is a wrapper around claude.
    """
    child = terminal.child
    wrapped = pid if pid != child.pid else None
    was_running = child.poll() is None
    terminal.close()
    gone = await conditions.within(patience, lambda: child.poll() is not None and not (wrapped and exists(wrapped)))
    if not (was_running and gone) or (not wrapped and (child.exit_code or 0) < 0):
        child.kill_all()


def exit_error(launch: Launch, keyboard: Keyboard, turns: Turns, was_ready: bool) -> Exception:
    keyboard.terminal.drain()
    code = launch.child.exit_code or 0
    with open(launch.stderr, "rb") as file:
        said = screen.plain(file.read()[-8000:].decode(errors="replace"))
    if code > 0 and said and not (was_ready or turns.turn):
        return WordedError(said)  # it refused the call, in the words that print mode has too
    how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with code {code}"
    when = "in the middle of a turn" if turns.running else "unexpectedly"
    what = f"Claude Code {how} {when if was_ready else 'while starting'}"
    return keyboard.error(f"{what}: {said}" if said else what)
