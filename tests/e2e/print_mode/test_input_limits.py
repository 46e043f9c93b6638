"""Inputs that are too large, never end or never come, and numbers that are out of range."""

import json
import os
import signal
import subprocess

import pytest

from pty_claude._testing.model import Reply, use
from tests.harness import JSON, LIVE, control
from tests.oracle import same

MIB = 1 << 20
LIMITS = {
    "--settings": 2,
    "--mcp-config": 10,
    "--agents": 10,
    "--system-prompt-file": 10,
    "--append-system-prompt-file": 10,
}
WAYS = {"print": lambda *flags: ("go", *flags), "session": lambda *flags: ("prompt", "go", "--claude", " ".join(flags))}
ways = pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)


@pytest.fixture
def capped(box):
    """With 400 MB of address space, which is too little to read any of these whole. A Mac has no such cap."""
    box.prefix = ["sh", "-c", 'ulimit -S -v 400000 2>/dev/null; exec "$@"', "sh"]
    # Claude Code needs more even to say its version, which is asked first.
    real = box.claude.rename(box.bin / "real")
    box.claude.write_text(f'#!/bin/sh\nulimit -S -v "$(ulimit -H -v)" 2>/dev/null\nexec {real} "$@"\n')
    box.claude.chmod(0o755)
    return box


def sparse(box, name, size=8 << 30):
    os.truncate(box.write(name, ""), size)
    return name


def pipe(box, name="pipe"):
    box.path(name).parent.mkdir(exist_ok=True)
    os.mkfifo(box.path(name))
    return name


def refusal(box, done):
    assert (done.returncode, done.stdout, box.model.requests, box.our_temporary_files()) == (1, "", [], [])
    assert "Traceback" not in done.stderr
    return done.stderr


@pytest.mark.sample("*-print", "--settings-session")
@ways
@pytest.mark.parametrize("flag", LIMITS)
def test_a_named_file_that_is_too_large(capped, way, flag):
    said = refusal(capped, capped.run(*way(f"{flag}={sparse(capped, 'huge')}")))
    assert "huge" in said
    assert f"{LIMITS[flag]}MiB" in said.replace(" ", "")


@pytest.mark.sample("*---mcp-config")
@pytest.mark.parametrize("flag", LIMITS)
@pytest.mark.parametrize("source", ["device", "pipe"])
def test_a_named_input_without_end(capped, flag, source):
    name = pipe(capped) if source == "pipe" else "/dev/zero"
    writer = source == "pipe" and capped.start(command=["sh", "-c", "exec cat /dev/zero > pipe"])
    said = refusal(capped, capped.run("go", f"{flag}={name}"))
    assert name in said
    assert f"{LIMITS[flag]}MiB" in said.replace(" ", "")
    assert not writer or writer.finish()[0] == -signal.SIGPIPE


@pytest.mark.thorough
@pytest.mark.since("2.1.358")
@pytest.mark.parametrize("size", [2 * MIB, 2 * MIB + 1])
def test_the_limit_of_settings_is_print_modes(size):
    seen = same("go", "--settings=given.json", files={"given.json": "{}".ljust(size)}, stderr=True)
    assert seen["exit"] == (size > 2 * MIB)


@pytest.mark.thorough
@pytest.mark.since("2.1.358")
def test_found_settings_that_print_mode_skips_for_their_size():
    large = json.dumps({"model": "claude-mine"}).ljust(3 * MIB)
    seen = same("go", files={"~/.claude/settings.json": large}, also=lambda box: box.model.requests[0].body["model"])
    assert seen["also"] != "claude-mine"


@pytest.mark.thorough
def test_servers_at_the_limit(box):
    box.write("given.json", '{"mcpServers": {}}'.ljust(10 * MIB))
    assert box.run("go", "--mcp-config=given.json").stdout == "OK\n"


@pytest.mark.sample("~/.claude.json-print", ".mcp.json-session")
@ways
@pytest.mark.parametrize(
    "name",
    [
        "~/.claude.json",
        "~/.claude/settings.json",
        "~/.claude/keybindings.json",
        ".claude/settings.json",
        ".claude/settings.local.json",
        ".mcp.json",
    ],
)
def test_a_huge_file_that_we_find(capped, way, name):
    sparse(capped, name)
    said = refusal(capped, capped.run(*way()))
    assert f"{capped.path(name).name} is larger than the limit of {256 if name == '~/.claude.json' else 10} MiB" in said


@pytest.mark.sample
@pytest.mark.parametrize("name", [".claude/settings.json", ".mcp.json"])
def test_a_file_that_we_find_is_a_pipe_or_a_device(capped, name):
    path = capped.path(pipe(capped, name))
    assert "must be a regular file" in refusal(capped, capped.run("go"))
    path.unlink()
    path.symlink_to("/dev/zero")
    assert "must be a regular file" in refusal(capped, capped.run("go"))


@pytest.mark.thorough
def test_settings_that_are_linked_to_nothing(box):
    box.path(".claude").mkdir()
    box.path(".claude/settings.local.json").symlink_to(os.devnull)
    assert box.run("go").stdout == "OK\n"


