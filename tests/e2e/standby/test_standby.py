"""PTY_CLAUDE_STANDBY: a caller cannot tell, and what waits is private, capped and short-lived."""

import json
import os
import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from pty_claude._frontends.print_mode.standby.standbys import MOST
from pty_claude._testing.model import Reply, use
from tests.harness import JSON, LIVE, PNG, STREAM, control, lines, request, turn, user, wait_until
from tests.harness import answer as reply_to
from tests.oracle import essence
from tests.standbys import REPORT, answer, git, leave_one, listed, ready, switch_on, verdict

pytestmark = pytest.mark.since("2.1.358")


@pytest.fixture(params=["as it waited", "with a new conversation"])
def either(request, box):
    if request.param != "as it waited":
        git(box, "init", "-q")


def test_none_is_left_unless_asked_for(box):
    box.run("-p", "go", REPORT)
    assert json.loads(box.path("../report.json").read_text())["standby"] is None
    assert (box.processes(), box.path("~/.pty-claude/standby").exists()) == ([], False)


@pytest.mark.sample("with a new conversation")
def test_each_call_has_its_own_session_and_leaves_the_next(box, either):
    first = leave_one(box, *JSON)
    assert (first["cwd"], first["flags"]) == (str(box.project), ["--output-format"])
    results = []
    for word in ("one", "two"):
        results.append(answer(box, prompt=word))
        assert verdict(box) == "used"
        assert ready(box)[0]["pid"] != first["pid"]
    assert [each.prompt for each in box.model.requests] == ["before", "one", "two"]
    assert len({len(each.body["messages"]) for each in box.model.requests}) == 1
    assert {each["session_id"] for each in results} < {path.stem for path in box.transcripts()}
    assert len(box.transcripts()) == 3
    assert results[0]["total_cost_usd"] == results[1]["total_cost_usd"] > 0
    assert box.json("-p", "more", "--continue", *JSON)["session_id"] == results[1]["session_id"]


@pytest.mark.thorough
def test_the_events_and_the_exit_code_are_those_of_a_cold_start(box, either):
    def call():
        box.script(Reply(use("Bash", command="touch denied")))
        done = box.run("-p", "go", *STREAM, "--allowedTools=Nothing(", REPORT)
        events = lines(done.stdout)
        assert {each["session_id"] for each in events} == {max(box.transcripts(), key=os.path.getmtime).stem}
        lists = [events[0][key] for key in ("tools", "slash_commands", "agents", "skills", "plugins")]
        return done.returncode, done.stderr, lists, [(sorted(each), essence(each)) for each in events]

    switch_on(box)
    box.model.otherwise = lambda _: Reply(status=400)
    cold = call()
    ready(box)
    assert (call(), verdict(box)) == (cold, "used")
    assert cold[0] == 1
    assert "Nothing(" in cold[1]


@pytest.mark.thorough
def test_stdin_and_images_are_the_callers(box):
    leave_one(box)
    done = box.run("-p", "words", f"--image={box.write('dot.png', PNG)}", REPORT, stdin="pipéd\n" * 50_000)
    assert (done.stdout, verdict(box)) == ("OK\n", "used")
    assert box.model.requests[-1].prompt.startswith("words\n" + "pipéd\n" * 49_999)
    assert "image" in [block["type"] for block in box.model.requests[-1].newest]


@pytest.mark.sample
def test_a_live_caller_is_asked_for_permission(box, either):
    switch_on(box)
    for expected in ("not used: none was waiting", "used"):
        box.script(Reply(use("Bash", command="touch made")))
        running = box.start(*LIVE, "--permission-prompt-tool=stdio", REPORT)
        running.send({"type": "odd"}, control("initialize", appendSystemPrompt="FROM-THE-SDK"), user("go"))
        reply_to(running, running.until("control_request"), behavior="allow", updatedInput={"command": "touch made"})
        first = running.until("result")
        assert turn(running, "again")["session_id"] == first["session_id"]
        code, _, err = running.finish()
        assert (code, err.count("'odd' is not supported"), verdict(box)) == (0, 1, expected)
        assert "FROM-THE-SDK" in box.model.requests[-1]
        box.path("made").unlink()
        ready(box)


@pytest.mark.thorough
def test_a_live_caller_that_never_prompts_leaves_no_transcript(box):
    git(box, "init", "-q")
    switch_on(box)
    for _ in range(2):
        running = box.start(*LIVE, REPORT)
        assert request(running, "initialize")["subtype"] == "success"
        assert running.finish()[0] == 0
        ready(box)
    assert (verdict(box), box.transcripts(), box.model.requests) == ("used", [], [])


