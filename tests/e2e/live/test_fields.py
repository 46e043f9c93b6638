"""The table of fields is held to the pinned SDKs, as the table of flags is to `--help`."""

import inspect
import re

import claude_agent_sdk._internal.query
import pytest
from claude_agent_sdk import types

from pty_claude._wire import fields
from tests import releases
from tests.unit import test_manual

TYPES = {
    "SDKHookCallbackMatcher": fields.HOOK_MATCHER,
    "SDKControlInterruptRequest": fields.Fields("interrupt"),
    "SDKControlSetModelRequest": fields.Fields("set_model"),
    "SDKControlSetPermissionModeRequest": fields.Fields("set_permission_mode"),
    "SDKControlSetMaxThinkingTokensRequest": fields.Fields("set_max_thinking_tokens"),
    "SDKControlApplyFlagSettingsRequest": fields.Fields("apply_flag_settings"),
    "SDKControlMcpToggleRequest": fields.Fields("mcp_toggle"),
    "SDKControlMcpReconnectRequest": fields.Fields("mcp_reconnect"),
    "SDKControlMcpCallRequest": fields.Fields("mcp_call"),
    "SDKControlMcpSetServersRequest": fields.Fields("mcp_set_servers"),
    "SDKControlReloadPluginsRequest": fields.Fields("reload_plugins"),
    "SDKControlRewindFilesRequest": fields.Fields("rewind_files"),
    "SDKControlStopTaskRequest": fields.Fields("stop_task"),
}


def typescript(name):
    modules = releases.typescript_sdk()
    return (modules / "@anthropic-ai/claude-agent-sdk" / name).read_text()


def declared(name):
    body = re.search(rf"(?s)declare type {name} = \{{(.*?)\n\}};", typescript("sdk.d.ts"))[1]
    return set(re.findall(r"(?m)^    (\w+)\??:", body))


def listed(table):
    return {*table.honoured, *table.harmless, *table.refused}


@pytest.mark.parametrize("name", TYPES)
def test_each_field_of_a_request_is_listed(name):
    assert declared(name) <= listed(TYPES[name])


def test_the_page_has_each_option_and_method():
    query = re.search(r"(?s)declare interface Query .*?\n\}", typescript("sdk.d.ts"))[0]
    assert test_manual.listed("Options", "sdk") == sorted(declared("Options"))
    assert test_manual.listed("Methods", "sdk") == sorted(re.findall(r"(?m)^    (\w+)\(", query))


def test_each_field_of_a_message_is_listed():
    assert declared("SDKUserMessage") | declared("SDKUserMessageReplay") == listed(fields.MESSAGE)


def test_each_field_of_initialize_is_listed():
    """Both SDKs send more than their types declare."""
    built = re.search(r'return\{subtype:"initialize",(.*?)\}\}', typescript("sdk.mjs"))[1]
    python = inspect.getsource(claude_agent_sdk._internal.query.Query.initialize)
    sent = {*re.findall(r"(?:^|,)(\w+):", built), *re.findall(r'request\["(\w+)"\]', python)}
    typed = declared("SDKControlInitializeRequest") | set(types.SDKControlInitializeRequest.__annotations__)
    assert sent | typed == listed(fields.INITIALIZE)
