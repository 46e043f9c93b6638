import json
import os
import signal
import stat
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from pty_claude._testing.model import USAGE, Reply, thought, use
from tests.e2e.lasting import question
from tests.harness import JSON, lines, wait_until

TOUCH = Reply("I need a file.", use("Bash", command="touch made"), linger=0.05)


def start(box, text="first", *flags):
    return box.json("prompt", "--json", "--auto-accept-startup-prompts", *flags, text)


def go_on(box, reply, *words):
    return box.json("prompt", "--json", "--session", reply["sessionId"], *words)


def choose(box, asked, label, *words):
    return go_on(box, asked, "--select", number(asked, label), "--request", asked["requestId"], *words)


def status(box, reply):
    return box.json("status", reply["sessionId"], "--json")


def number(reply, start):
    return str(next(option["number"] for option in reply["options"] if start in option["label"]))


def test_prompt_keeps_one_claude_alive(box):
    box.trust()
    box.script(Reply("one"), Reply("two"))
    first = box.run("prompt", "the", "first", "words")
    session = first.stderr.split()[1]
    pid = box.claude_pid()
    second = box.json("prompt", "--session", session, "--json", "!more\n\tlines")
    assert (first.returncode, first.stdout) == (0, "one\n")
    expected = {
        "sessionId": session,
        "cwd": str(box.project),
        "stopReason": "end_turn",
        "text": "two",
        "pendingInput": "none",
    }
    assert expected.items() <= second.items()
    assert [request.prompt for request in box.model.requests] == ["the first words", "!more\n\tlines"]
    assert box.claude_pid() == pid


@pytest.mark.thorough
def test_a_verb_with_print_mode_is_a_prompt(box):
    assert box.run("-p", "status").stdout == box.run("status", "-p").stdout == "OK\n"
    assert [request.prompt for request in box.model.requests] == ["status", "status"]


@pytest.mark.sample("../../etc-verb0", "0*-verb2")
@pytest.mark.parametrize(
    "verb", [["prompt", "x"], ["send", "x"], ["status"], ["last"], ["watch"], ["interrupt"], ["attach"]]
)
@pytest.mark.parametrize("session", [str(uuid.UUID(int=7)), "../../etc"])
def test_unknown_session(box, verb, session):
    done = box.run(*verb, "--session", session)
    assert done.returncode == 1
    assert "session not found" in done.stderr


@pytest.mark.sample("flags2-*")
@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--cwd", "nowhere"], "no such folder"),
        (["--claude", "--no-such-flag"], "unknown option"),
        (["--claude", "--print --verbose"], "no meaning in a lasting session"),
        (["--permission-mode", "nope"], "Allowed choices"),
    ],
)
def test_a_session_that_cannot_start_leaves_nothing(box, flags, cause):
    done = box.run("prompt", *flags, "go")
    assert done.returncode == 1
    assert cause in done.stderr
    wait_until(lambda: not box.processes())
    assert box.json("sessions", "--json") == []


def test_new_session_options(box):
    box.write("sub/file", "")
    box.script(TOUCH)
    flags = ("--cwd", "sub", "--model", "haiku", "--permission-mode", "acceptEdits", "--debug", "--backend", "xterm")
    reply = start(box, "go", *flags, "--claude", "--append-system-prompt 'TWO WORDS'")
    assert reply["cwd"] == str(box.path("sub"))
    assert box.path("sub/made").exists()
    assert "haiku" in box.model.requests[0].body["model"]
    assert "TWO WORDS" in box.model.requests[0]
    assert "cannot go with --session" in box.run("prompt", "--session", reply["sessionId"], "--cwd", "x", "go").stderr
    box.run("sessions", "close", "--all")
    assert box.path(f"~/.pty-claude/sessions/{reply['sessionId']}/report.json").exists()


