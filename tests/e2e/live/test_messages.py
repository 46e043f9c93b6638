"""What a message of a live run can be, and when it can come."""

import base64
import json
import re
import threading

import pytest

from pty_claude._testing.account import Account
from pty_claude._testing.model import Reply, use
from tests.harness import (
    JSON,
    LIVE,
    STREAM,
    control,
    deltas,
    hook,
    lines,
    message_id,
    named,
    picked,
    request,
    turn,
    user,
    wait_until,
)
from tests.oracle import same_live

pytestmark = pytest.mark.since("2.1.332")
BASH = "--allowedTools=Bash"
WAITS = Reply(use("Bash", command="touch began; until [ -e go-on ]; do sleep 0.05; done; touch ended"))


def during_a_command(box, running, *frames):
    """The request is answered only once the frames before it have been read."""
    box.model.script.insert(0, WAITS)
    running.send(named(1, "first"))
    wait_until(box.path("began").exists)
    running.send(*frames)
    request(running, "mcp_status")
    box.write("go-on", "")


def heard(box, text):
    return [text in each for each in box.model.requests]


@pytest.mark.sample
@pytest.mark.parametrize("text", ["STEER", "!STEER\tthrough\nthe editor"])
def test_a_message_joins_the_turn_that_runs(text):
    def scenario(box, start):
        running = start(BASH, "--replay-user-messages")
        during_a_command(box, running, named(2, text))
        result = running.until("result")
        echoes = [each["uuid"] for each in running.seen if each.get("isReplay")]
        assert [each for each in lines(running.finish()[1]) if each["type"] == "result"] == []
        return heard(box, text), echoes, picked([result], "num_turns", "user_message_uuid", "user_message_uuids")

    assert same_live(scenario)[0] == [False, True]


@pytest.mark.thorough
def test_messages_join_and_wait_on_a_team_plan_too(box):
    Account(box, "team")
    running = box.start(*LIVE, BASH)
    during_a_command(box, running, named(2, "STEER"), named(3, "CONTEXT", shouldQuery=False))
    assert picked([running.until("result"), running.until("result")], "result", "num_turns") == [["OK", 2], ["", 0]]
    turn(running, [document(type="text", data="THE-WORDS")])
    assert [heard(box, text) for text in ("STEER", "CONTEXT", "THE-WORDS")] == [[0, 1, 1], [0, 0, 1], [0, 0, 1]]


@pytest.mark.thorough
def test_a_later_message_has_its_own_turn():
    def scenario(box, start):
        running = start(BASH)
        during_a_command(box, running, named(2, "LATER", priority="later"))
        results = [running.until("result"), running.until("result")]
        return heard(box, "LATER"), picked(results, "user_message_uuids")

    assert same_live(scenario)[0] == [False, False, True]


def test_a_joining_message_that_a_hook_blocks_never_reaches_the_model(box):
    box.write("~/.claude/settings.json", hook("UserPromptSubmit", "! grep -q SECRET || { echo barred >&2; exit 2; }"))
    running = box.start(*LIVE, BASH)
    during_a_command(box, running, named(2, "SECRET"))
    assert running.until("result")["result"] == "OK"
    assert "barred" in running.until("result")["result"]
    assert turn(running, "more")["result"] == "OK"
    assert not any(heard(box, "SECRET"))


@pytest.mark.thorough
def test_a_joining_message_outlives_an_interrupt(box):
    slow = "touch batch; sleep 30"
    box.write("~/.claude/settings.json", hook("PostToolBatch", slow))
    running = box.start(*LIVE, BASH)
    during_a_command(box, running, named(2, "STEER"))
    wait_until(lambda: b'"content":"STEER"' in box.transcripts()[0].read_bytes(), "the message to be queued")
    running.send(control("interrupt"))
    assert running.until("result")["subtype"] == "error_during_execution"
    assert picked([running.until("result")], "result", "user_message_uuid") == [["OK", message_id(2)]]
    assert json.dumps(box.model.requests[-1].body).count("STEER") == 1


