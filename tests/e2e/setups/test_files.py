"""Files as editors and people save them. What print mode takes or skips, so do we."""

import codecs
import json

import pytest

from pty_claude._testing.mcp_server import mcp_server
from pty_claude._testing.model import Reply, use
from tests.e2e.print_mode.test_prompts import REBOUND
from tests.harness import JSON, STREAM, Box
from tests.oracle import prompts, same

pytestmark = pytest.mark.since("2.1.332")

FORMS = {
    "a byte order mark": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16 big-endian": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "a comment": lambda text: "// mine\n" + text,
    "NaN": lambda text: text[:-2] + ', "n": NaN}',
    "empty": lambda text: "",
    "invalid": lambda text: text[:-2] + ', "cleanupPeriodDays": "x", "bindings": 3}',
}
forms = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


def saved(form, **content):
    return form(json.dumps({"about": "café", **content}, indent=2, ensure_ascii=False))


@pytest.mark.sample("given.json-a byte order mark")
@forms
@pytest.mark.parametrize("path", ["~/.claude/settings.json", ".claude/settings.json", "given.json"])
def test_settings(form, path):
    content = saved(form, permissions={"defaultMode": "acceptEdits"}, env={"MARK": "set"}, verbose=True)
    flags = ["--settings=given.json"] * (path == "given.json")
    script = [Reply(use("Bash", command="touch made")), Reply(use("Bash", command="printenv MARK"))]
    same("go", *flags, *JSON, "--allowedTools=Bash(printenv *)", script=script, files={path: content})


@pytest.mark.thorough
@pytest.mark.parametrize("path", ["~/.claude/settings.json", ".mcp.json"])
def test_a_file_that_is_too_deep_for_our_parser(path):
    assert same("go", files={path: f'{{"deep": {"[" * 2000}{"]" * 2000}}}'})["out"] == "OK\n"


@pytest.mark.sample("UTF-16")
@forms
def test_settings_that_switch_hooks_off(form):
    with Box() as box:
        box.write("~/.claude/settings.json", saved(form, disableAllHooks=True, model="claude-from-the-file"))
        box.oracle("go")
        is_taken = box.model.requests[0].body["model"] == "claude-from-the-file"
        done = box.run("go", "--max-turns=3")
        assert (done.stdout, "cannot be enforced" in done.stderr) == ("" if is_taken else "OK\n", is_taken)


@pytest.mark.thorough
@forms
@pytest.mark.parametrize("path", [".mcp.json", "given.json"])
def test_servers(form, path):
    flags = ["--mcp-config=given.json"] * (path == "given.json")
    files = {path: saved(form, mcpServers={"helper": mcp_server()})}
    same("go", *STREAM, *flags, files=files, also=lambda box: [("mcp__helper__echo" in r) for r in box.model.requests])


@pytest.mark.thorough
@forms
def test_key_bindings(form):
    files = {"~/.claude/keybindings.json": saved(form, bindings=[{"context": "Chat", "bindings": REBOUND}])}
    assert same("go", "--max-turns=3", files=files, also=prompts)["also"] == ["go"]