def test_permission_is_asked_and_granted(box):
    box.script(TOUCH, Reply("done"))
    asked = start(box)
    assert (asked["stopReason"], asked["pendingInput"]) == ("pending_input", "permission")
    assert asked["toolCall"]["input"] == {"command": "touch made"}
    assert (asked["options"][0]["number"], asked["options"][0]["label"]) == (1, "Yes")
    found = status(box, asked)
    assert (found["turnInProgress"], found["pendingInput"], found["options"]) == (True, "permission", asked["options"])
    assert "input is pending" in box.run("prompt", "--session", asked["sessionId"], "more").stderr
    assert "no such option" in box.run("prompt", "--session", asked["sessionId"], "--select", "9").stderr
    assert box.files() == []
    assert go_on(box, asked, "--select", "1")["text"] == "done"
    assert box.files() == ["made"]
    assert "nothing to select" in box.run("prompt", "--session", asked["sessionId"], "--select", "1").stderr


@pytest.mark.thorough
@pytest.mark.needs("hooks_module")
@pytest.mark.parametrize("linger", [0.05, 2])
def test_a_permission_comes_with_the_text_that_led_to_it(box, linger):
    box.script(Reply("I need a file.", use("Bash", command="touch made"), linger=linger))
    asked = start(box)
    assert (asked["pendingInput"], asked["text"]) == ("permission", "I need a file.")


@pytest.mark.sample
@pytest.mark.parametrize("words", ["not that one", "a long reason " * 40 + "end"])
def test_permission_is_refused_with_words(box, words):
    box.script(TOUCH, Reply("fine"))
    asked = start(box)
    assert go_on(box, asked, "--select", number(asked, "No"), words)["text"] == "fine"
    assert words in box.model.requests[1]
    assert box.files() == []


@pytest.mark.thorough
def test_a_bare_no_ends_the_turn(box):
    box.script(TOUCH, Reply("next"))
    asked = start(box)
    assert go_on(box, asked, "--select", number(asked, "No"))["stopReason"] == "cancelled"
    assert go_on(box, asked, "again")["text"] == "next"


@pytest.mark.thorough
def test_two_like_requests_are_asked_one_by_one(box):
    box.script(Reply(use("Bash", command="touch a"), use("Bash", command="touch b")), Reply("done"))
    first = start(box)
    second = go_on(box, first, "--select", "1")
    assert [each["toolCall"]["input"]["command"] for each in (first, second)] == ["touch a", "touch b"]
    assert choose(box, second, "Yes")["text"] == "done"


def test_questions_with_free_text_and_tick_boxes(box):
    box.script(
        Reply(use("AskUserQuestion", questions=[question("Colour?"), question("Which?", many=True)])), Reply("done")
    )
    asked = start(box)
    assert asked["pendingInput"] == "question"
    assert "Colour?" in asked["question"]
    assert asked["options"][1] == {"number": 2, "label": "Blue", "description": "about Blue"}
    asked = go_on(box, asked, "--select", number(asked, "Type something"), "Teal")
    asked = choose(box, asked, "Type something", "Ochre")
    asked = choose(box, asked, "Blue")
    button = next(option for option in asked["options"] if option["label"] in ("Next", "Submit"))
    asked = choose(box, asked, button["label"])
    assert choose(box, asked, "Submit answers")["text"] == "done"
    answer = json.dumps(box.model.requests[1].newest)
    assert [colour in answer for colour in ("Teal", "Ochre", "Blue")] == [True] * 3


def test_a_startup_dialog_waits_for_the_user(box):
    asked = box.json("prompt", "--json", "the words")
    assert asked["pendingInput"] == "question"
    assert box.consents()["project"] == box.model.requests == []
    assert go_on(box, asked, "--select", number(asked, "Yes"))["text"] == "OK"
    assert box.model.requests[0].prompt == "the words"


def test_auto_accept_records_no_consent(box):
    before = box.consents()
    box.run("sessions", "close", start(box)["sessionId"])
    assert box.consents() == before


