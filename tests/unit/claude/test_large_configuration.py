"""Configuration of a size at which work that grows with its square would never end."""

import json

import pytest

from pty_claude._claude.cli.arguments import Arguments, parse
from pty_claude._claude.launch import command_line
from pty_claude._claude.setup.config import Config, GivenSettings
from pty_claude._wire import control


def config(folder, settings=None, arguments=None):
    env = {"CLAUDE_CONFIG_DIR": str(folder)}
    return Config(arguments or Arguments(), env, str(folder), GivenSettings(json.dumps(settings or {})))


@pytest.mark.parametrize("filler", ["\n", " \n", " ", "name\n"])
def test_front_matter_that_never_names_the_style(tmp_path, filler):
    (tmp_path / "output-styles").mkdir()
    (tmp_path / "output-styles/long.md").write_text("---" + filler * 1_000_000)
    (tmp_path / "output-styles/short.md").write_text("--- \r\n\r\nabout: x\r\nname: 'Brief'\r\n---\r\nname: no")
    assert config(tmp_path).output_styles == ["long", "Brief"]


def test_rules_that_are_never_closed(tmp_path):
    settings = {"permissions": {"allow": ["Edit(//tmp/é)", *["Edit("] * 200_000]}}
    assert config(tmp_path, settings).writable_paths[1:] == ["//tmp/é"]


def test_many_agents_with_long_prompts():
    agents = {f"a{n}": {"prompt": "é" * (5000 + n)} for n in range(900)}
    text, taken = command_line.fitted_agents(json.dumps(agents))
    assert len(text) <= command_line.LONGEST_ARGUMENT
    assert {name: {"prompt": taken.get(name, each["prompt"])} for name, each in json.loads(text).items()} == agents


def test_many_blank_lines_of_input():
    frames = control.frames([b"\n" * 200_000, b'{"type": "control_response"}'], print)
    assert list(frames) == [{"type": "control_response"}]


def test_a_huge_agent_file_is_not_read(tmp_path):
    (tmp_path / "agents").mkdir()
    with open(tmp_path / "agents/huge.md", "w") as file:
        file.write("initialPrompt")
        file.truncate(1 << 40)
    assert not config(tmp_path, arguments=parse(["--agent=huge"])).agent_may_open
