"""Every field of a message and of `initialize`, and what becomes of it. One that is not listed here is refused."""

from pty_claude._codec import Json


class Fields:
    """The fields that one kind of frame may have, by what becomes of them."""

    def __init__(self, honoured: str, harmless: str = "", refused: str = "") -> None:
        self.honoured = honoured.split()
        self.harmless = harmless.split()  # labels, caches, and offers that we need not take up
        self.refused = refused.split()  # unless they are empty or false

    def refusal(self, given: Json) -> str | None:
        """Why these fields cannot be carried out."""
        for name, value in given.items():
            if name in self.refused:
                if value:
                    return f"{name} is not supported, because interactive Claude Code has no such setting"
            elif value is not None and name not in self.honoured + self.harmless:
                return f"{name} is not supported, because pty-claude does not know that field"
        return None


MESSAGE = Fields(
    honoured="type message uuid client_composed priority shouldQuery origin",
    harmless="session_id parent_tool_use_id timestamp isSynthetic isReplay tool_use_result inline_pastes "
    "agent_id subagent_type task_description",
    refused="pasted_content file_attachments",
)
INITIALIZE = Fields(
    honoured="subtype hooks agents jsonSchema systemPrompt appendSystemPrompt systemPromptSnapshot title skills "
    "plugins settings managedSettings disallowedTools additionalDirectories mcpServers sdkMcpServers "
    "sdkMcpServerConfigs forwardSubagentText perTaskStopAffordance planModeInstructions",
    harmless="agentSdkVersion sdkMcpServerManifests sdkMcpServerManifestsOrigin supportedDialogKinds "
    "agentProgressSummaries askWhenAutoModeCannotCheck rapidFollowupPreempt forwardNestedSubagentToolCalls "
    "offersBypassSwitchBack webSearchIsolationExemptMcpServers promptSuggestions excludeDynamicSections",
    refused="toolAliases appendSubagentSystemPrompt codeRunningMcpTools keepsBypassHeld workspaceTrust",
)
HOOK_MATCHER = Fields("matcher hookCallbackIds timeout onFailure")
# The other requests that change something, by their subtype.
REQUESTS = {
    "interrupt": Fields("subtype cancel_queued", refused="send_now cancel_loop_wakeups"),
    "set_model": Fields("subtype model"),
    "set_permission_mode": Fields("subtype mode"),
    "set_max_thinking_tokens": Fields("subtype max_thinking_tokens thinking_display"),
    "apply_flag_settings": Fields("subtype settings"),
    "mcp_toggle": Fields("subtype serverName enabled"),
    "mcp_reconnect": Fields("subtype serverName"),
    "mcp_set_servers": Fields("subtype servers", harmless="sdkMcpServerManifests"),
    "reload_plugins": Fields("subtype add_plugins", harmless="refuse_if_busy", refused="hold_on_cache_impact"),
    "reload_skills": Fields("subtype"),
    "reload_output_styles": Fields("subtype"),
    "rewind_files": Fields("subtype user_message_id dry_run"),
    "stop_task": Fields("subtype task_id"),
}
