"""The hooks module, without Claude Code. The tests of its behaviour are the `*.test.mjs` files beside this one."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from pty_claude._claude.launch import module_files

HERE = Path(__file__).parent
_START = """
import { register } from "./hooks/register.js";
const hooks = {};
register((event, ...rest) => ((hooks[event] = rest.at(-1)), { catch() {} }));
const set = [];
await hooks["classic.SessionStart"]({ env: { set: (name, value) => set.push([name, value]) } }, {}, () => {});
console.log(JSON.stringify({ set, events: Object.keys(hooks) }));
"""


def node(*arguments, cwd=HERE):
    done = subprocess.run(["node", *arguments], cwd=cwd, capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def started(folder, files):
    """The events that a launch's files register, and the variables that they set as the session starts."""
    for name, text in {**files, "package.json": '{"type": "module"}', "start.js": _START}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return json.loads(node("start.js", cwd=folder))


@pytest.mark.parametrize("name", sorted(path.name for path in HERE.glob("*.test.mjs")))
def test_behaviour(name):
    assert re.search(r"^\s*ok \d", node("--test", "--test-reporter=tap", name), re.MULTILINE)


def test_a_launch_sets_its_own_variables(tmp_path):
    variables = {"QUOTED": 'a "b"\n\\ $& // c', "UNSET": None}
    files = module_files.files({}, variables, {"schema": False, "offers": False})
    assert started(tmp_path, files)["set"] == [list(each) for each in variables.items()]


@pytest.mark.parametrize(("part", "event"), [("schema", "tool.run"), ("offers", "tool.offer")])
@pytest.mark.parametrize("wanted", [True, False])
def test_a_recent_event_is_named_only_where_it_is_wanted(tmp_path, part, event, wanted):
    files = module_files.files({}, {}, {"schema": False, "offers": False, part: wanted})
    assert (event in started(tmp_path, files)["events"]) is wanted
    assert any(f'on("{event}"' in text for text in files.values()) is wanted
