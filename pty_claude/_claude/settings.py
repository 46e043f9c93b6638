"""The settings that we add. docs/configuration.md lists each with its side effect.

Claude Code takes one `--settings`. A caller's file keeps that place: in a copy, its paths would move, and the original
would lose its write protection.
"""

from __future__ import annotations

import json
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pty_claude._claude.call import Call
    from pty_claude._claude.config import Config, GivenSettings
    from pty_claude._codec import Json

# Interactive extras that cost money, write files, or let somebody else in. A host may set these as a policy too.
RESTRICTIONS: Json = {
    "disableDeepLinkRegistration": "disable",
    "remoteControlAtStartup": False,
    "workflowKeywordTriggerEnabled": False,
}
_OF_THE_SCREEN = ("diff", "example-prompts", "promos", "terminal-progress", "tips", "title-mark")


def ours(call: Call, config: Config, folder: str) -> Json:
    # The run's folder and our Python are used outside Claude Code's sandbox, so nothing inside may change them.
    settings: Json = {"sandbox": {"filesystem": {"denyWrite": [folder, sys.base_prefix]}}}
    settings.update(autoContinueAtUsageLimit=False, idleCompaction=False)  # both are work that nobody asked for
    if config.setting("showTurnDuration") is False:
        settings["showTurnDuration"] = True  # some releases then do not record the end of a turn
    if config.setting("statusLine"):
        # It hides "esc to interrupt", which leaves a moving spinner as 2.1.96's only sign of work.
        settings["prefersReducedMotion"] = False
        if not call.attended:  # print mode does not run the user's command
            settings["statusLine"] = {"type": "command", "command": "true"}
    elif not call.attended:
        settings["prefersReducedMotion"] = True
    if not call.attended:  # they only paint, which takes time, and print mode has none of them
        settings["enabledPlugins"] = {f"cc-plugin-{name}@builtin": False for name in _OF_THE_SCREEN}
    if call.other_skills:
        settings["skillOverrides"] = dict.fromkeys(call.other_skills, "user-invocable-only")
    if config.wants_checkpoints:
        settings["fileCheckpointingEnabled"] = True
    if call.skip_startup_dialogs:
        settings.update(skipDangerousModePermissionPrompt=True, enableAllProjectMcpServers=True)
    return settings


def beneath(given: GivenSettings, settings: Json) -> str:
    """Our keys, and then the caller's text as it is. The later of two equal keys counts, so nothing is repaired."""
    text = json.dumps(settings)
    return f"{text[:-1]}, {given.text[1:]}" if given.text and given.parsed else text