@pytest.mark.thorough
def test_a_joining_message_outlives_an_interrupt_of_its_own_hooks(box):
    slow = "! grep -q STEER || { touch hooked; until [ -e stopped ]; do sleep 0.05; done; }"
    box.write("~/.claude/settings.json", hook("UserPromptSubmit", slow))
    running = box.start(*LIVE, BASH)
    during_a_command(box, running, named(2, "STEER"))
    wait_until(box.path("hooked").exists)
    running.send(control("interrupt"))
    assert running.until("result")["subtype"] == "error_during_execution"
    box.write("stopped", "")
    assert picked([running.until("result")], "result", "user_message_uuid") == [["OK", message_id(2)]]
    assert (turn(running, "more")["result"], json.dumps(box.model.requests[-1].body).count("STEER")) == ("OK", 1)


def test_an_urgent_message_goes_before_those_that_wait(box):
    box.script(Reply(gate=threading.Event()))
    running = box.start(*LIVE)
    running.send(named(1, "first"))
    box.model.wait_for_requests()
    running.send(named(2, "later", priority="later"), named(3, "next"), named(4, "now", priority="now"))
    assert [running.until("result")["user_message_uuid"] for _ in range(4)] == list(map(message_id, (1, 4, 3, 2)))


@pytest.mark.thorough
def test_a_message_does_not_join_the_last_round(box):
    running = box.start(*LIVE, BASH, "--max-turns=1")
    during_a_command(box, running, named(2, "STEER"))
    assert [running.until("result")["subtype"] for _ in range(2)] == ["error_max_turns", "success"]


@pytest.mark.thorough
def test_an_urgent_message_cuts_a_reply_short():
    def scenario(box, start):
        box.script(Reply("Slow words", piece=5, gate=threading.Event(), gate_after=1), Reply("Two."))
        running = start("--include-partial-messages")
        running.send(user("first"))
        while not deltas([running.read()], "text"):
            pass
        running.send(named(2, "URGENT", priority="now"))
        results = [running.until("result"), running.until("result")]
        return picked(results, "subtype", "result", "terminal_reason"), heard(box, "interrupted by user")

    assert same_live(scenario)[0][0] == ["success", "Slow ", "aborted_streaming"]


@pytest.mark.thorough
def test_an_urgent_message_lets_a_command_finish():
    def scenario(box, start):
        running = start(BASH)
        during_a_command(box, running, named(2, "URGENT", priority="now"))
        results = [running.until("result"), running.until("result")]
        return picked(results, "subtype", "result", "terminal_reason"), heard(box, "URGENT"), box.files()

    assert "ended" in same_live(scenario)[2]


def test_a_message_that_asks_nothing_is_kept_for_the_next():
    def scenario(box, start):
        box.write("~/.claude/settings.json", hook("Stop", "echo >> stops"))
        running = start()
        running.send(named(1, "CONTEXT", shouldQuery=False))
        kept, answered = running.until("result"), turn(running, "go")
        return (
            picked([kept, answered], "result", "num_turns", "total_cost_usd"),
            heard(box, "CONTEXT"),
            box.path("stops").read_text(),
        )

    assert same_live(scenario)[1] == [True]


def document(**source):
    return {"type": "document", "title": "THE-TITLE", "source": source}


def test_a_text_document_is_text_and_attaches_nothing(box):
    box.write("secret.txt", "FILE-WORDS")
    text = "!see @secret.txt\n\tand " + "more " * 40_000
    running = box.start(*LIVE)
    for words in ([{"type": "text", "text": "Sum it up."}], []):
        assert turn(running, [document(type="text", media_type="text/plain", data=text), *words])["result"] == "OK"
        assert text in box.model.requests[-1].prompt
    assert heard(box, "THE-TITLE") + heard(box, "Sum it up.") + heard(box, "FILE-WORDS") == [True] * 4 + [False] * 2


def test_the_model_may_read_a_pdf_that_a_message_brings(box):
    pdf = base64.b64encode(b"%PDF-1.4\n1 0 obj<</Type/Catalog>>endobj\ntrailer<</Root 1 0 R>>\n%%EOF").decode()

    def reply(asked):
        path = re.search(r"is at (\S+\.pdf)", asked.prompt)
        return Reply(use("Read", file_path=path[1])) if path else Reply("Read.")

    box.model.otherwise = reply
    result = turn(box.start(*LIVE), [document(type="base64", media_type="application/pdf", data=pdf)])
    assert (result["result"], result["permission_denials"], heard(box, pdf)) == ("Read.", [], [False, True])


