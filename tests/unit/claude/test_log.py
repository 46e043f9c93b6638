"""What lines of the debug log add up to."""

from collections import Counter

import pytest

from pty_claude._claude.log.entries import LogReader
from pty_claude._claude.log.summary import LogSummary

LOADED = [
    "hooks module a@inline loaded (worker, environment 1, tier user); events: plugin.register,session.start,turn.start",
    "hooks module b@inline loaded (worker, environment 2, tier user); events: session.start",
    "hooks module c@builtin loaded (native, environment 3, tier builtin); events: tool.check",
]


def summary_of(*texts):
    reader, summary = LogReader([], None), LogSummary()
    for text in texts:
        for entry in reader.entries_in(f"2026-01-15T12:00:00.000Z [DEBUG] {text}".encode()):
            summary.add(entry)
    return summary


@pytest.mark.parametrize(
    ("texts", "starting"),
    [
        (LOADED[2:], False),
        (LOADED, True),
        ([*LOADED, "hooks module b@inline session.start settled in 0.7ms (worker hop, next() included)"], True),
        ([*LOADED, "hooks module a@inline, b@inline session.start settled in 6094.3ms"], False),
        ([*LOADED, "[API REQUEST] /v1/messages source=repl_main_thread"], False),
    ],
)
def test_whether_plugins_are_starting(texts, starting):
    assert bool(summary_of(*texts).starting_modules) == starting


@pytest.mark.parametrize(
    "lines",
    [
        ["Hooks: PermissionRequest:Bash [a [b] c] timed out after 200ms (212ms)"],
        ["Hook output does not start with {, treating as plain text"],
        ["Hooks: HTTP hook POST to http://127.0.0.1/x", "Hooks: HTTP hook response status 200, body length 2"],
        ['"Hooks: Processing prompt hook with prompt: x', "Hooks: Prompt hook condition was met"],
    ],
    ids=["command", "command on an older release", "http", "prompt"],
)
def test_a_hook_of_each_type_runs_until_the_log_has_its_end(lines):
    texts, ours = (
        ["Getting matching hook commands for PermissionRequest", "Matched 2 unique hooks"],
        Counter(["PermissionRequest"]),
    )
    running = [
        summary_of(*texts, *lines[:count]).running_hooks("PermissionRequest", ours) for count in range(len(lines) + 1)
    ]
    assert running == [1] * len(lines) + [0]


def test_a_decision_of_our_own_hook_is_not_the_users():
    said = "Hook PermissionRequest ({}) returned permissionDecision: allow"
    summary = summary_of(said.format("relay.py bridge 'hook permission'"), said.format("theirs"))
    assert summary.decisions == {("PermissionRequest", "allow"): 1}


def test_errors_that_only_the_log_has_join_those_of_the_listing():
    listed = {
        "id": "inline[0]",
        "installPath": "/lost",
        "errors": ["Lost"],
        "errorDetails": [{"type": "path-not-found"}],
    }
    summary = summary_of(
        "Plugin not available for MCP: inline[1] - error type: path-not-found",
        "Plugin not available for MCP: inline[2] - error type: generic-error",
        "Plugin loading errors: Lost, No download",
        r'"1 MCP server skipped due to invalid config:\n  - \"workspace\" is a reserved MCP server name"',
    )
    loaded = summary.what_has_loaded([listed])
    assert loaded["plugin_errors"] == (
        {"plugin": "inline[0]", "type": "path-not-found", "message": "Lost", "path": "/lost"},
        {"plugin": "inline[2]", "type": "generic-error", "message": "Lost, No download"},
    )
    assert [(each["name"], each["type"]) for each in loaded["server_errors"]] == [("workspace", "reserved_name")]
