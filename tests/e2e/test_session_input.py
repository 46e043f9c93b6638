"""Names, what can go with a prompt, waiting, and what is done about a dialog."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pty_claude._testing.model import Reply, use
from tests.e2e.lasting import AUTO, begin, held, prompts, question, say, status, touch
from tests.harness import PNG, lines, wait_until

# Which session


def test_a_name_or_a_prefix_stands_for_the_id(box):
    session = begin(box, "my review")["sessionId"]
    again = box.run("prompt", "--session", session[:5].upper(), "again")
    assert (again.stdout, again.stderr) == ("OK\n", f"session: {session}\n")
    for verb in (["status"], ["last"], ["interrupt"], ["wait"], ["sessions", "close"]):
        assert box.json(*verb, "my review", "--json")["sessionId"] == session
    assert lines(box.run("watch", "my review", "--no-follow").stdout)[0]["text"] == "go"
    assert box.run("attach", "my review", stdin="hello\n").stdout == "OK\n"
    assert "session not found" in box.run("status", "my rev").stderr  # or job-1 could turn into job-10
    say(box, "my review", "--name", "renamed", "more")
    assert status(box, session)["name"] == "renamed"


def test_only_one_session_gets_a_name(box):
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda _: box.run("prompt", AUTO, "--name", "one", "go"), range(3)))
    assert sorted(done.returncode for done in runs) == [0, 1, 1]
    assert sum("has the name one already" in done.stderr for done in runs) == 2
    assert len(box.json("sessions", "--json")) == 1


@pytest.mark.parametrize("name", ["", "a/b", "..", "\x1b[31m", "x" * 65, "00000000-0000-4000-8000-000000000000"])
def test_a_bad_name(box, name):
    assert "cannot be a session's name" in box.run("prompt", f"--name={name}", "go").stderr
    assert box.json("sessions", "--json") == []


def test_continue_takes_the_session_of_this_folder_that_had_a_prompt_last(box):
    box.write("other/file", "")
    assert "no session to continue" in box.run("prompt", "-c", "go").stderr
    older, newer, there = begin(box, "older"), begin(box, "newer"), begin(box, "there", "--cwd", "other")
    box.run("sessions", "close", "older")  # which is the newest event of all
    assert box.json("prompt", "--json", "-c", "more")["sessionId"] == newer["sessionId"]
    say(box, "older", "back")
    assert box.json("send", "--json", "--continue", "more")["sessionId"] == older["sessionId"]
    assert box.json("prompt", "--json", "-c", "--cwd", "other", "more")["sessionId"] == there["sessionId"]


# With the prompt


def test_piped_input_is_joined_or_warned_of(box):
    joined = box.run("prompt", AUTO, "--name", "a", "--stdin", "Review this", stdin="+ a line")
    dropped = box.run("prompt", "--session", "a", "Review this", stdin="+ a line")
    alone, none = box.run("prompt", "--session", "a", stdin="all of it"), box.run("prompt", "--session", "a", "bare")
    assert prompts(box) == ["Review this\n+ a line", "Review this", "all of it", "bare"]
    assert [done.stderr.count("Add --stdin") for done in (joined, dropped, alone, none)] == [0, 1, 0, 0]


def test_input_that_comes_late_is_warned_of_and_left_for_its_reader(box):
    gate = held(box)
    script = f'{box.command[0]} prompt {AUTO} go; read -r line; echo "$line"'
    running = box.start("-c", script, command=["sh"])
    box.model.wait_for_requests()
    running.send("the loop's own")
    gate.set()
    _, out, err = running.finish()
    assert (out, "Add --stdin" in err) == ('slow answer\n"the loop\'s own"\n', True)


def test_images(box):
    begin(box, "a", "--image", str(box.write("one.png", PNG)), "--image", "one.png")
    assert [block["type"] for block in box.model.requests[0].newest].count("image") == 2
    assert "is not a PNG" in box.run("prompt", "--image", str(box.write("text.png", "words")), "go").stderr
    assert "cannot go with select" in box.run("prompt", "--session", "a", "--select", "1", "--image=one.png").stderr
    assert len(box.json("sessions", "--json")) == 1


@pytest.mark.parametrize("timeout", ["1", "1500"], ids=["before the start", "later"])
def test_after_a_timeout_the_turn_goes_on(box, timeout):
    gate = held(box)
    done = box.run("prompt", AUTO, "--json", "--timeout", timeout, "go")
    reply = json.loads(done.stdout)
    assert (done.returncode, reply["stopReason"], "goes on" in done.stderr) == (124, None, True)
    assert box.run("wait", "--timeout", "50", reply["sessionId"]).returncode == 124
    gate.set()
    assert box.run("wait", reply["sessionId"]).stdout == "slow answer\n"


@pytest.mark.parametrize("alive", [True, False])
def test_the_model_and_the_mode_of_a_session_change_and_stay(box, alive):
    begin(box, "a", text="REMEMBER-ME")
    before = box.consents()
    if not alive:
        box.run("sessions", "close", "a")
    box.script(touch("first"), Reply("done"), touch("second"), Reply("done"))
    assert say(box, "a", "--model", "haiku", "--permission-mode", "acceptEdits", "edit")["text"] == "done"
    box.run("sessions", "close", "a")
    assert say(box, "a", "again")["text"] == "done"
    assert ["haiku" in request.body["model"] for request in box.model.requests] == [False, *[True] * 4]
    assert (box.files(), box.consents(), "REMEMBER-ME" in box.model.requests[-1]) == (["first", "second"], before, True)


def test_a_mode_that_no_key_reaches_takes_a_restart(box):
    begin(box, "a", text="REMEMBER-ME")
    box.script(touch("never"), Reply("denied"))
    assert say(box, "a", "--permission-mode", "dontAsk", "try")["text"] == "denied"
    assert (box.files(), "REMEMBER-ME" in box.model.requests[-1]) == ([], True)
    assert "no permission mode nope" in box.run("prompt", "--session", "a", "--permission-mode", "nope", "x").stderr


def test_background_work_is_not_ended_for_a_restart(box):
    box.script(Reply(use("Bash", command="tail -f /dev/null", run_in_background=True)))
    begin(box, "a", "--claude=--allowedTools=Bash")
    pid = status(box, "a")["pid"]
    assert "so close it first" in box.run("prompt", "--session", "a", "--permission-mode", "dontAsk", "x").stderr
    assert (status(box, "a")["pid"], box.run("wait", "a").stdout) == (pid, "OK\n")


def test_a_running_turn_keeps_its_mode(box):
    box.script(Reply(*touch("never").blocks, gate=(gate := threading.Event())))
    begin(box, "a", verb="send")
    wider = ("--session", "a", "--permission-mode", "acceptEdits", "next")
    assert "cannot be queued" in box.run("send", "--queue", *wider).stderr
    assert "was not sent" in box.run("prompt", "--timeout", "200", *wider).stderr
    gate.set()
    assert (box.json("wait", "a", "--json")["pendingInput"], box.files()) == ("permission", [])


# Queueing and waiting


def test_queued_prompts_run_in_order_and_wait_gives_the_last_answer(box):
    gate = held(box)
    box.model.otherwise = lambda request: Reply(f"to {request.prompt}")
    begin(box, "a", "--queue", verb="send")
    for text in ("second", "third"):
        assert say(box, "a", "--queue", text, verb="send")["stopReason"] is None
    waiting = box.start("wait", "a")
    gate.set()
    assert waiting.finish() == (0, "to third\n", "")
    assert prompts(box) == ["go", "second", "third"]


def test_a_prompt_can_be_queued_behind_a_dialog(box):
    box.script(touch("made"), Reply("done"), Reply("later"))
    asked = begin(box, "a")
    say(box, "a", "--queue", "1", verb="send")
    assert (box.json("wait", "a", "--json")["requestId"], box.files()) == (asked["requestId"], [])
    assert say(box, "a", "--select", "1")["text"] == "done"
    assert box.run("wait", "a").stdout == "later\n"


def test_a_queued_prompt_that_was_never_sent_is_kept_and_fails_the_wait(box):
    held(box)
    begin(box, "a", verb="send")
    say(box, "a", "--queue", "PRECIOUS", verb="send")
    box.run("sessions", "close", "a")
    done = box.run("wait", "a")
    assert (done.returncode, "was not sent" in done.stdout) == (1, True)
    assert "PRECIOUS" in [event.get("unsentPrompt") for event in lines(box.run("watch", "a", "--no-follow").stdout)]


def test_wait_for_all_or_for_any(box):
    slow, fast = held(box, "slow one", when="SLOW"), held(box, "fast one", when="FAST")
    begin(box, "a", verb="send", text="SLOW")
    session = begin(box, "b", verb="send", text="FAST")["sessionId"]
    first, both = box.start("wait", "--any", "a", "b"), box.start("wait", "a", "b")
    fast.set()
    assert first.finish() == (0, "fast one\n", f"session: {session}\n")
    assert both.process.poll() is None
    slow.set()
    assert both.finish() == (0, "==> a <==\nslow one\n==> b <==\nfast one\n", "")
    assert [each["text"] for each in lines(box.run("wait", "--json", "b", "a").stdout)] == ["fast one", "slow one"]


def test_wait_does_not_pass_an_earlier_answer_off_as_the_last(box):
    box.script(Reply("good"), Reply(status=400, always=True))
    begin(box, "a")
    box.run("send", "--session", "a", "again")
    done = box.run("wait", "a", "--json")
    assert (done.returncode, json.loads(done.stdout)["apiErrorStatus"]) == (1, 400)


def test_wait_takes_in_the_turn_that_a_background_agent_starts(box):
    task = {"description": "look", "prompt": "SUB-TASK", "subagent_type": "general-purpose", "run_in_background": True}
    box.script(Reply(use("Agent", **task)), Reply("It says so.", when="task-notification"))
    gate = held(box, "Found.", when="SUB-TASK")
    assert begin(box, "a")["text"] == "OK"
    assert box.run("wait", "a", "--timeout", "300").returncode == 124
    waiting = box.start("wait", "a")
    gate.set()
    assert waiting.finish()[:2] == (0, "It says so.\n")


@pytest.mark.parametrize("rest", [[], ["--model", "haiku"], ["--timeout", "60000"], ["-p", "a"]], ids=" ".join)
def test_wait_with_no_session_stays_a_prompt(box, rest):
    assert (box.run("wait", *rest).stdout, prompts(box)) == ("OK\n", ["wait"])


# Dialogs


def test_on_input_fail(box):
    box.script(touch("made"), Reply("done"))
    done = box.run("prompt", AUTO, "--name", "a", "--on-input", "fail", "go")
    assert (done.returncode, done.stdout, "touch made" in done.stderr) == (3, "", True)
    assert [box.run("wait", "a", "--on-input", how).returncode for how in ("wait", "fail")] == [0, 3]
    advice = re.search(r"Answer with: pty-claude (.*) \[TEXT\]", done.stderr)[1]
    assert ("--request" in advice, box.run(*advice.replace(" N ", " 1 ").split()).stdout) == (True, "done\n")


@pytest.mark.parametrize("how", ["prompt", "send", "wait", "hooks off"])
def test_on_input_deny(box, how):
    box.write("~/.claude/settings.json", {"disableAllHooks": how == "hooks off"})
    asks = Reply(use("AskUserQuestion", questions=[question("Colour?"), question("Which?", many=True)]))
    box.script(touch("a"), asks, touch("b"), Reply("done"))
    deny = ("--on-input", "deny")
    begin(box, "a", *([] if how == "wait" else deny), verb="send" if how == "send" else "prompt")
    reply = box.json("wait", "a", "--json", *(deny if how == "wait" else []))
    assert (reply["text"], reply["stopReason"], box.files()) == ("done", "end_turn", [])
    box.script(touch("c"))
    assert say(box, "a", "the next turn asks again")["pendingInput"] == "permission"


@pytest.mark.needs("hooks_module")
def test_a_plan_is_denied_at_its_dialog(box):
    def plan(request):
        box.model.otherwise = lambda _: Reply("done")
        box.script(Reply(use("ExitPlanMode")))
        return Reply(use("Write", file_path=re.search(r"/tmp/\S+/plans/[\w-]+\.md", str(request.body))[0], content="X"))

    box.model.otherwise = plan
    assert begin(box, "a", "--permission-mode", "plan")["toolCall"]["name"] == "ExitPlanMode"
    assert box.run("wait", "a", "--on-input", "deny").stdout == "done\n"
    assert status(box, "a")["permissionMode"] == "plan"


def test_a_startup_dialog_cannot_be_denied(box):
    before = box.consents()
    done = box.run("prompt", "--on-input", "deny", "go")
    assert (done.returncode, box.model.requests, box.consents()) == (3, [], before)


def test_a_late_answer_does_not_land_on_the_next_request(box):
    append = Reply(use("Bash", command="echo x >> twice"))
    box.script(append, append, Reply("done"))
    first = begin(box, "a")
    answer = ("--select", "1", "--request", first["requestId"])
    second = say(box, "a", *answer)
    assert (second["question"], second["requestId"] != first["requestId"]) == (first["question"], True)
    late = box.run("prompt", "--session", "a", *answer)
    assert (late.returncode, "has been answered" in late.stderr, box.path("twice").read_text()) == (1, True, "x\n")
    assert status(box, "a")["requestId"] == second["requestId"]
    assert say(box, "a", "--select", "1", "--request", second["requestId"])["text"] == "done"


def test_of_answers_at_once_only_one_counts(box):
    box.script(touch("first"), touch("second"))
    answer = ("prompt", "--session", "a", "--select", "1", "--request", begin(box, "a")["requestId"])
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(lambda _: box.run(*answer).returncode, range(4))) == [0, 1, 1, 1]
    wait_until(lambda: status(box, "a")["options"])
    assert box.files() == ["first"]