@pytest.mark.sample
@pytest.mark.parametrize("field", ["settings", "agents", "jsonSchema", "systemPrompt", "appendSystemPrompt"])
def test_a_value_that_is_too_large(box, field):
    frame = control("initialize", **{field: "{}".ljust(10 * MIB + 1)})
    done = box.run(*LIVE, stdin=json.dumps(frame))
    assert (done.returncode, box.model.requests) == (1, [])
    assert "is larger than the limit of" in json.loads(done.stdout)["response"]["error"]


@pytest.mark.parametrize(("flags", "limit"), [((), "10MB"), (LIVE, "64 MiB")])
def test_stdin_without_end(capped, flags, limit):
    with open("/dev/zero", "rb") as zeros:
        code, _, said = capped.start("-p", *flags, stdin=zeros).finish()
    assert (code, limit in said, "Traceback" in said) == (1, True, False)


@pytest.mark.sample
@pytest.mark.parametrize("flag", ["--system-prompt-file", "--append-system-prompt-file"])
def test_a_system_prompt_from_a_pipe(box, flag):
    writer = box.start(command=["sh", "-c", f"echo PIPED-WORDS > {pipe(box)}"])
    assert (box.run("go", f"{flag}=pipe").stdout, writer.finish()[0]) == ("OK\n", 0)
    assert "PIPED-WORDS" in box.model.requests[0]


@pytest.mark.sample
@pytest.mark.parametrize("flag", LIMITS)
def test_a_silent_pipe_holds_up_neither_the_timeout_nor_a_signal(box, flag):
    assert box.run("go", f"{flag}={pipe(box)}", "--timeout=300", timeout=30).returncode == 124
    running = box.start("go", f"{flag}=pipe", stdin=subprocess.DEVNULL)
    with open(box.path("pipe"), "wb"):  # which returns once it reads
        running.process.terminate()
        assert running.finish()[0] == 143


@pytest.mark.sample("3_0-*")
@pytest.mark.parametrize("flag", ["--timeout", "--no-output-timeout", "--max-turns", "--max-budget-usd"])
@pytest.mark.parametrize("value", ["nan", "-NaN", "inf", "Infinity", "-inf", "1e12", "1e999", "9" * 5000], ids=len)
def test_a_number_out_of_range(box, flag, value):
    assert f"option '{flag} <" in refusal(box, box.run("go", f"{flag}={value}"))


@pytest.mark.sample("0-*")
@pytest.mark.parametrize("flag", ["--timeout", "--no-output-timeout", "--max-budget-usd"])
@pytest.mark.parametrize("value", ["-1", "0"])
def test_a_number_that_must_be_positive(box, flag, value):
    assert " 0" in refusal(box, box.run("go", f"{flag}={value}"))


@pytest.mark.thorough
def test_the_smallest_and_largest_timeouts(box):
    done = box.run("go", "--timeout=1e-9")
    assert (done.returncode, "Traceback" in done.stderr) == (124, False)
    box.env["PTY_CLAUDE_IDLE_TIMEOUT"] = "999999999"
    for words in (("go",), ("prompt", "go", "--auto-accept-startup-prompts")):
        assert box.run(*words, "--timeout=999999999999").stdout == "OK\n"
    assert box.run("sessions", "close", "--all").returncode == 0


@pytest.mark.sample
@pytest.mark.parametrize("value", ["nan", "inf", "-1", "1e9", "²"])
def test_an_idle_timeout_out_of_range(box, value):
    box.env["PTY_CLAUDE_IDLE_TIMEOUT"] = value
    assert "idle timeout" in refusal(box, box.run("prompt", "go"))


@pytest.mark.sample
@pytest.mark.parametrize("seconds", ["NaN", "-1", "1e999", "9" * 400], ids=len)
def test_a_hooks_timeout_out_of_range(box, seconds):
    frame = control("initialize", hooks={"Stop": [{"hookCallbackIds": ["a"], "timeout": "HERE"}]})
    done = box.run(*LIVE, stdin=json.dumps(frame).replace('"HERE"', seconds))
    assert (done.returncode, json.loads(done.stdout)["response"]["error"][:11]) == (1, "initialize:")


@pytest.mark.sample
@pytest.mark.parametrize("value", ["²", "9" * 5000], ids=len)
def test_odd_numbers_in_claude_codes_variables(box, value):
    for name in ("MAX_STRUCTURED_OUTPUT_RETRIES", "MCP_TIMEOUT", "CLAUDE_CODE_SESSIONEND_HOOKS_TIMEOUT_MS"):
        box.env[name] = value
    box.script(Reply(use("StructuredOutput", n=1)))
    assert box.json("go", "--json-schema={}", *JSON)["structured_output"] == {"n": 1}


@pytest.mark.thorough
def test_no_retries_leave_one_attempt(box):
    box.env["MAX_STRUCTURED_OUTPUT_RETRIES"] = "0"
    box.script(Reply("I forgot."), Reply(use("StructuredOutput"), always=True))
    done = box.run("go", '--json-schema={"required": ["n"]}', *JSON)
    assert json.loads(done.stdout)["subtype"] == "error_max_structured_output_retries"
