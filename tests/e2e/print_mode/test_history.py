import json
import subprocess
import threading
import uuid

import pytest

from pty_claude._testing.model import Reply, use
from tests.harness import JSON, STREAM, lines, wait_until
from tests.oracle import heard, same

ID = str(uuid.UUID(int=1, version=4))


def begun(*flags):
    """A conversation of two turns that the real print mode began. `{at}` in a flag is its first answer."""

    def before(box):
        box.model.script[:0] = [Reply("ANSWER-ONE"), Reply("ANSWER-TWO")]
        first = lines(box.oracle("first", "--session-id", ID, *STREAM).stdout)
        box.oracle("second", "--resume", ID)
        box.size = box.transcripts()[0].stat().st_size
        *_, answer = (event["uuid"] for event in first if event["type"] == "assistant")
        return [flag.format(at=answer) for flag in flags]

    return before


def state(box):
    original = next(path for path in box.transcripts() if path.stem == ID)
    return [*heard("ANSWER-ONE", "ANSWER-TWO")(box), len(box.transcripts()), original.stat().st_size > box.size]


@pytest.mark.sample("fork at")
@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--resume", ID], [True, True, 1, True]),
        pytest.param(["-c"], [True, True, 1, True], marks=pytest.mark.since("2.1.240")),
        (["--resume", ID, "--fork-session"], [True, True, 2, False]),
        (["--resume", ID, "--no-session-persistence"], [True, True, 1, False]),
        (["-r", ID, "--resume-session-at", "{at}"], [True, False, 1, True]),
        pytest.param(
            ["-r", ID, "--resume-session-at", "{at}", "--fork-session"],
            [True, False, 2, False],
            marks=pytest.mark.needs("resumes_by_path"),
        ),
    ],
    ids=["resume", "continue", "fork", "not persisted", "at", "fork at"],
)
def test_a_resumed_run_prints_only_its_own_turn(flags, expected):
    assert same("third", *STREAM, before=begun(*flags), also=state)["also"] == expected


@pytest.mark.thorough
def test_session_ids(box):
    other = str(uuid.uuid4())
    assert box.json("go", "--session-id", ID, *JSON)["session_id"] == ID
    assert box.json("go", "-r", ID, "--no-session-persistence", *JSON)["session_id"] == ID
    assert box.json("go", "-r", ID, "--fork-session", "--session-id", other, *JSON)["session_id"] == other
    size = box.transcripts()[0].stat().st_size
    assert "already in use" in box.run("go", "--session-id", ID, "--no-session-persistence").stderr
    assert "No message found" in box.run("go", "-r", ID, "--resume-session-at", other).stderr
    assert box.transcripts()[0].stat().st_size == size


@pytest.mark.thorough
def test_print_mode_resumes_what_we_began(box):
    box.script(Reply(use("Bash", command="echo TOOL-OUTPUT")))
    session = lines(box.run("FIRST-WORDS", *STREAM).stdout)[-1]["session_id"]
    assert box.oracle("again", "--resume", session).stdout == "OK\n"
    assert heard("FIRST-WORDS", "TOOL-OUTPUT")(box) == [True, True]


@pytest.mark.since("2.1.240")
def test_resume_by_title(box):
    session = box.json("go", "--name", "My Title", *JSON)["session_id"]
    assert box.json("again", "--resume", "my title", *JSON)["session_id"] == session


@pytest.mark.sample("long")
@pytest.mark.parametrize("folder", ["my café 🙂/a_b", "/".join(["long" * 20] * 3)], ids=["odd", "long"])
def test_continue_in_any_folder(box, folder):
    box.write(f"{folder}/file", "")
    session = box.json("go", "-c", "--cwd", folder, *JSON)["session_id"]
    assert box.json("elsewhere", "-c", *JSON)["session_id"] != session
    assert box.json("again", "-c", "--cwd", folder, *JSON)["session_id"] == session


@pytest.mark.thorough
@pytest.mark.needs("resumes_by_path")
def test_resume_from_another_folder():
    def before(box):
        box.write("other/file", "")
        box.execute(["sh", "-c", 'cd other && exec "$@"', "sh", box.claude, "-p", "FIRST-WORDS", "--session-id", ID])

    assert same("again", "-r", ID, *JSON, before=before, also=heard("FIRST-WORDS"))["exit"] == 0


@pytest.mark.thorough
@pytest.mark.needs("resumes_by_path")
@pytest.mark.parametrize("name", [f"{ID}.jsonl", "chat.jsonl"])
def test_resume_by_a_path_outside_the_projects_folder(box, name):
    box.json("FIRST-WORDS", "--session-id", ID, *JSON)
    (path,) = box.transcripts()
    moved = box.write(f"~/elsewhere/{name}", path.read_bytes())
    path.unlink()
    box.script(Reply("the second answer"))
    assert box.json("again", f"--resume={moved}", *JSON)["result"] == "the second answer"
    assert "FIRST-WORDS" in box.model.requests[-1]


@pytest.mark.sample("bypassPermissions")
@pytest.mark.parametrize("mode", ["acceptEdits", "bypassPermissions"])
def test_a_resumed_run_does_not_inherit_permission(box, mode):
    box.env["IS_SANDBOX"] = "1"
    session = box.json("go", "--permission-mode", mode, *JSON)["session_id"]
    box.script(Reply(use("Bash", command="touch made")))
    assert len(box.json("again", "--resume", session, *JSON)["permission_denials"]) == 1
    assert box.files() == []


@pytest.mark.thorough
def test_a_run_that_was_cut_short_resumes(box):
    box.script(Reply(use("Bash", command="touch began; sleep 60")))
    running = box.start("go", "--session-id", ID, "--allowedTools=Bash", stdin=subprocess.DEVNULL)
    wait_until(box.path("began").exists)
    running.process.terminate()
    running.finish()
    result = box.json("again", "--resume", ID, *JSON)
    assert (result["result"], result["num_turns"], len(box.model.requests)) == ("OK", 1, 2)


def test_two_resumes_at_once_do_not_mix(box):
    gate = threading.Event()
    box.json("FIRST-WORDS", "--session-id", ID, *JSON)
    box.script(Reply("slow answer", gate=gate), Reply("quick answer"))
    slow = box.start("same words", "-r", ID, *JSON, stdin=subprocess.DEVNULL)
    box.model.wait_for_requests(2)
    quick = box.json("same words", "-r", ID, *JSON)
    gate.set()
    first = json.loads(slow.finish()[1])
    assert (first["result"], quick["result"]) == ("slow answer", "quick answer")
    assert first["session_id"] == ID != quick["session_id"]
    assert "FIRST-WORDS" in box.model.requests[-1]


@pytest.mark.thorough
def test_an_unsaved_transcript_is_removed_even_after_sigkill(box):
    box.script(Reply(use("Bash", command="echo hi")), Reply(gate=threading.Event()))
    running = box.start("go", "--no-session-persistence", *STREAM, stdin=subprocess.DEVNULL)
    running.until("user")
    box.model.wait_for_requests(2)
    running.process.kill()
    running.finish()
    wait_until(lambda: not box.processes())
    kept = box.json("go", *JSON)["session_id"]
    assert ([path.stem for path in box.transcripts()], box.our_temporary_files()) == ([kept], [])
