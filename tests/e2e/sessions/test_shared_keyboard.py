"""A script and a person at the screen use one session, and neither spoils the other's input."""

import contextlib
import itertools
import threading

import pytest

from pty_claude._testing.model import Reply, use
from tests.e2e.lasting import Window, begin, held, prompts, question, say, status, touch
from tests.e2e.ways import each_way
from tests.harness import PNG, wait_until

pytestmark = pytest.mark.since("2.1.358")

ESC, ENTER, STASH, LEFT, DOWN, DETACH = b"\x1b", b"\r", b"\x13", b"\x1b[D", b"\x1b[B", b"\x1d"
PASTED = "\n".join(f"pasted line {number}" for number in range(9))
RENDERERS = pytest.mark.parametrize("fullscreen", ["1", "0"], ids=["fullscreen", "classic"])


def attach(box, **size):
    begin(box, "s")
    window = Window(box, "attach", "s", **size)
    window.shows("manual mode on")
    return window


def press(window, *steps):
    """Each step is keys, and what the screen shows once they have had their effect."""
    for keys, shown in steps:
        window.process.write(keys)
        window.shows(shown)


def detach(window):
    window.process.write(DETACH)
    assert window.finish() == 0


def send_draft(box, window, shown):
    """Gives what the model gets."""
    before = len(box.model.requests)
    window.shows(shown)
    window.process.write(ENTER)
    wait_until(lambda: window.shows("") and len(box.model.requests) > before, "the draft's request")
    return prompts(box)[-1]


@contextlib.contextmanager
def typing_all_the_time(window, alphabet="abcdefghij"):
    """Gives the list of the keys, which is whole once the block has ended."""
    typed, done = [], threading.Event()

    def type_on():
        for key in itertools.cycle(alphabet):
            window.process.write(key.encode())
            typed.append(key)
            window.shows("")
            if done.wait(0.1):
                return

    typist = threading.Thread(target=type_on)
    typist.start()
    try:
        wait_until(lambda: len(typed) > 2)
        yield typed
    finally:
        done.set()
        typist.join()


def all_that_was_typed(box, window, typed):
    press(window, (b"Z", "Z"))
    assert send_draft(box, window, "Z") == "".join(typed) + "Z"


@pytest.mark.thorough
@each_way
def test_prompts_go_past_a_person_who_types_all_the_time(box, way):
    way(box)
    window = attach(box)
    given = ["one", "two\nlines", "three", "four"]
    with typing_all_the_time(window) as typed:
        assert [say(box, "s", text)["text"] for text in given] == ["OK"] * len(given)
        say(box, "s", "--image", str(box.write("a.png", PNG)), "look")
    assert prompts(box)[1:-1] == given
    assert prompts(box)[-1].removesuffix("[Image #1]").strip() == "look"
    all_that_was_typed(box, window, typed)


@pytest.mark.sample
@RENDERERS
def test_a_draft_that_was_left_keeps_its_lines_its_paste_and_its_cursor(box, fullscreen):
    box.env["CLAUDE_CODE_NO_FLICKER"] = fullscreen
    window = attach(box)
    paste = b"\x1b[200~" + PASTED.encode() + b"\x1b[201~"
    press(window, (b"first", "first"), (b"\n", "first"), (paste, "[Pasted"), (b" end", "end"), (LEFT, "end"))
    detach(window)
    say(box, "s", "from the script")
    assert say(box, "s", "/context")["stopReason"] == "end_turn"
    window = Window(box, "attach", "s")
    press(window, (b"", "[Pasted"), (b"X", "enXd"))
    sent = send_draft(box, window, "enXd")
    assert prompts(box)[1] == "from the script"
    assert sent.startswith("first\n")
    assert PASTED in sent
    assert sent.endswith("enXd")


@pytest.mark.thorough
@pytest.mark.parametrize("draft", ["", "in the box"])
def test_the_persons_own_stash_is_kept(box, draft):
    window = attach(box)
    press(window, (b"put by", "put by"), (STASH, "stashed"), (draft.encode(), draft))
    say(box, "s", "from the script")
    press(window, (b"Z", f"❯ {draft}Z"))
    assert send_draft(box, window, "stashed") == f"{draft}Z"
    wait_until(lambda: not status(box, "s")["turnInProgress"])
    assert send_draft(box, window, "❯ put by") == "put by"
    assert prompts(box)[1] == "from the script"


