"""make demo and make picture."""

import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from tests.releases import ROOT
from tests.tools import picture

pytestmark = [pytest.mark.since("2.1.358"), pytest.mark.thorough]


def test_the_demo_works_in_a_clean_copy_and_installs_only_what_it_needs(tmp_path):
    for name in ("pty_claude", "tests"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("Makefile", "pyproject.toml", "requirements.lock", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    done = subprocess.run(["make", "demo"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    story = ("chores  (run)", "Do you want to proceed?", "I have deleted", "a person stepped", "Total: 1 run")
    assert re.search(".*".join(map(re.escape, story)), done.stdout, re.S), done.stdout
    installed = {each.name.partition("-")[0] for each in tmp_path.glob(".cache/demo/lib/*/site-packages/*.dist-info")}
    assert {"pty_claude", "pyte", "claude_agent_sdk"} <= installed
    assert installed.isdisjoint({"pytest", "ruff", "mypy", "mcp", "starlette", "agent_client_protocol", "praisonai"})
    shutil.rmtree(tmp_path / ".cache")  # a third of a gigabyte, which pytest would keep


def words(path):
    """Those of a picture, less the ones with a figure, such as a time."""
    texts = ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")
    return {word for text in texts for word in (text.text or "").split() if word.isalpha() and len(word) > 3}


def test_the_picture_is_what_the_list_shows_today(tmp_path):
    picture.draw(drawn := tmp_path / "list.svg")
    assert {"permission", "failed", "limited", "working", "idle"} <= words(drawn)
    assert words(drawn) - {"silent"} == words(picture.PICTURE) - {"silent"}  # which a quick machine has no time for
