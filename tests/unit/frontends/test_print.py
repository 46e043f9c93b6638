"""What a run with one prompt prints, and its exit code: docs/print-mode.md."""

import dataclasses
import errno
import json
import os
import signal
import typing

import pytest

from pty_claude._claude.records.lost_writes import LostWrites
from pty_claude._errors import ClaudeError, WordedError
from pty_claude._events import ModelAsked, Notice
from pty_claude._values import (
    INTERRUPTED,
    SUPERSEDED,
    BackgroundTask,
    Deny,
    PermissionRequest,
    Stop,
    StopKind,
    ToolCall,
)
from tests.unit.frontends.callers import STREAM
from tests.unit.frontends.fake import FINAL_COST, SESSION_ID

TEXT, JSON = (), ("--output-format=json",)
EVERY_FORMAT = pytest.mark.parametrize("flags", [TEXT, JSON, STREAM], ids=["text", "json", "stream"])
CALL = ToolCall("call", "Bash", {"command": "make"})
FAILED = "error_during_execution"

# How a turn ends, and then the exit code, the text output and some of the result's fields.
ENDINGS = {
    "success": ({"text": "Hi"}, 0, "Hi\n", {"subtype": "success", "result": "Hi", "terminal_reason": "completed"}),
    "api_error": (
        {"text": "API Error: 500", "api_error": True, "api_error_status": 500},
        1,
        "API Error: 500\n",
        {"subtype": "success", "result": "API Error: 500", "api_error_status": 500, "terminal_reason": "api_error"},
    ),
    "interrupted": (
        {"stop": INTERRUPTED},
        1,
        "Execution error",
        {"subtype": FAILED, "terminal_reason": "aborted_streaming"},
    ),
    "superseded": (
        {"text": "Hi", "stop": SUPERSEDED},
        0,
        "Hi\n",
        {"subtype": "success", "terminal_reason": "aborted_streaming"},
    ),
    "deferred": (
        {"stop": Stop("deferred", call=CALL)},
        0,
        "\n",
        {"stop_reason": "tool_deferred", "deferred_tool_use": dataclasses.asdict(CALL)},
    ),
    "max_turns": (
        {"stop": Stop("max_turns", "Reached maximum number of turns (2)", rounds=3)},
        1,
        "Error: Reached max turns (2)",
        {"subtype": "error_max_turns", "num_turns": 3},
    ),
    "max_budget": (
        {"stop": Stop("max_budget", "Reached maximum budget ($0.1)")},
        1,
        "Error: Exceeded USD budget (0.1)",
        {"subtype": "error_max_budget_usd", "terminal_reason": "budget_exhausted"},
    ),
    "schema_retries": (
        {"stop": Stop("schema_retries", "No valid output")},
        1,
        "Error: No valid output",
        {"subtype": "error_max_structured_output_retries", "errors": ["No valid output"]},
    ),
    "structured": (
        {"stop": Stop("structured"), "structured": {"a": 1}},
        0,
        '{"a":1}\n',
        {"subtype": "success", "structured_output": {"a": 1}},
    ),
    "too_long": (
        {"stop": Stop("too_long", "Prompt is too long")},
        1,
        "Prompt is too long\n",
        {"result": "Prompt is too long", "terminal_reason": "prompt_too_long"},
    ),
    "refused": ({"stop": Stop("refused", "Not here")}, 1, "Not here\n", {"result": "Not here"}),
    "incomplete": ({"stop": Stop("incomplete", "Cut")}, 1, "Execution error", {"subtype": FAILED, "errors": ["Cut"]}),
    "failed": ({"stop": Stop("failed", "Broke")}, 1, "Execution error", {"subtype": FAILED, "errors": ["Broke"]}),
}


def test_every_kind_of_stop_is_among_the_endings():
    assert set(typing.get_args(StopKind)) <= ENDINGS.keys()


@EVERY_FORMAT
@pytest.mark.parametrize("ending", ENDINGS)
def test_each_end_of_a_turn_has_its_output_and_exit_code(start_run, flags, ending):
    turn, code, text, fields = ENDINGS[ending]
    run = start_run(*flags)
    run.engine.begin_turn()
    run.engine.end_turn(**turn)
    assert (run.code, run.stderr) == (code, "")
    if flags == TEXT:
        assert run.stdout == text
        return
    assert run.kinds == (["result"] if flags == JSON else ["init", "result"])
    expected = {**fields, "is_error": bool(code), "session_id": SESSION_ID, "total_cost_usd": FINAL_COST.total_usd}
    assert {key: run.results[0][key] for key in expected} == expected


def test_verbose_json_is_one_list_of_the_events(start_run):
    run = start_run(*JSON, "--verbose")
    run.engine.begin_turn()
    run.engine.say("Hi")
    assert run.stdout == ""
    run.engine.end_turn("Hi")
    assert [each["type"] for each in json.loads(run.stdout)] == ["system", "assistant", "result"]


