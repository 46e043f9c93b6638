"""The files of the hooks module, as one launch gets them."""

from __future__ import annotations

import json

from pty_claude._claude import plugin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from pty_claude._codec import Json

_PARTS = ("register", "bridge", "describe", "orders", "context", "copies", "home", "agents", "display")
# Claude Code refuses a module whose source names an event that it lacks, even in code that never runs.
_SWAPPED = {"schema": "registerSchemaEnd", "offers": "registerOffers"}


def files(options: Json, variables: Mapping[str, str | None], swapped: Mapping[str, bool]) -> dict[str, str]:
    """`variables` are set as the session starts. `swapped` says which parts for later releases it gets."""
    # Claude Code wants each name spelled out at its call.
    calls = (f"{json.dumps(name)}, {'undefined' if to is None else json.dumps(to)}" for name, to in variables.items())
    setting = "".join(f"  await $.env.set({each});\n" for each in calls)
    parts = "\n".join(plugin.read(f"hooks/{name}.js") for name in _PARTS)
    return {
        # A file where it wants a folder keeps Claude Code from writing 1.3 MB of type declarations.
        ".claude-plugin/types": "",
        "hooks/register.js": f"{parts}\nasync function setVariables($) {{\n{setting}}}\n",
        "hooks/options.js": f"export const options = {json.dumps(options)};\n",
        **{
            f"hooks/{name}.js": plugin.read(f"hooks/{name}.js")
            if swapped[name]
            else f"export function {entry}(on) {{}}\n"
            for name, entry in _SWAPPED.items()
        },
    }
