"""What a caller can change while a session runs: stop its turn, its model, its permission mode."""

from __future__ import annotations

from pty_claude._engine.session import Session
from pty_claude._errors import ClaudeError, UsageError
from pty_claude._events import Stop

_STOPPING_S = 20.0


async def interrupt(session: Session) -> None:
    """Cancel the turn that runs or is about to, and wait for its end."""
    turns, hooks = session.turns, session.hooks

    def can_be_stopped() -> bool:
        """The module can stop a turn before it is recorded. A key that early is lost, or takes the prompt back."""
        return not turns.expected or (hooks.loaded and not turns.idle and not session.keys.locked())

    await session.until(lambda: turns.running or not session.waiting or session.dialog)
    await session.until(can_be_stopped)
    if not turns.running:
        return
    before = turns.last
    if not turns.stop:
        turns.stop = Stop("interrupted", "The turn was interrupted")
        try:
            await hooks.order("abort")
        except ClaudeError:  # no module, or a command rather than a model's turn
            if not turns.idle and not (hooks.loaded and turns.expected and not turns.expected.command):
                session.keyboard.cancel()
        hooks.withdraw_questions()
    if not await session.conditions.within(_STOPPING_S, lambda: turns.last is not before):
        raise session.keyboard.error("the turn did not stop")


def set_model(session: Session, model: str | None) -> None:
    """For this process only. Claude Code's own /model would save it to the user's settings."""
    if not session.hooks.loaded:
        raise UsageError("changing the model needs hooks modules, which are off or missing in this Claude Code")
    session.hooks.model = None if model == "default" else model


async def set_mode(session: Session, mode: str) -> None:
    """Returns early if a permission request is open, since whoever asks for the mode may hold its answer."""
    hooks, modes = session.hooks, session.launch.plan.modes
    mode = "default" if mode == "manual" else mode
    if mode not in modes:
        raise UsageError(f"this session has no permission mode {mode}, only {', '.join(modes)}")
    if session.turns.running and not hooks.loaded:
        raise UsageError("this Claude Code can change its permission mode only between turns")
    await session.until(lambda: not hooks.mode_is_changing)
    hooks.mode_is_changing = True  # holds back tools, for the key passes through other modes on its way
    session.spawn(_change_mode(session, mode))
    await session.until(lambda: not hooks.mode_is_changing or hooks.asking or session.dialog)


async def _change_mode(session: Session, mode: str) -> None:
    async with session.keys:
        await session.until(
            lambda: session.keyboard.box_shown and session.turns.activity != "waiting" and not session.hooks.asking
        )
        await session.keyboard.set_mode(mode)
    session.facts.permission_mode = mode
    session.hooks.mode_is_changing = False
    session.conditions.check()
