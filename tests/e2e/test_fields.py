"""The table of fields is held to the pinned SDKs, as the table of flags is to `--help`."""

import inspect
import re

import claude_agent_sdk._internal.query
import pytest
from claude_agent_sdk import types

from pty_claude._claude import fields
from tests import releases

TYPES = {
    "SDKHookCallbackMatcher": fields.HOOK_MATCHER,
    "SDKControlInterruptRequest": fields.REQUESTS["interrupt"],
    "SDKControlSetModelRequest": fields.REQUESTS["set_model"],
    "SDKControlSetPermissionModeRequest": fields.REQUESTS["set_permission_mode"],
}


def typescript(name):
    modules = releases.from_npm("@anthropic-ai/claude-agent-sdk", "0.3.358", "--omit=optional")
    return (modules / "@anthropic-ai/claude-agent-sdk" / name).read_text()


def declared(name):
    body = re.search(rf"(?s)declare type {name} = \{{(.*?)\n\}};", typescript("sdk.d.ts"))[1]
    return set(re.findall(r"(?m)^    (\w+)\??:", body))


def listed(table):
    return {*table.honoured, *table.harmless, *table.refused}


@pytest.mark.parametrize("name", TYPES)
def test_each_field_of_a_request_is_listed(name):
    assert declared(name) <= listed(TYPES[name])


def test_each_field_of_a_message_is_listed():
    assert declared("SDKUserMessage") | declared("SDKUserMessageReplay") == listed(fields.MESSAGE)


def test_each_field_of_initialize_is_listed():
    """Both SDKs send more than their types declare."""
    built = re.search(r'return\{subtype:"initialize",(.*?)\}\}', typescript("sdk.mjs"))[1]
    python = inspect.getsource(claude_agent_sdk._internal.query.Query.initialize)
    sent = {*re.findall(r"(?:^|,)(\w+):", built), *re.findall(r'request\["(\w+)"\]', python)}
    typed = declared("SDKControlInitializeRequest") | set(types.SDKControlInitializeRequest.__annotations__)
    assert sent | typed == listed(fields.INITIALIZE)