@pytest.mark.thorough
def test_a_draft_is_kept_where_the_stash_has_no_key(box):
    box.write("~/.claude/keybindings.json", {"bindings": [{"context": "Chat", "bindings": {"ctrl+s": None}}]})
    window = attach(box)
    press(window, (b"a draft", "a draft"), (b"\x01", "a draft"))
    say(box, "s", "from the script")
    assert send_draft(box, window, "❯ a draft") == "a draft"
    assert prompts(box)[1] == "from the script"


@pytest.mark.sample
@each_way
def test_a_typists_keys_answer_no_dialog(box, way):
    way(box)
    window = attach(box)
    box.script(touch("one"), touch("two"), Reply(use("AskUserQuestion", questions=[question("Which?")])), Reply("Done"))
    with typing_all_the_time(window, "1212y") as typed:
        replies = [say(box, "s", "work")]
        for answer in (["1"], ["3", "leave it"], ["2"]):
            replies.append(say(box, "s", "--request", replies[-1]["requestId"], "--select", *answer))
    assert [each["pendingInput"] for each in replies] == ["permission", "permission", "question", "none"]
    assert box.files() == ["one"]
    assert "Blue" in str(box.model.requests[-1].newest)
    all_that_was_typed(box, window, typed)


@pytest.mark.thorough
def test_the_person_answers_a_dialog_that_waited_behind_their_draft(box):
    window = attach(box)
    press(window, (b"a draft", "a draft"))
    box.script(touch("made"))
    assert say(box, "s", "work")["pendingInput"] == "permission"
    status(box, "s")
    press(window, (b"", "❯ 1. Yes"), (b"1", "❯ a draft"))
    wait_until(lambda: box.files() == ["made"])


@pytest.mark.thorough
def test_writing_that_goes_on_after_a_pause_is_still_for_the_draft(box):
    window = attach(box)
    press(window, (b"take", "❯ take"))
    box.script(touch("made"))
    assert say(box, "s", "work")["pendingInput"] == "permission"
    press(window, (b" number ", ""), (b"1", ""))
    say(box, "s", "--select", "3", "leave it")
    assert (send_draft(box, window, "❯ take number 1"), box.files()) == ("take number 1", [])


@pytest.mark.thorough
def test_a_script_and_a_person_who_both_send_prompts_get_their_own_answers(box):
    window = attach(box)
    box.script(*(Reply(f"answer {number}", when=f"script {number}") for number in range(4)))
    with typing_all_the_time(window, "abcdefg\r"):
        answers = [say(box, "s", f"script {number}")["text"] for number in range(4)]
    assert answers == [f"answer {number}" for number in range(4)]
    assert set(prompts(box)) <= {"go", "abcdefg", *(f"script {number}" for number in range(4))}


@pytest.mark.thorough
def test_a_request_that_the_person_covers_stays_pending(box):
    window = attach(box)
    box.script(touch("made"))
    request = say(box, "s", "work")["requestId"]
    press(window, (b"", "❯ 1. Yes"), (b"\x0f", "detailed transcript"))
    assert say(box, "s", "--request", request, "--select", "1")["text"] == "OK"
    assert box.files() == ["made"]


@pytest.mark.thorough
@pytest.mark.parametrize("editor", ["normal", "vim"])
def test_an_interrupt_and_a_change_of_mode_go_past_a_typist(box, editor):
    box.remember(editorMode=editor)
    window = attach(box)
    gate = held(box)
    with typing_all_the_time(window) as typed:
        say(box, "s", "slow", verb="send")
        wait_until(lambda: len(box.model.requests) == 2)
        assert box.json("interrupt", "s", "--json")["interrupted"]
        gate.set()
        say(box, "s", "--permission-mode", "acceptEdits", "next")
    assert status(box, "s")["permissionMode"] == "acceptEdits"
    assert prompts(box)[-1] == "next"
    all_that_was_typed(box, window, typed)


def command(name, shown):
    return [(name.encode(), f"❯ {name}"), (ENTER, shown)]


STATES = {
    "transcript": [(b"\x0f", "detailed transcript")],
    "history": [(b"\x12", "earch prompts")],
    "shortcuts": [(b"?", "/ for commands")],
    "config": command("/config", "Verbose output"),
    "help": command("/help", "For more help"),
    "permissions": command("/permissions", "Allow"),
    "theme": command("/theme", "Dark mode"),
    "models": [(b"\x1bp", "Select model")],
    "rewind": [(b"\x1b[27u\x1b[27u", "Rewind")],
    "tasks": [(b"\x14", "")],
    "suspended": [(b"\x1a", "")],
}