def test_send_watch_and_last(box):
    gate = threading.Event()
    box.script(Reply(thought("hmm"), use("Bash", command="echo hi")), Reply("done", gate=gate))
    sent = box.json("send", "--json", "--auto-accept-startup-prompts", "go")
    session = sent["sessionId"]
    assert status(box, sent)["turnInProgress"]
    assert box.run("last", session).returncode == 1
    watching = box.start("watch", "--session", session, "--no-follow")
    watching.until("tool_result")
    gate.set()
    end = watching.until("turn_end")
    assert watching.finish()[:2] == (0, "")
    kinds = "user_message assistant_thinking tool_call tool_result assistant_thinking assistant_text turn_end".split()
    assert [(event["seq"], event["type"]) for event in watching.seen] == list(enumerate(kinds, 1))
    assert end["usage"]["input_tokens"] == 2 * USAGE["input_tokens"]
    assert end["usage"]["output_tokens"] == 2 * USAGE["output_tokens"]
    assert lines(box.run("watch", session, "--no-follow").stdout) == watching.seen
    assert "● Bash" in box.run("watch", session, "--no-follow", "--pretty").stdout
    assert box.run("last", "--session", session).stdout == "done\n"


@pytest.mark.thorough
def test_watch_follows_later_turns(box):
    reply = start(box)
    watching = box.start("watch", reply["sessionId"])
    watching.until("turn_end")
    go_on(box, reply, "later")
    assert watching.until("user_message")["text"] == "later"


@pytest.mark.sample("in a tool")
@pytest.mark.parametrize("moment", ["before the reply", "in the reply", "in a tool", "at a dialog"])
def test_interrupt(box, moment):
    gate = threading.Event()
    replies = {
        "before the reply": Reply("never", gate=gate),
        "in the reply": Reply("a long reply", gate=gate, gate_after=1, piece=4),
        "in a tool": Reply(use("Bash", command="touch began; tail -f began")),
        "at a dialog": Reply(use("Bash", command="mkdir never")),
    }
    box.script(replies[moment], Reply("after"))
    sent = box.json(
        "send",
        "--json",
        "--auto-accept-startup-prompts",
        "--claude",
        "--allowedTools=Bash" if moment == "in a tool" else "",
        "go",
    )
    box.model.wait_for_requests()
    wait_until(lambda: moment != "in a tool" or box.path("began").exists())
    wait_until(lambda: moment != "at a dialog" or status(box, sent)["options"])
    assert box.json("interrupt", "--session", sent["sessionId"], "--json")["interrupted"]
    assert lines(box.run("watch", sent["sessionId"], "--no-follow").stdout)[-1]["stopReason"] == "cancelled"
    assert go_on(box, sent, "next")["text"] == "after"
    assert box.model.requests[-1].prompt == "next"
    assert not box.json("interrupt", sent["sessionId"], "--json")["interrupted"]


@pytest.mark.thorough
def test_an_api_error_is_no_answer(box):
    box.script(Reply("good"), Reply(status=400, always=True))
    reply = start(box)
    failed = box.run("prompt", "--session", reply["sessionId"], "again")
    assert failed.returncode == 1
    assert "API Error: 400" in failed.stdout
    last = box.run("last", reply["sessionId"])
    assert (last.returncode, last.stdout, "has no complete answer" in last.stderr) == (1, "", True)


def test_sessions_are_listed_closed_and_resumed(box):
    box.write("other/file", "")
    here, there = start(box, "REMEMBER-ME"), start(box, "go", "--cwd", "other")
    assert [each["sessionId"] for each in box.json("sessions", "--json", "--cwd", "other")] == [there["sessionId"]]
    box.run("sessions", "close", "--cwd", "other")
    assert [status(box, each)["alive"] for each in (here, there)] == [True, False]
    assert "closed" in box.run("sessions").stdout
    box.run("sessions", "close", "--all")
    wait_until(lambda: not box.processes())
    assert box.our_temporary_files() == []
    assert box.run("last", here["sessionId"]).stdout == "OK\n"
    assert go_on(box, here, "again")["text"] == "OK"
    assert "REMEMBER-ME" in box.model.requests[-1]


