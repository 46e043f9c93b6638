import base64
import json

import pytest

from pty_claude._testing.model import Reply
from tests.harness import JSON, LIVE, PNG, STREAM, lines, user
from tests.oracle import heard, prompts, same

AWKWARD = {
    "plain": "only say OK, please",
    "long plain": "word " * 99 + "end",
    "one key": "?",
    "digit": "1",
    "lines and tabs": "one\n\ttwo\r\nthree\n\n four\nfive\nsix\nseven",
    "bang": "!touch made",
    "hash": "# heading",
    "ampersand": "& later",
    "backslash": "list c:\\",
    "image path": "/tmp/picture.png",
    "subcommand": "doctor",
    "unicode": "café 日本語 שלום 🙂 👩‍👩‍👧",
    "placeholder": "[Pasted text #1 +3 lines]",
    "60 KB": "a line of a long log\n" * 3000 + "end",
}
# No route through the input box carries these. Our hooks module puts them back.
RESTORED = {
    "exit": "exit",
    "vi quit": ":q",
    "no such command": "/nosuch thing",
    "escapes": "\x1b[31mFAILED\x1b[0m\x1b[201~\r!touch made\x03",
    "invisible": "a\u200bb\u202ec e\u0301",
    "blanks around": "  padded \n\n",
}


@pytest.mark.thorough
@pytest.mark.parametrize("text", AWKWARD.values(), ids=AWKWARD)
def test_a_first_prompt_arrives_unchanged(box, text):
    assert box.run("-p", "--", text).stdout == "OK\n"
    assert (prompts(box), box.files()) == ([text], [])


@pytest.mark.sample("escapes")
@pytest.mark.needs("hooks_module")
@pytest.mark.parametrize("text", RESTORED.values(), ids=RESTORED)
def test_a_first_prompt_is_restored(box, text):
    assert box.run("-p", stdin=text).stdout == "OK\n"
    assert (prompts(box), box.files()) == ([text], [])


def converse(box, texts, *flags):
    running = box.start(*LIVE, *flags)
    for text in texts:
        running.send(user(text))
        assert running.until("result")["result"] == "OK"
    assert running.finish()[0] == 0
    assert box.files() == []
    return prompts(box)


@pytest.mark.needs("hooks_module")
def test_later_prompts_arrive_unchanged(box):
    texts = [*AWKWARD.values(), *RESTORED.values()]
    assert converse(box, texts) == texts


def test_without_hooks_a_prompt_changes_as_little_as_it_can(box):
    box.write("~/.claude/settings.json", {"disableAllHooks": True})
    texts = ["go", "exit", "/nosuch thing", "\x1b[1mbold", "!touch made", "1\n2\n3\n4\n5\n6\n7"]
    assert converse(box, texts) == ["go", "exit.", " /nosuch thing", "\\u001b[1mbold", *texts[-2:]]


@pytest.mark.thorough
@pytest.mark.needs("hooks_module")
def test_without_hooks_invisible_characters_become_escapes(box):
    box.write("~/.claude/settings.json", {"disableAllHooks": True})
    assert converse(box, ["a\u200bb", "c\U000e0041"]) == ["a\\u200bb", "c\\u{e0041}"]


REBOUND = {
    "enter": "chat:newline",
    "ctrl+g": None,
    "ctrl+j": None,
    "alt+enter": "chat:submit",
    "ctrl+e": "chat:externalEditor",
}


@pytest.mark.sample("rebound keys")
@pytest.mark.since("2.1.240")
@pytest.mark.parametrize(
    ("files", "env"),
    [
        ({"~/.claude/settings.json": {"editorMode": "vim"}}, {}),
        ({"~/.claude/keybindings.json": {"bindings": [{"context": "Chat", "bindings": REBOUND}]}}, {}),
        (
            {
                "~/.claude/settings.json": {
                    "env": {"VISUAL": "false"},
                    "statusLine": {"type": "command", "command": "echo ❯ 1. x"},
                }
            },
            {},
        ),
        ({}, {"TERM": "dumb", "LANG": "C", "LC_ALL": "POSIX", "NO_COLOR": "1", "CI": "true", "COLUMNS": "20"}),
        (
            {},
            {"TERM": "linux", "TERM_PROGRAM": "vscode", "CLAUDE_AX_SCREEN_READER": "1", "CLAUDE_CODE_NO_FLICKER": "0"},
        ),
    ],
    ids=["vim", "rebound keys", "editor and status line", "dumb terminal", "other terminal"],
)
def test_the_users_set_up_changes_nothing(box, files, env):
    for name, content in files.items():
        box.write(name, content)
    box.env.update(env)
    assert box.run("café").stdout == "OK\n"
    assert converse(box, ["dd", "two\nlines", "ZZ"]) == ["café", "dd", "two\nlines", "ZZ"]


