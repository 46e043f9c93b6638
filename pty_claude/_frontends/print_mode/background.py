"""How long a run waits for work in the background, once it has nothing else to do."""

import math
from collections.abc import Mapping, Sequence

from pty_claude._values import BackgroundTask

_CEILING = "CLAUDE_CODE_PRINT_BG_WAIT_CEILING_MS"
_COMMAND_LIMIT = "BASH_DEFAULT_BACKGROUND_TIMEOUT_MS"
_DEFAULT_S = 600  # of both


def _seconds(text: str | None) -> float:
    try:
        ms = float(text or "")
    except ValueError:
        return _DEFAULT_S
    return ms / 1000 if ms >= 0 else _DEFAULT_S


class BackgroundWait:
    """As in print mode, a command has a time limit of its own, and the ceiling for other work waits for that."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._ceiling_s = _seconds(env.get(_CEILING)) or math.inf
        self._command_s = _seconds(env.get(_COMMAND_LIMIT)) or _DEFAULT_S

    def seconds_for(self, tasks: Sequence[BackgroundTask]) -> float:
        """With no tasks, Claude Code may yet be busy with work that we do not know of."""
        limits = ((task.limit_s or self._command_s) if task.kind == "command" else self._ceiling_s for task in tasks)
        return max(limits, default=self._ceiling_s)

    def complaint(self, tasks: Sequence[BackgroundTask]) -> str:
        """For stderr, when the wait has ended and those tasks still run."""
        named = ", ".join(f'{task.kind} "{task.description}"' for task in tasks)
        if all(task.kind == "command" for task in tasks):
            advice = f"Set {_COMMAND_LIMIT} to wait longer."
            return f"Background commands have reached their time limit ({named}); stopping them. {advice}"
        late = f"Background tasks still running {math.floor(self._ceiling_s)}s after the last turn ({named})"
        return f"{late}; stopping them. Set {_CEILING}=0 to wait indefinitely."