@EVERY_FORMAT
@pytest.mark.parametrize("in_a_turn", [False, True])
def test_a_failure_of_claude_code_is_on_stderr_and_has_one_result(start_run, flags, in_a_turn):
    run = start_run(*flags)
    if in_a_turn:
        run.engine.begin_turn()
    run.engine.set(failure=ClaudeError("Claude Code died"))
    assert (run.code, run.stderr) == (1, "pty-claude: Claude Code died\n")
    expected = [] if flags == TEXT else [(FAILED, ["Claude Code died"])]
    assert [(each["subtype"], each["errors"]) for each in run.results] == expected


def test_a_refusal_in_claude_codes_words_has_no_prefix_and_no_result(start_run):
    run = start_run(*JSON)
    run.engine.set(failure=WordedError("Error: No such agent"))
    assert (run.code, run.stdout, run.stderr) == (1, "", "Error: No such agent\n")


def test_a_failure_names_a_full_disk(start_run):
    run = start_run()
    run.engine.full_disks = ["the disk is full"]
    run.engine.set(failure=ClaudeError("Claude Code died.\nIts screen"))
    assert run.stderr == "pty-claude: Claude Code died (the disk is full)\nIts screen\n"


def test_a_run_without_an_answer_fails(start_run):
    run = start_run()
    run.engine.set(waiting=())
    assert (run.code, run.stderr) == (1, "pty-claude: Claude Code went idle without an answer\n")


@pytest.mark.parametrize(
    ("number", "code", "errors"),
    [
        (signal.SIGINT, 0, [["Interrupted by SIGINT"]]),
        (signal.SIGHUP, 129, []),
        (signal.SIGTERM, 143, []),
        (signal.SIGALRM, 124, [["timed out after 5000 ms (--timeout)"]]),
    ],
    ids=["SIGINT", "SIGHUP", "SIGTERM", "timeout"],
)
def test_a_signal_closes_the_session(start_run, stepper, number, code, errors):
    run = start_run(*STREAM, "--timeout=5000")
    run.engine.begin_turn()
    stepper.signal(number)
    assert (run.code, [each["errors"] for each in run.results]) == (code, errors)
    assert run.engine.closed.hurried == (code == 124)


def test_only_the_conversation_keeps_the_silence_from_running_out(start_run):
    run = start_run("--no-output-timeout=10000")
    run.engine.begin_turn()
    run.engine.pass_time(9)
    run.engine.say("Still here")
    run.engine.pass_time(9)
    run.engine.emit(Notice("api_retry", {}))
    assert run.code is None
    run.engine.pass_time(2)
    assert (run.code, run.stderr) == (124, "pty-claude: no output for 10000 ms (--no-output-timeout)\n")


def test_a_call_that_needs_approval_is_denied(start_run):
    run = start_run()
    decision = run.engine.ask(run.engine.frontend.decide, PermissionRequest("Bash", {"command": "make"}))
    assert decision.result() == Deny("This command requires approval")


@pytest.mark.parametrize("first", [ModelAsked(), Notice("api_retry", {})], ids=["request", "retry"])
def test_init_waits_for_the_tools_and_precedes_the_turns_events(start_run, first):
    run = start_run(*STREAM)
    run.engine.begin_turn()
    run.engine.emit(Notice("hook_started", {}))
    run.engine.learn(model="opus", tools=frozenset({"Read"}))
    run.engine.emit(first)
    run.engine.say("Hi")
    retries = ["api_retry"] if isinstance(first, Notice) else []
    assert run.kinds == ["hook_started", "init", *retries, "assistant"]
    assert (run.events[1]["model"], run.events[1]["tools"]) == ("opus", ["Read"])


# Background work

AGENT, SERVER = BackgroundTask("subagent", "Look"), BackgroundTask("command", "Serve")


def leave_behind(run, **work):
    run.engine.begin_turn()
    run.engine.set(**work)
    run.engine.end_turn("Started")
    return run.engine


def test_results_are_held_back_while_agents_run(start_run):
    run = start_run(*STREAM)
    engine = leave_behind(run, background=[AGENT, SERVER])
    engine.begin_turn(follows_task=True)
    engine.end_turn("One is done")
    engine.begin_turn(follows_task=True)
    engine.set(background=[])
    assert run.results == []
    engine.end_turn("Both are done")
    assert [each["result"] for each in run.results] == ["Started", "One is done", "Both are done"]
    assert [each["result_index"] for each in run.results] == [0, 1, 2]


@pytest.mark.parametrize("work", ["background", "awaits_wakeup"])
def test_other_work_holds_up_the_exit_and_not_the_result(start_run, work):
    run = start_run(*STREAM)
    engine = leave_behind(run, **{work: [SERVER]})
    assert (run.code, run.kinds) == (None, ["init", "result"])
    engine.begin_turn(follows_task=True)
    engine.set(**{work: []})
    engine.end_turn("Done")
    assert (run.code, run.kinds) == (0, ["init", "result", "init", "result"])