def test_argument_and_stdin_are_joined():
    assert same("review", stdin=b"caf\xe9\n\t+x", also=prompts)["also"] == ["review\ncaf\ufffd\n\t+x"]


@pytest.mark.thorough
def test_a_mentioned_file_is_attached():
    assert same("sum up @notes.txt", files={"notes.txt": "NOTE-BODY"}, also=heard("NOTE-BODY"))["also"] == [True]


@pytest.mark.thorough
@pytest.mark.needs("hooks_module")
def test_a_prompt_that_overflows_fails_before_it_is_paid_for():
    assert same(stdin="a line of a long log\n" * 200_000)["out"] == "Prompt is too long\n"


@pytest.mark.thorough
@pytest.mark.needs("hooks_module")
def test_a_large_prompt_that_fits_is_sent_whole(box):
    text = "a line of a long log\n" * 50_000
    assert box.run(stdin=text).stdout == "OK\n"
    assert prompts(box) == [text]


def images(box):
    return [
        base64.b64decode(block["source"]["data"]) for block in box.model.requests[-1].newest if block["type"] == "image"
    ]


def test_images_by_flag(box):
    box.write("my pictures/no ending", PNG)
    assert box.run("compare", "--image", "my pictures/no ending", "--image", box.write("b.png", PNG)).stdout == "OK\n"
    assert images(box) == [PNG, PNG]
    assert prompts(box)[0].startswith("compare")
    assert "not a PNG" in box.run("go", "--image", box.write("c.png", "text")).stderr
    assert "cannot read the image nope.png" in box.run("go", "--image", "nope.png").stderr


@pytest.mark.thorough
@pytest.mark.parametrize("words", [[], [{"type": "text", "text": "look"}]], ids=["alone", "with text"])
def test_image_blocks(box, words):
    image = {
        "type": "image",
        "source": {"type": "base64", "media_type": "image/png", "data": base64.b64encode(PNG).decode()},
    }
    converse(box, ["first", [*words, image]])
    assert images(box) == [PNG]


@pytest.mark.sample
@pytest.mark.parametrize("name", [".claude/commands/greet.md", ".claude/skills/greet/SKILL.md"])
def test_project_commands_and_skills(name):
    files = {name: "---\ndescription: greets\n---\nGREETING for $ARGUMENTS"}
    assert same("/greet Ada", *JSON, files=files, also=heard("GREETING for Ada"))["also"] == [True]


@pytest.mark.thorough
@pytest.mark.since("2.1.240")
def test_context(box):
    result = box.json("/context", *JSON)
    assert (result["result"][:16], result["num_turns"], box.model.requests) == ("## Context Usage", 0, [])


@pytest.mark.thorough
@pytest.mark.needs("hooks_module")
def test_compact(box):
    session = box.json("FIRST-WORDS", *JSON)["session_id"]
    box.script(Reply("<summary>THE-SUMMARY</summary>"))
    events = lines(box.run("/compact", "--resume", session, *STREAM).stdout)
    assert "compact_boundary" in [event.get("subtype") for event in events]
    assert (events[-1]["result"], events[-1]["is_error"], events[-1]["num_turns"]) == ("", False, 0)
    box.run("next", "--resume", session)
    assert "THE-SUMMARY" in box.model.requests[-1]


@pytest.mark.sample("/logout")
@pytest.mark.needs("hooks_module")
@pytest.mark.parametrize(
    "command",
    ["/help", "/exit", "/logout", "/clear", "/color red", pytest.param("/compact", marks=pytest.mark.since("2.1.357"))],
)
def test_commands_answer_as_in_print_mode(command):
    assert same(command, *JSON)["requests"] == 0


@pytest.mark.sample
@pytest.mark.parametrize(
    "command", ["/config theme=light", "/output-style Concise", "/effort ultracode", "/autocompact"]
)
def test_commands_that_would_save_or_open_a_dialog_are_refused(box, command):
    before = box.consents()
    done = box.run(command, *JSON)
    assert done.returncode == 1
    assert "not supported by pty-claude" in json.loads(done.stdout)["result"]
    assert (box.consents(), box.model.requests) == (before, [])
