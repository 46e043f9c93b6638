"""What is done about a dialog: nothing is approved unseen, and no dialog passes for an answer."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

import pty_claude
from pty_claude._testing.model import Reply, use
from tests.e2e.http_daemon import Daemon, refusal
from tests.e2e.lasting import AUTO, Window, begin, prompts, question, say, status, touch
from tests.harness import wait_until

REMOVE = Reply(use("Bash", command="rm keep"))


def plans(box, *afterwards):
    """Script a model that writes a plan and asks for its approval."""

    def plan(request):
        box.model.otherwise = lambda _: Reply("done")
        box.script(Reply(use("ExitPlanMode")), *afterwards)
        return Reply(use("Write", file_path=re.search(r"/tmp/\S+/plans/[\w-]+\.md", str(request.body))[0], content="X"))

    box.model.otherwise = plan


@pytest.mark.thorough
def test_on_input_fail(box):
    box.script(touch("made"), Reply("done"))
    done = box.run("prompt", AUTO, "--name", "a", "--on-input", "fail", "go")
    assert (done.returncode, done.stdout, "touch made" in done.stderr) == (3, "", True)
    assert [box.run("wait", "a", "--on-input", how).returncode for how in ("wait", "fail")] == [0, 3]
    advice = re.search(r"Answer with: pty-claude (.*) \[TEXT\]", done.stderr)[1]
    assert ("--request" in advice, box.run(*advice.replace(" N ", " 1 ").split()).stdout) == (True, "done\n")


@pytest.mark.sample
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


@pytest.mark.thorough
@pytest.mark.needs("hooks_module")
def test_a_plan_is_denied_at_its_dialog(box):
    plans(box)
    assert begin(box, "a", "--permission-mode", "plan")["toolCall"]["name"] == "ExitPlanMode"
    assert box.run("wait", "a", "--on-input", "deny").stdout == "done\n"
    assert status(box, "a")["permissionMode"] == "plan"


def test_a_startup_dialog_cannot_be_denied(box):
    before = box.consents()
    done = box.run("prompt", "--on-input", "deny", "go")
    assert (done.returncode, box.model.requests, box.consents()) == (3, [], before)


@pytest.mark.thorough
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


@pytest.mark.thorough
def test_of_answers_at_once_only_one_counts(box):
    box.script(touch("first"), touch("second"))
    answer = ("prompt", "--json", "--session", "a", "--select", "1", "--request", begin(box, "a")["requestId"])
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(lambda _: box.run(*answer).returncode, range(4))) == [0, 1, 1, 1]
    wait_until(lambda: status(box, "a")["options"])
    assert box.files() == ["first"]


def test_a_repeated_select_does_not_approve_the_next_request(box):
    box.write("keep", "")
    box.script(touch("made"), REMOVE, Reply("done"), touch("later"))
    begin(box, "a")
    second = say(box, "a", "--select", "1")
    say(box, "a", "--queue", "a prompt for later", verb="send")  # which must not make the next answer a first one
    for verb in ("prompt", "send"):
        again = box.run(verb, "--session", "a", "--select", "1")
        assert (again.returncode, again.stdout, box.files()) == (1, "", ["keep", "made"])
        assert f"--request {second['requestId']}" in again.stderr
        assert "rm keep" in again.stderr and "1. Yes" in again.stderr
    assert say(box, "a", "--select", "1", "--request", second["requestId"])["text"] == "done"
    box.run("wait", "a")
    assert box.run("prompt", "--session", "a", "--select", "1").returncode == 1  # its prompt is older than an answer
    box.run("interrupt", "a")
    box.script(touch("new"), Reply("done"))
    say(box, "a", "a new prompt")
    assert (say(box, "a", "--select", "1")["text"], box.files()) == ("done", ["made", "new"])


@pytest.mark.thorough
def test_the_same_holds_over_http_and_in_python(box):
    box.write("keep", "")
    box.script(touch("made"), REMOVE, Reply("done"))
    session = pty_claude.Session(auto_accept_startup_prompts=True, cwd=box.project, env=box.env)
    session.prompt("go")
    asked = session.select(1).pending_input
    with pytest.raises(pty_claude.ConflictError, match="rm keep"):
        session.select(1)
    with Daemon(box) as daemon:
        code, said = refusal(daemon.post(f"/sessions/{session.id}/prompt", json={"select": 1}))
    assert (code, f"Request {asked.request_id} is pending" in said, box.files()) == (409, True, ["keep", "made"])
    assert session.select(1, request_id=asked.request_id).text == "done"


@pytest.mark.thorough
def test_an_answer_at_the_screen_counts_too(box):
    box.write("keep", "")
    box.script(touch("made"), REMOVE)
    begin(box, "a")
    window = Window(box, "attach", "a")
    window.shows("Do you want to proceed?")
    window.process.write(b"\r")
    wait_until(lambda: "rm keep" in (status(box, "a")["question"] or ""))
    assert (box.run("prompt", "--session", "a", "--select", "1").returncode, box.files()) == (1, ["keep", "made"])


def test_a_script_never_gets_a_dialog_for_the_answer(box):
    box.script(touch("made"))
    done = box.run("prompt", AUTO, "--name", "a", "go")
    assert (done.returncode, done.stdout, "touch made" in done.stderr) == (3, "", True)
    waited, both = box.run("wait", "a"), box.run("wait", "a", "a")
    assert (waited.returncode, waited.stdout, both.returncode, both.stdout) == (3, "", 3, "")
    wanted, as_json = box.run("wait", "a", "--on-input", "wait"), box.run("wait", "a", "--json")
    assert (wanted.returncode, "1. Yes" in wanted.stdout, as_json.returncode) == (0, True, 0)
    window = Window(box, "wait", "a")
    assert (window.finish(), "1. Yes" in window.display.text) == (0, True)


@pytest.mark.sample
@pytest.mark.parametrize("flags", [[], ["--json"], ["--queue"], ["--on-input", "wait"]], ids=" ".join)
def test_send_fails_for_a_prompt_behind_a_startup_dialog(box, flags):
    done = box.run("send", "--name", "a", *flags, "first")
    assert (done.returncode, "needs input" in done.stderr) == (3, True)
    assert box.run("send", "--session", "a", "--queue", "second").returncode == 3
    trust = next(each for each in status(box, "a")["options"] if "Yes" in each["label"])
    say(box, "a", "--select", str(trust["number"]))
    assert (box.run("wait", "a").returncode, prompts(box)) == (0, ["first", "second"])


@pytest.mark.thorough
def test_so_does_send_over_http_and_in_python(box):
    session = pty_claude.Session(cwd=box.project, env=box.env)
    with pytest.raises(pty_claude.InputRequiredError):
        session.send("first")
    with Daemon(box) as daemon:
        sent = daemon.post(f"/sessions/{session.id}/send", json={"text": "second", "queue": True})
        assert (sent.status_code, "needs input" in sent.text) == (409, True)
        remote = box.run("send", "--connect", daemon.address, "--json", "third")
    assert (remote.returncode, json.loads(remote.stdout)["pendingInput"]) == (3, "question")


@pytest.mark.sample
@pytest.mark.needs("hooks_module")
@pytest.mark.parametrize("has_a_plan", [True, False])
def test_to_allow_a_plan_allows_no_edit(box, has_a_plan):
    edit = Reply(use("Write", file_path=str(box.path("never")), content="x"), when="approved")
    plans(box, edit) if has_a_plan else box.script(Reply(use("ExitPlanMode")), edit)
    asked = []

    def allows(request):
        asked.append(request.tool_name)
        return request.tool_name == "ExitPlanMode"

    options = {"auto_accept_startup_prompts": True, "cwd": box.project, "env": box.env}
    pty_claude.Session(name="a", permission_mode="plan", on_permission=allows, **options).prompt("go")
    assert (asked, box.files(), status(box, "a")["permissionMode"]) == (["ExitPlanMode", "Write"], [], "default")
