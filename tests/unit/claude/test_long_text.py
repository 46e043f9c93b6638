"""Text of the model's or the caller's that a careless pattern would take hours over, with the event loop held."""

import os

import pytest

from pty_claude._claude.records import transcript
from pty_claude._claude.setup import models, plan_mode
from pty_claude._claude.setup.restrictions import Restriction
from pty_claude._frontends.acp import tools
from pty_claude._values import ToolCall
from tests.unit.claude.test_log import summary_of

MANY = 1_000_000


def asks_in_plan_mode(folder, tool, **given):
    gaps = plan_mode.Gaps(True, False, str(folder), str(folder / "plans"), ())
    return plan_mode.needs_consent(ToolCall("id", tool, given), gaps, is_read_only=True, by_rule=None)


@pytest.mark.parametrize(
    ("command", "asks"),
    [
        ("cat a/../b", False),
        ("git log a..b 2>/dev/null", False),
        ("ls ..", True),
        ("cat ../a", True),
        ("cat<../a", True),
        ("ls;cat a/../../b", True),
        ("grep --file=../a b", True),
        ("cat '/etc/passwd'", True),
        ("cat $HOME/a", True),
        ("cat ~/a", True),
        ("cat /a\0b", True),
        pytest.param("echo " + "a" * MANY, False, id="a long word"),
        pytest.param("echo " + "a..b" * MANY, False, id="many dots"),
        pytest.param("cat " + "a/../" * MANY, True, id="a long path"),
    ],
)
def test_which_commands_leave_the_folder(tmp_path, command, asks):
    assert asks_in_plan_mode(tmp_path, "Bash", command=command) is asks


@pytest.mark.parametrize("tool", ["Read", "Write"])
def test_a_path_too_long_to_judge_gets_no_permission(tmp_path, tool):
    assert asks_in_plan_mode(tmp_path, tool, file_path="a/" * MANY)
    restriction = Restriction({}, {"permissions": {"deny": ["Read(secret)"]}}, changes_agent=False)
    assert restriction.may_forbid(ToolCall("id", tool, {"file_path": "a/" * MANY}), str(tmp_path))


def test_a_rule_with_many_brackets(tmp_path):
    restriction = Restriction({}, {"permissions": {"deny": [f"Read(secret{'[' * MANY})"]}}, changes_agent=False)
    calls = [ToolCall("id", "Read", {"file_path": name}) for name in ("secret", "open")]
    assert [restriction.may_forbid(call, str(tmp_path)) for call in calls] == [True, False]


def test_tags():
    assert transcript.tagged("a", "</a><a>1</a> <b>2</b> <a>3\n4</a><a></a><a>5") == ["1", "3\n4", ""]
    assert transcript.first_tagged("a", "<a>" * MANY) is None


def test_a_long_name_of_a_model():
    assert models._bare("claude-" + "x" * MANY) == "x" * MANY


@pytest.mark.parametrize(
    ("start", "repeated"),
    [("Hooks: Stop:", " ["), ('MCP server "a', '": Tool '), ("", 'MCP server "a'), ("", "hook "), ("Hook Stop (", "(")],
)
def test_long_lines_of_the_log(start, repeated):
    name = "n" * 1000
    summary = summary_of(start + repeated * (MANY // 5), f'MCP server "{name}": Connection failed: no such file')
    assert (summary.server_states([name]), summary.about_servers) == (
        {name: "failed"},
        {name: {"error": "no such file"}},
    )


def test_an_editor_gets_no_diff_with_a_huge_file(tmp_path):
    (tmp_path / "huge").touch()
    call = {"name": "Write", "input": {"file_path": "huge", "content": "new"}}
    assert "content" in tools.described(call, str(tmp_path), before_it_runs=True)
    os.truncate(tmp_path / "huge", 11 << 20)
    assert "content" not in tools.described(call, str(tmp_path), before_it_runs=True)
