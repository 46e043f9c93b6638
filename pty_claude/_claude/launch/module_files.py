"""The files of the hooks module, as one launch gets them."""

import json
import os
from collections.abc import Mapping

from pty_claude._claude import plugin
from pty_claude._codec import Json

# Claude Code refuses a module whose source names an event that it lacks, even in code that never runs. So a hook on
# a recent event has a file to itself, which a stub can replace. These are the files, and what each exports.
_OPTIONAL = {"schema": "registerSchemaEnd", "offers": "registerOffers"}
# Claude Code wants each variable's name spelled out at its call, and that call in the file that has `$`.
_PLACE_FOR_VARIABLES = "// Each launch replaces this line with the calls that set its own variables."


def files(options: Json, variables: Mapping[str, str | None], swapped: Mapping[str, bool]) -> dict[str, str]:
    """`variables` are set as the session starts, or unset if None. `swapped` says which optional files are wanted."""
    names = [name for name in os.listdir(os.path.join(plugin.FILES, "hooks")) if name.endswith(".js")]
    found = {f"hooks/{name}": plugin.read(f"hooks/{name}") for name in names}
    for name, export in _OPTIONAL.items():
        if not swapped[name]:
            found[f"hooks/{name}.js"] = f"export function {export}(on) {{}}\n"
    literals = {name: "undefined" if value is None else json.dumps(value) for name, value in variables.items()}
    calls = " ".join(f"await $.env.set({json.dumps(name)}, {literal});" for name, literal in literals.items())
    found["hooks/register.js"] = found["hooks/register.js"].replace(_PLACE_FOR_VARIABLES, calls)
    found["hooks/options.js"] = f"export const options = {json.dumps(options)};\n"
    # A file where it wants a folder keeps Claude Code from writing 1.3 MB of type declarations.
    found[".claude-plugin/types"] = ""
    return found