def test_an_agent_that_is_stopped_lets_the_result_go(start_run):
    run = start_run(*STREAM)
    engine = leave_behind(run, background=[AGENT, SERVER])
    engine.emit(Notice("task_notification", {"status": "stopped"}), background=[SERVER])
    assert (run.code, run.kinds) == (None, ["init", "task_notification", "result"])


def test_a_background_agents_denials_join_the_result_that_is_held(start_run):
    run = start_run(*JSON)
    engine = leave_behind(run, background=[AGENT])
    engine.set(last_turn=dataclasses.replace(engine.state.last_turn, denials=(CALL,)))
    engine.say("I may not", parent="agent", background=True)
    engine.set(background=[])
    denial = {"tool_name": "Bash", "tool_use_id": "call", "tool_input": {"command": "make"}}
    assert run.results[0]["permission_denials"] == [denial]


def test_text_has_every_turns_answer(start_run):
    run = start_run()
    engine = leave_behind(run, background=[SERVER])
    engine.begin_turn(follows_task=True)
    engine.set(background=[])
    engine.end_turn("Done")
    assert run.stdout == "Started\n\nDone\n"


@pytest.mark.parametrize(("work", "code"), [("background", 0), ("awaits_wakeup", None)])
def test_a_task_gets_ten_minutes_and_a_wakeup_more(start_run, work, code):
    run = start_run()
    engine = leave_behind(run, **{work: [SERVER]})
    engine.pass_time(599)
    assert run.code is None
    engine.pass_time(2)
    assert run.code == code


CEILING = "CLAUDE_CODE_PRINT_BG_WAIT_CEILING_MS"


@pytest.mark.parametrize(
    ("env", "tasks", "seconds"),
    [
        ({CEILING: "2e4"}, [AGENT], 20),
        ({CEILING: "soon"}, [AGENT], 600),
        ({CEILING: "2000"}, [AGENT, SERVER], 600),
        ({CEILING: "0"}, [SERVER], 600),
        ({"BASH_DEFAULT_BACKGROUND_TIMEOUT_MS": "30000"}, [SERVER], 30),
        ({}, [BackgroundTask("command", "Build", limit_s=3600)], 3600),
    ],
)
def test_how_long_tasks_are_waited_for(start_run, env, tasks, seconds):
    run = start_run()
    run.engine.env.update(env)
    engine = leave_behind(run, background=tasks)
    engine.pass_time(seconds - 1)
    assert run.code is None
    engine.pass_time(2)
    assert (run.code, run.stdout) == (0, "Started\n")
    assert f'"{tasks[-1].description}"); stopping them' in run.stderr


def test_a_ceiling_of_zero_is_none(start_run):
    run = start_run()
    run.engine.env[CEILING] = "0"
    leave_behind(run, background=[AGENT]).pass_time(86400)
    assert run.code is None


def test_while_the_input_is_open_an_agent_holds_no_result_and_has_no_ceiling(live):
    live.say("go")
    engine = leave_behind(live, background=[AGENT])
    assert len(live.results) == 1
    engine.pass_time(3600)
    live.end_input()
    engine.pass_time(599)
    assert live.code is None
    engine.pass_time(2)
    assert live.code == 0


def test_a_run_over_its_limit_waits_for_no_task(start_run):
    run = start_run()
    run.engine.begin_turn()
    run.engine.set(background=[SERVER])
    run.engine.end_turn(**ENDINGS["max_turns"][0])
    assert run.code == 1


# Lost writes


@EVERY_FORMAT
def test_a_transcript_that_was_not_saved_is_an_error_or_in_a_stream_an_event(start_run, flags):
    run = start_run(*flags)
    run.engine.lost_writes = LostWrites("config", "ENOSPC")
    run.engine.begin_turn()
    run.engine.end_turn("Hi")
    assert "Hi" in run.stdout
    assert "could not save all of this session's transcript under config because the disk is full" in run.stderr
    assert run.code == (0 if flags == STREAM else 1)
    assert flags != STREAM or run.kinds == ["init", "result", "session_writes_lost"]


@pytest.mark.parametrize(
    ("error", "code", "stderr"),
    [(errno.ENOSPC, 1, "pty-claude: cannot write to stdout: No space left on device\n"), (errno.EPIPE, 0, "")],
    ids=["full", "no reader"],
)
def test_a_failed_write_to_stdout_is_an_error_unless_nobody_reads(start_run, monkeypatch, error, code, stderr):
    def refuse(*_):
        raise OSError(error, os.strerror(error))

    run = start_run(*STREAM)
    with monkeypatch.context() as patch:
        patch.setattr(os, "write", refuse)
        run.engine.begin_turn()
        run.engine.end_turn("Hi")
    assert (run.code, run.stderr) == (code, stderr)
