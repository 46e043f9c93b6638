"""What the engine does in a run when a person sends to it, answers its dialogs, or takes its keyboard."""

import subprocess
import threading

import pytest

from pty_claude._testing.account import Account, usage_limit
from pty_claude._testing.mcp_server import mcp_server
from pty_claude._testing.model import Reply, use
from tests.e2e.lasting import Window, held, prompts, touch
from tests.e2e.runs.calls import DETACH, ENTER, ESC, call, reaches, result_of, type_into
from tests.e2e.ways import on_team, with_module, without_module
from tests.harness import LIVE, STREAM, lines, turn, user, wait_until

WAIT = ("--on-input", "wait")
BASH = "--allowedTools=Bash"
SLOW = use("Bash", command="touch began; until [ -e over ]; do sleep 0.05; done")
LETTER = "Change of plan:\n- use @tabs, and [not] spaces"
SHIFT_TAB = b"\x1b[Z"


def hooks_off(box):
    box.write("~/.claude/settings.json", {"disableAllHooks": True})


def take(box, name="job"):
    reaches(box, name)
    window = Window(box, "attach", "--take", name)
    window.shows("❯")
    return window


def hand_back(window):
    window.process.write(DETACH)
    assert window.finish() == 0


def denied(result):
    return [each["tool_name"] for each in result["permission_denials"]]


# Messages


@pytest.mark.needs("hooks_module")
@pytest.mark.sample("untouched-with_module")
@pytest.mark.parametrize("way", [with_module, on_team, without_module])
@pytest.mark.parametrize("past", ["untouched", "typed in"])
def test_a_message_of_any_shape_reaches_the_next_request_or_else_the_next_turn(box, way, past):
    way(box)
    box.script(Reply(SLOW))
    running = call(box, "job", BASH)
    wait_until(box.path("began").exists)
    if past == "typed in":
        window = take(box)
        window.process.write(b"z")
        window.shows("❯ z")
        window.process.write(b"\x7f")
        window.shows(lambda rows: "❯ z" not in rows)
        hand_back(window)
    assert box.run("send", "--session", "job", LETTER).returncode == 0
    box.write("over", "")
    result_of(running)
    assert [LETTER in each for each in box.model.requests] == [False, *[False][: way is not with_module], True]
    assert (
        not box.path("~/.claude/history.jsonl").exists()
        or "tabs" not in box.path("~/.claude/history.jsonl").read_text()
    )


# Its place in git


@pytest.mark.thorough
@pytest.mark.parametrize("how", ["-w", "a tool"])
def test_the_branch_the_worktree_and_the_transcript_are_known(box, how):
    start = "git init -qb trunk; git -c user.name=a -c user.email=a@example.invalid commit -q --allow-empty -m a"
    subprocess.run(start, shell=True, cwd=box.project, env=box.env, check=True)
    if how == "a tool":
        box.script(Reply(use("EnterWorktree", name="one")))
    gate = held(box)
    running = call(box, "job", "--allowedTools=EnterWorktree", *(["-w", "one"] if how == "-w" else []))
    reaches(box, "job", branch="worktree-one", worktree=str(box.project / ".claude/worktrees/one"))
    gate.set()
    result_of(running)
    assert box.run("last", "job").stdout == "slow answer\n"


# Requests that wait


def requests_of(box):
    """By name: the replies that lead to a request, and the tools that are asked about."""
    box.write("old.txt", "old\n")
    box.write(".mcp.json", {"mcpServers": {"helper": mcp_server()}})
    path = str(box.path("old.txt"))
    agent = {"description": "help", "prompt": "make the file"}
    in_agent = Reply(use("Bash", command="touch made"), when="make the file")
    return {
        "Bash": ([touch("made")], ["Bash"]),
        "Write": ([Reply(use("Write", file_path=str(box.path("made")), content="new"))], ["Write"]),
        "Edit": (
            [
                Reply(use("Read", file_path=path)),
                Reply(use("Edit", file_path=path, old_string="old", new_string="new")),
            ],
            ["Edit"],
        ),
        "WebFetch": ([Reply(use("WebFetch", url=box.model.url, prompt="read"))], ["WebFetch"]),
        "MCP": ([Reply(use("mcp__helper__echo", text="hi"))], ["mcp__helper__echo"]),
        "parallel": ([Reply(use("Bash", command="touch a"), use("Bash", command="touch b"))], ["Bash", "Bash"]),
        "subagent": ([Reply(use("Agent", **agent, run_in_background=False)), in_agent], ["Bash"]),
        "background": ([Reply(use("Agent", **agent, run_in_background=True)), in_agent], ["Bash"]),
    }


KINDS = ["Bash", "Write", "Edit", "WebFetch", "MCP", "parallel", "subagent", "background"]