def test_a_message_that_cannot_be_carried_ends_only_itself(box):
    running = box.start(*LIVE)
    contents = {
        "'search_result' cannot": [{"type": "search_result"}],
        "source of type 'url'": [document(type="url", url="http://127.0.0.1:1/a.pdf")],
        "must hold a PDF": [document(type="base64", data="AAAA")],
        "not a PNG": [{"type": "image", "source": {"type": "base64", "data": "AAAA"}}],
        "a string or a list": 5,
    }
    for cause, content in contents.items():
        result = turn(running, content)
        assert result["is_error"]
        assert cause in result["result"]
    assert (turn(running, "go")["result"], len(box.model.requests)) == ("OK", 1)


@pytest.mark.thorough
def test_an_interrupt_lists_what_it_spares():
    def scenario(box, start):
        box.script(Reply("Slow.", gate=threading.Event()))
        running = start()
        running.send(named(1, "first"))
        box.model.wait_for_requests()
        running.send(named(2, "TAKEN-BACK"), named(3, "third"))
        answers = [request(running, "cancel_async_message", message_uuid=message_id(2)), request(running, "interrupt")]
        running.until("result")
        return picked(answers, "response"), running.until("result")["user_message_uuids"], heard(box, "TAKEN-BACK")

    assert same_live(scenario)[0] == [
        [{"cancelled": True, "message_uuid": message_id(2)}],
        [{"still_queued": [message_id(3)]}],
    ]


def three_turns(start):
    """Gives the session's id and those of its replies."""
    running = start()
    for number, text in enumerate(("ONE", "TWO", "THREE"), 1):
        running.send(named(number, text))
        session = running.until("result")["session_id"]
    assert running.finish()[0] == 0
    replies = [each["uuid"] for each in running.seen if each["type"] == "assistant"]
    return session, replies[1::2]  # each follows a thought


@pytest.mark.thorough
@pytest.mark.parametrize("flags", [(), ("--fork-session",)])
def test_a_messages_id_names_it_for_a_later_resume(box, flags):
    session, _ = three_turns(lambda: box.start(*LIVE))
    for run in (box.oracle, box.run):
        done = run("go", *JSON, "--resume", session, "--resume-session-at", message_id(2), *flags)
        assert done.returncode == 0, done.stderr
        assert [heard(box, text)[-1] for text in ("ONE", "TWO", "THREE")] == [True, True, False]


@pytest.mark.thorough
@pytest.mark.parametrize(("kept", "dropped", "code"), [(1, 3, 0), (0, 2, 1), (0, 3, 1), (2, 3, 0)])
def test_a_resume_drops_only_the_turn_that_it_names(kept, dropped, code):
    def scenario(box, start):
        session, replies = three_turns(start)
        running = start(
            "--resume", session, "--resume-session-at", replies[kept], "--resume-drops-turn", message_id(dropped)
        )
        running.send(user("go"))
        errors = running.until("result").get("errors", [])
        return running.finish()[0], [each.partition(":")[0] for each in errors], heard(box, "THREE")[3:]

    assert same_live(scenario)[0] == code


def test_the_mirror_has_what_the_transcripts_have(box):
    task = {"description": "Look", "prompt": "SUB-TASK", "subagent_type": "general-purpose", "run_in_background": False}
    box.script(Reply(use("Agent", **task)))
    running = box.start(*LIVE, "--session-mirror")
    running.send(named(1, "go"))
    session = running.until("result")["session_id"]
    so_far = json.dumps([each for each in running.seen if each["type"] == "transcript_mirror"])
    assert all(each["uuid"] in so_far for each in running.seen if each["type"] == "assistant")
    events = running.seen + lines(running.finish()[1])
    events += lines(box.run("more", *STREAM, "--session-mirror", "--resume", session).stdout)
    copies = {}
    for each in (event for event in events if event["type"] == "transcript_mirror"):
        copies.setdefault(each["filePath"], []).extend(
            entry for entry in each["entries"] if entry["type"] != "agent_metadata"
        )
    assert copies == {str(path): lines(path.read_text()) for path in box.home.glob(".claude/projects/**/*.jsonl")}
    assert (len(copies), message_id(1) in so_far, "agent_metadata" in so_far) == (2, True, True)