@pytest.mark.thorough
@pytest.mark.parametrize("victim", ["host", "claude"])
def test_a_kill_leaves_no_ghost_and_loses_no_conversation(box, victim):
    box.script(Reply("one"), Reply("never", gate=threading.Event()), Reply("three"))
    reply = start(box, "REMEMBER-ME")
    waiting = box.start("prompt", "--session", reply["sessionId"], "slow")
    wait_until(lambda: "slow" in box.path(f"~/.pty-claude/sessions/{reply['sessionId']}/events.jsonl").read_text())
    box.model.wait_for_requests(2)
    os.kill(status(box, reply)["pid"] if victim == "host" else box.claude_pid(), signal.SIGKILL)
    assert waiting.finish()[0] == 1
    wait_until(lambda: not box.processes())
    assert (status(box, reply)["alive"], status(box, reply)["turnInProgress"]) == (False, False)
    assert go_on(box, reply, "again")["text"] == "three"
    assert "REMEMBER-ME" in box.model.requests[-1]
    events = lines(box.run("watch", reply["sessionId"], "--no-follow").stdout)
    assert [event["stopReason"] for event in events if event["type"] == "turn_end"] == ["end_turn", "error", "end_turn"]
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))


@pytest.mark.thorough
@pytest.mark.parametrize("alive", [True, False])
def test_clients_at_once_each_get_their_own_answer(box, alive):
    box.model.otherwise = lambda request: Reply(f"to {request.prompt}")
    reply = start(box)
    if not alive:
        box.run("sessions", "close", "--all")
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda n: go_on(box, reply, f"client {n}")["text"], range(4)))
    assert answers == [f"to client {n}" for n in range(4)]


@pytest.mark.thorough
def test_an_idle_session_closes_and_resumes(box):
    reply = start(box, "REMEMBER-ME", "--idle-timeout", "0.3")
    wait_until(lambda: not status(box, reply)["alive"])
    assert go_on(box, reply, "again")["text"] == "OK"
    assert "REMEMBER-ME" in box.model.requests[-1]


@pytest.mark.thorough
def test_a_session_of_print_mode_is_taken_in(box):
    box.trust()
    box.script(Reply("from print mode"))
    session = json.loads(box.oracle("REMEMBER-ME", *JSON).stdout)["session_id"]
    assert box.run("last", session).stdout == "from print mode\n"
    assert go_on(box, {"sessionId": session}, "again")["text"] == "OK"
    assert "REMEMBER-ME" in box.model.requests[-1]


@pytest.mark.thorough
@pytest.mark.needs("names_new_sessions")
def test_clear_starts_afresh_under_the_same_id(box):
    reply = start(box, "FORGET-ME")
    go_on(box, reply, "/clear")
    go_on(box, reply, "KEEP-ME")
    box.run("sessions", "close", "--all")
    go_on(box, reply, "again")
    assert ("FORGET-ME" in box.model.requests[-1], "KEEP-ME" in box.model.requests[-1]) == (False, True)


def test_the_registry_is_private_and_versioned(box):
    box.env["PTY_CLAUDE_HOME"] = str(box.root / ("long-" * 30))
    reply = start(box)
    home = box.root / ("long-" * 30)
    assert [path for path in (home, *home.rglob("*")) if stat.S_IMODE(path.stat().st_mode) & 0o077] == []
    recipe = home / "sessions" / reply["sessionId"] / "session.json"
    recipe.write_text(json.dumps({**json.loads(recipe.read_text()), "version": 2}))
    assert "has format 2; update pty-claude" in box.run("status", reply["sessionId"]).stderr