@pytest.mark.sample("parallel-with_module")
@pytest.mark.parametrize("way", [with_module, hooks_off])
@pytest.mark.parametrize("kind", KINDS)
def test_a_request_waits_at_its_dialog_and_a_no_is_a_denial(box, kind, way):
    way(box)
    script, tools = requests_of(box)[kind]
    box.script(*script)
    running, answered = call(box, "job", *WAIT, output=STREAM), []
    for tool in tools:
        status = wait_until(lambda: (now := reaches(box, "job", "permission"))["requestId"] not in answered and now)
        assert way is hooks_off or status["toolCall"]["name"] == tool
        no = next(each["number"] for each in status["options"] if each["label"].startswith("No"))
        done = box.run("send", "--session", "job", "--select", str(no), "--request", status["requestId"])
        assert done.returncode in (0, 3), done.stderr
        answered.append(status["requestId"])
    code, out, err = running.finish()
    results = [event for event in lines(out) if event["type"] == "result"]
    assert (code, err, [tool for each in results for tool in denied(each)]) == (0, "", tools)
    assert (results[-1]["result"], box.files()) == ("OK", [".mcp.json", "old.txt"])


@pytest.mark.thorough
@pytest.mark.parametrize("way", [with_module, hooks_off])
@pytest.mark.parametrize("answer", ["left open", "no", "esc", "words"])
def test_a_dialog_that_a_person_turns_down_or_leaves_is_a_denial(box, answer, way):
    way(box)
    box.script(Reply(use("Bash", command="touch made"), gate=(gate := threading.Event())))
    end = held(box, "OK")
    running, window = call(box, "job"), take(box)
    gate.set()
    status = reaches(box, "job", "permission")
    no = next(each["number"] for each in status["options"] if each["label"] == "No")
    if answer == "words":
        window.process.write(b"\x1b[A")
        window.shows(f"❯ {no}. No")
        window.process.write(b"\t")
        window.shows("tell Claude")
        type_into(window, "not that")
        box.model.wait_for_requests(2)
    elif answer != "left open":
        window.process.write(str(no).encode() if answer == "no" else ESC)
    if answer in ("left open", "words"):
        hand_back(window)
    end.set()
    goes_on = answer in ("left open", "words")
    result = result_of(running, code=int(not goes_on))
    assert (denied(result), result["result"], box.files()) == (["Bash"], "OK" if goes_on else None, [])


@pytest.mark.thorough
@pytest.mark.parametrize(("rounds", "subtype"), [(1, "error_max_turns"), (2, "error_max_turns"), (3, "success")])
def test_a_no_that_takes_no_words_ends_a_round_like_any_other(box, rounds, subtype):
    box.script(*requests_of(box)["WebFetch"][0], Reply(use("Bash", command="echo hi")))
    running = call(box, "job", *WAIT, f"--max-turns={rounds}")
    reaches(box, "job", "permission")
    box.run("send", "--session", "job", "--select", "3")
    result = result_of(running, code=int(subtype != "success"))
    assert (result["subtype"], denied(result), len(box.model.requests)) == (subtype, ["WebFetch"], rounds)
    assert result["num_turns"] == min(rounds + 1, 3)


@pytest.mark.thorough
@pytest.mark.parametrize("where", ["beside another", "in a subagent"])
def test_with_hooks_off_a_fetch_is_denied_and_the_turn_goes_on(box, where):
    hooks_off(box)
    fetch = use("WebFetch", url=box.model.url, prompt="read")
    agent = use("Agent", description="help", prompt="fetch it", run_in_background=False)
    box.script(*([Reply(fetch, fetch)] if where == "beside another" else [Reply(agent), Reply(fetch)]))
    result = result_of(call(box, "job"))
    assert (result["result"], set(denied(result))) == ("OK", {"WebFetch"})


@pytest.mark.thorough
@pytest.mark.parametrize("way", [with_module, on_team, without_module])
def test_the_callers_request_is_withdrawn_when_a_person_answers_it_at_the_screen(box, way):
    way(box)
    box.script(Reply(SLOW))
    running = box.start(*LIVE, "--name=job", "--permission-prompt-tool=stdio")
    running.send(user("go"))
    asked, window = running.until("control_request"), take(box)
    window.shows("Do you want to proceed?")
    wait_until(lambda: window.process.write(ENTER) and box.path("began").exists())  # a new dialog ignores keys
    assert running.until("control_cancel_request")["request_id"] == asked["request_id"]
    hand_back(window)
    box.write("over", "")
    result = running.until("result")
    assert (result["result"], denied(result), turn(running, "more")["result"]) == ("OK", [], "OK")
    assert running.finish()[0] == 0