@pytest.mark.thorough
@RENDERERS
@pytest.mark.parametrize("stays", [True, False], ids=["attached", "detached"])
def test_a_prompt_follows_whatever_was_left_open(box, fullscreen, stays):
    box.env["CLAUDE_CODE_NO_FLICKER"] = fullscreen
    window = attach(box)
    for name, steps in STATES.items():
        window.shows("? for shortcuts")
        press(window, *steps)
        if not stays:
            detach(window)
        box.script(Reply(f"after {name}"))
        assert say(box, "s", f"past {name}")["text"] == f"after {name}"
        assert prompts(box)[-1] == f"past {name}"
        window = window if stays else Window(box, "attach", "s")
        window.shows(f"after {name}")
    assert not box.consents()["settings"]


@pytest.mark.thorough
@pytest.mark.parametrize(("draft", "shown"), [("!", "! for shell"), ("/", "/add-dir"), ("@", "(agent)")])
def test_a_first_sign_is_a_draft_like_any_other(box, draft, shown):
    window = attach(box)
    press(window, (draft.encode(), shown))
    detach(window)
    assert say(box, "s", "--permission-mode", "plan", "touch ran")["text"] == "OK"
    assert (prompts(box)[-1], box.files(), status(box, "s")["permissionMode"]) == ("touch ran", [], "plan")
    Window(box, "attach", "s").shows(lambda rows: draft in rows or f"❯ {draft}" in rows)


@pytest.mark.thorough
def test_a_shell_command_that_was_begun_stays_one(box):
    window = attach(box)
    press(window, (b"!", "! for shell"), (b"touch theirs", "! touch theirs"))
    assert say(box, "s", "touch ours")["text"] == "OK"
    press(window, (b"", "! touch theirs"), (ENTER, ""))
    assert wait_until(box.files) == ["theirs"]


@pytest.mark.thorough
@pytest.mark.parametrize("keys", [b"", b"v", b"d"], ids=["normal", "visual", "operator"])
def test_vim_outside_its_insert_mode(box, keys):
    box.remember(editorMode="vim")
    window = attach(box)
    press(window, (b"a draft", "a draft"), (ESC, lambda rows: "INSERT" not in "".join(rows)), (keys, ""))
    gate = held(box)
    say(box, "s", "slow", verb="send")
    wait_until(lambda: len(box.model.requests) == 2)
    box.json("interrupt", "s", "--json")
    gate.set()
    assert say(box, "s", "next")["text"] == "OK"
    assert send_draft(box, window, "❯ a draft") == "a draft"
    assert prompts(box) == ["go", "slow", "next", "a draft"]


@pytest.mark.sample("config")
@pytest.mark.parametrize("state", ["transcript", "config"])
def test_a_request_behind_a_panel_is_reported(box, state):
    window = attach(box)
    box.script(Reply(use("Bash", command="touch made"), gate=(gate := threading.Event())))
    say(box, "s", "work", verb="send")
    press(window, *STATES[state])
    gate.set()
    assert box.json("wait", "s", "--json")["pendingInput"] == "permission"
    assert say(box, "s", "--select", "1")["text"] == "OK"
    assert box.files() == ["made"]


@pytest.mark.thorough
def test_a_prompt_is_not_given_to_a_subagent_that_is_in_view(box):
    window = attach(box)
    box.script(Reply(use("Agent", description="look", prompt="SUBTASK", run_in_background=True)))
    gate = held(box, when="SUBTASK")
    say(box, "s", "delegate")
    window.shows("◯ general-purpose")
    press(window, (DOWN, "❯ ● main"), (DOWN, "❯ ◯ general"), (ENTER, "Message @"), (b"a", "❯ a"))
    box.script(Reply("from the main thread", when="for main"))
    gate.set()
    assert say(box, "s", "for main")["text"] == "from the main thread"
    assert "delegate" in str(box.model.requests[-1].body)


@pytest.mark.thorough
def test_a_screen_that_is_unknown_costs_the_prompt_and_not_the_session(box):
    editor = box.write("~/editor", '#!/bin/sh\necho MY-EDITOR\nread -r line\necho "$line" >"$1"\n')
    box.env["VISUAL"] = f"/bin/sh {editor}"
    window = attach(box)
    press(window, (b"\x07", "MY-EDITOR"))
    refused = box.run("prompt", "--session", "s", "from the script")
    assert refused.returncode == 1
    assert "no key was pressed" in refused.stdout
    assert "MY-EDITOR" in refused.stdout
    press(window, (b"written there\r", "❯ written there"))
    assert say(box, "s", "again")["text"] == "OK"
    assert prompts(box) == ["go", "again"]