@pytest.mark.sample("15")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL, "--timeout=10000"])
def test_a_signal_does_what_it_does_to_a_cold_start(box, number):
    flags = [*JSON, "--allowedTools=Bash", *[number] * isinstance(number, str)]

    def call():
        box.script(Reply(use("Bash", command="echo $$ > ../started; exec sleep 600")))
        running = box.start("-p", "go", *flags, stdin=subprocess.DEVNULL)
        tool = wait_until(lambda: box.path("../started").exists() and box.path("../started").read_text(), "the tool")
        parents = [each.pid for each in psutil.Process(int(tool)).parents()]
        if not isinstance(number, str):
            running.process.send_signal(number)
        code, out, err = running.finish()
        wait_until(lambda: not psutil.pid_exists(int(tool)) or psutil.Process(int(tool)).status() == "zombie")
        box.path("../started").unlink()
        return parents, (code, list(map(essence, lines(out))), err)

    switch_on(box)
    _, cold = call()
    host = ready(box)[0]["pid"]
    parents, warm = call()
    assert (warm, host in parents) == (cold, True)


@pytest.mark.thorough
def test_a_host_that_is_killed_in_a_call_is_an_error(box):
    host = leave_one(box, *JSON)["pid"]
    box.script(Reply(gate=threading.Event()))
    running = box.start("-p", "go", *JSON, stdin=subprocess.DEVNULL)
    box.model.wait_for_requests(2)
    os.kill(host, signal.SIGKILL)
    code, out, err = running.finish()
    assert (code, json.loads(out)["is_error"], "was killed" in err) == (1, True, True)


@pytest.mark.thorough
def test_it_holds_none_of_the_callers_pipes(box):
    switch_on(box)
    for _ in range(2):
        theirs, ours = socket.socketpair()
        with theirs, ours:
            running = box.start("-p", "go", stdin=theirs, stdout=theirs, stderr=theirs)
            theirs.close()
            ours.shutdown(socket.SHUT_WR)
            assert (ours.makefile().read(), running.process.wait()) == ("OK\n", 0)
        ready(box)


@pytest.mark.thorough
def test_a_call_with_another_descriptor_starts_cold(box):
    leave_one(box)
    box.prefix = ["sh", "-c", 'exec "$@" 7>../extra', "sh"]
    box.run("-p", "go", REPORT)
    assert verdict(box) == "not used: tools would not inherit descriptor 7"


@pytest.mark.thorough
def test_calls_at_the_same_moment_never_share_one(box):
    leave_one(box, *JSON)
    box.model.otherwise = lambda request: Reply(f"to {request.prompt}")
    names = [f"call{number}" for number in range(MOST + 2)]
    with ThreadPoolExecutor(len(names)) as pool:
        results = list(pool.map(lambda name: box.json("-p", name, *JSON, f"--debug-report={name}.json"), names))
    assert [each["result"] for each in results] == [f"to {name}" for name in names]
    assert len({each["session_id"] for each in results}) == len(box.model.requests) - 1 == len(names)
    assert "used" in [json.loads(box.path(f"{name}.json").read_text())["standby"] for name in names]
    assert len(ready(box)) <= MOST


@pytest.mark.thorough
def test_the_oldest_makes_room(box):
    pids = [leave_one(box, f"--append-system-prompt={number}")["pid"] for number in range(MOST + 1)]
    assert [each["pid"] for each in ready(box)] == pids[1:]
    assert box.run("standby", "stop").stdout == f"stopped {MOST}\n"
    assert listed(box) == []
    wait_until(lambda: not box.processes(), "the hosts to exit")
    assert (box.our_temporary_files(), len(box.transcripts())) == ([], MOST + 1)
    assert len(box.model.requests) == MOST + 1


@pytest.mark.thorough
def test_it_ends_when_idle(box):
    switch_on(box)
    box.env["PTY_CLAUDE_IDLE_TIMEOUT"] = "1"
    answer(box)
    wait_until(lambda: not box.processes(), "the standby to end")
    assert box.our_temporary_files() == []
    answer(box)
    assert verdict(box) == "not used: the last standby has ended: it was idle for too long"


def test_a_message_from_another_session_ends_it_unanswered(box):
    host = psutil.Process(leave_one(box)["pid"])
    with socket.socket(socket.AF_UNIX) as peer:
        peer.connect(str(box.tmp / f"cc-socks/{host.children()[0].pid}.sock"))
        peer.sendall(json.dumps(user("a word from a peer")).encode() + b"\n")
    wait_until(lambda: not box.processes(), "the standby to end")
    assert len(box.model.requests) == 1


def test_it_is_private_and_stores_no_secret(box):
    box.env["A_SECRET"] = "SECRET-1"
    leave_one(box, "--append-system-prompt=SECRET-2")
    folder = box.path("~/.pty-claude/standby")
    assert all(path.stat().st_mode & 0o077 == 0 for path in (folder, *folder.rglob("*"), *box.our_temporary_files()))
    assert not [path for path in folder.rglob("*") if path.is_file() and "SECRET" in path.read_text()]
    assert "SECRET" not in box.run("standby", "list").stdout
    folder.chmod(0o777)
    box.run("-p", "go", "--append-system-prompt=SECRET-2", REPORT)
    assert verdict(box) == "not used: ~/.pty-claude/standby is not private to you"


@pytest.mark.thorough
def test_a_bare_standby_is_a_prompt(box):
    assert (box.run("standby").stdout, box.model.requests[0].prompt) == ("OK\n", "standby")
    assert (box.run("standby", "list").stdout, box.run("standby", "stop").stdout) == ("", "stopped 0\n")
    assert box.json("sessions", "--json") == []