# Their keys


@pytest.mark.thorough
def test_a_clear_that_is_typed_ahead_does_not_lose_the_answer(box):
    gate = held(box)
    running = call(box, "job")
    box.model.wait_for_requests()
    window = take(box)
    type_into(window, "/clear")
    window.shows("queued")
    gate.set()
    wait_until(lambda: len(box.transcripts()) == 2)
    hand_back(window)
    assert result_of(running)["result"] == "slow answer"


@pytest.mark.thorough
@pytest.mark.parametrize("way", [with_module, hooks_off])
@pytest.mark.parametrize("which", ["first", "later"])
def test_esc_before_the_first_word_is_an_interrupt(box, way, which):
    way(box)
    if which == "later":
        box.script(Reply(use("Bash", command="echo hi")))
    gate = held(box)
    running = call(box, "job")
    box.model.wait_for_requests(1 + (which == "later"))
    window = take(box)
    window.process.write(ESC)
    window.shows(lambda rows: not any("esc to interrupt" in row for row in rows))
    hand_back(window)
    result = result_of(running, code=1)
    gate.set()
    assert (result["errors"], result["terminal_reason"][:7]) == (["The turn was interrupted"], "aborted")


@pytest.mark.thorough
def test_the_mode_that_they_choose_holds_and_is_told(box):
    gate = threading.Event()
    box.script(Reply(use("Write", file_path=str(box.path("made")), content="new"), gate=gate))
    running = call(box, "job", output=STREAM)
    box.model.wait_for_requests()
    window = take(box)
    window.process.write(SHIFT_TAB)
    window.shows("accept edits on")
    reaches(box, "job", permissionMode="acceptEdits")
    hand_back(window)
    gate.set()
    assert (denied(result_of(running)), box.files()) == ([], ["made"])


@pytest.mark.parametrize("persists", [True, False])
@pytest.mark.thorough
def test_their_prompts_stay_in_the_input_history_only_if_the_run_is_kept(box, persists):
    gate = held(box)
    running = call(box, "job", *([] if persists else ["--no-session-persistence"]), prompt="the callers words")
    box.model.wait_for_requests()
    window = take(box)
    window.process.write(b"my")
    window.shows("❯ my")
    gate.set()
    reaches(box, "job", turns=1)
    type_into(window, " own words")
    box.model.wait_for_requests(2)
    hand_back(window)
    result_of(running)
    history = box.path("~/.claude/history.jsonl")
    kept = [entry["display"] for entry in lines(history.read_text())] if history.exists() else []
    assert kept == (["my own words"] if persists else [])


def at_rest_with_a_person(box, *flags):
    gate = held(box)
    running, asked = call(box, "job", *flags, output=STREAM), len(box.model.requests)
    box.model.wait_for_requests(asked + 1)
    window = take(box)
    window.process.write(b"/")
    window.shows("❯ /")
    gate.set()
    window.shows("slow answer")
    window.shows(lambda rows: not any("esc to interrupt" in row for row in rows))
    return running, window


def test_without_persistence_a_conversation_that_they_open_stays_and_one_that_they_begin_goes(box):
    theirs = box.json("-p", "an old question", "--output-format=json")["session_id"]
    (old,) = box.transcripts()
    running, window = at_rest_with_a_person(box, "--no-session-persistence")
    type_into(window, "clear")
    window.shows(lambda rows: not any("slow answer" in row for row in rows))
    type_into(window, "a passing thought")
    window.shows("● OK")
    type_into(window, f"/resume {theirs}")
    window.shows("an old question")
    box.script(Reply("A new answer."))
    type_into(window, "a new question")
    window.shows("A new answer.")
    hand_back(window)
    code, out, _ = running.finish()
    said = [block.get("text") for e in lines(out) if e["type"] == "assistant" for block in e["message"]["content"]]
    assert (code, box.transcripts(), "a new question" in old.read_text()) == (0, [old], True)
    assert list(filter(None, said)) == ["slow answer", "OK", "A new answer."]
    assert "passing" not in box.path("~/.claude/history.jsonl").read_text()


@pytest.mark.thorough
@pytest.mark.since("2.1.332")
def test_their_prompt_wakes_a_turn_that_sleeps(box):
    Account(box)
    box.script(usage_limit("five_hour"), Reply("Done."))
    running = call(box, "job", "--wait-for-reset", "--include-partial-messages", output=STREAM)
    while running.until("rate_limit_event")["rate_limit_info"]["status"] != "rejected":
        pass
    window = take(box)
    type_into(window, "try now")
    window.shows("Done.")
    hand_back(window)
    assert (result_of(running)["result"], prompts(box)[-1]) == ("Done.", "try now")
