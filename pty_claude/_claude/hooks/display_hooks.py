"""Run a user's MessageDisplay hook as print mode does: once for each block of text, whole."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Mapping

from pty_claude._claude.files import parse_object
from pty_claude._codec import Json, dumps
from pty_claude._errors import ClaudeError

_TIMEOUT_S = 10  # Claude Code's own, at this event


def distinct(hooks: list[Json]) -> list[Json]:
    """The hooks without repeats. Claude Code runs a command once, however many settings name it."""
    return list({dumps([each.get(key) for key in ("command", "args", "url", "root")]): each for each in hooks}.values())


def can_run(hook: Json) -> bool:
    """Whether we can run the hook ourselves: a plain command that uses none of its plugin's options."""
    is_plain = hook.get("type") == "command" and hook.get("shell") in (None, "bash") and not hook.get("if")
    return is_plain and "user_config" not in str(hook)


def run(hook: Json, payload: Json, env: Mapping[str, str], project: str) -> Json:
    """Run the hook and return its answer. `root` in a hook is its plugin's folder."""
    places = {"CLAUDE_PROJECT_DIR": project, **({"CLAUDE_PLUGIN_ROOT": hook["root"]} if "root" in hook else {})}
    words = [str(word) for word in (hook["command"], *(hook.get("args") or ()))]
    if "args" in hook:  # no shell will expand these
        for name, place in places.items():
            words = [word.replace(f"${{{name}}}", place) for word in words]
    try:
        process = subprocess.Popen(
            words if "args" in hook else ["/bin/sh", "-c", *words],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=payload["cwd"],
            env={**env, **places},
            start_new_session=True,
        )
        try:
            output = process.communicate(dumps(payload) + b"\n", hook.get("timeout") or _TIMEOUT_S)[0]
        except subprocess.TimeoutExpired:
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ClaudeError(f"A MessageDisplay hook failed, so the reply is not printed: {error}") from None
    return parse_object(output.decode(errors="replace"))
