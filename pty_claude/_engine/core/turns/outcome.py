"""How print mode judges a turn that Claude Code has ended by itself: by the last thing that was said in it."""

from dataclasses import replace

from pty_claude._claude import surface
from pty_claude._claude.records import rows, transcript
from pty_claude._engine.core.turns.answer import THOUGHTS
from pty_claude._values import Stop, Turn

FINISHES = surface.names("stop_reasons", "finishes")
_LAST_WORDS = ("text", *THOUGHTS)


def concluded(turn: Turn, last: rows.Row | None, stopped_by: str | None, stop_reason: str | None) -> Turn:
    """`stopped_by` is the event of a hook that said not to go on.

    `stop_reason` is the last reply's, which may have been empty and left no row. None if that is not known.
    """
    if turn.stop or turn.api_error or not (last or (turn.requested and stop_reason)):
        return turn
    if stopped_by:
        turn = replace(turn, stopped_by=stopped_by)
    if isinstance(last, rows.Reply):
        block = next((each.get("type") for each in reversed(transcript.content_of(last.message.record))), None)
        is_whole = block in _LAST_WORDS or bool(stopped_by)
        return turn if is_whole else _incomplete(turn, "assistant", block)
    turn = replace(turn, text="", stop_reason=turn.stop_reason if stopped_by else stop_reason)
    is_whole = isinstance(last, rows.ToolResults) or bool(stopped_by) or stop_reason in (None, *FINISHES)
    return turn if is_whole else _incomplete(turn, "user", "n/a")


def _incomplete(turn: Turn, speaker: str, block: str | None) -> Turn:
    said = f"[ede_diagnostic] result_type={speaker} last_content_type={block} stop_reason={turn.stop_reason}"
    return replace(turn, stop=Stop("incomplete", said))
