"""Every hook event, and the answer by which a hook keeps from happening what the event announces."""

from pty_claude._codec import Json

BLOCKING = frozenset(
    "ConfigChange Elicitation ElicitationResult PermissionRequest PostToolBatch PostToolUse PostToolUseFailure "
    "PreCompact PreModelSwitch PreSkillShellCommand PreToolUse TaskCreated UserPromptExpansion UserPromptSubmit "
    "WorktreeCreate WorktreeRemove".split()
)
# A block here makes the model work on, so a hook's failure never counts as one.
PROLONGING = frozenset("Stop SubagentStop TaskCompleted TeammateIdle".split())
TELLING = frozenset(
    "CwdChanged DirectoryAdded FileChanged InstructionsLoaded Interrupt MessageDisplay Notification PermissionDenied "
    "PostCompact PostModelSwitch SessionEnd SessionStart Setup StopFailure SubagentStart".split()
)
# At these a caller's hook blocks by not answering in time, whatever its `onFailure`.
BLOCKED_BY_SILENCE = frozenset(
    "PostToolBatch PreModelSwitch PreSkillShellCommand PreToolUse TaskCreated UserPromptExpansion "
    "UserPromptSubmit".split()
)
# At these a caller's hook blocks once the caller has closed its input.
BLOCKED_WITHOUT_CALLER = frozenset(("PreModelSwitch", "PreSkillShellCommand", "PreToolUse"))


def refusal(event: str, reason: str) -> Json:
    """A hook's answer that blocks the event. Empty if the event guards nothing; an unknown one is taken to."""
    said: Json
    if event == "PreToolUse":
        said = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    elif event == "PermissionRequest":
        said = {"decision": {"behavior": "deny", "message": reason}}
    elif event in ("Elicitation", "ElicitationResult"):
        said = {"action": "decline"}
    else:
        return {} if event in PROLONGING | TELLING else {"decision": "block", "reason": reason}
    return {"hookSpecificOutput": {"hookEventName": event, **said}}
