"""A run's host on a fake engine: how long a person can keep a run waiting, and what its record then says."""

import json
import signal
import socket
from types import SimpleNamespace

import pytest

from pty_claude._sessions.client import catalog, reading
from pty_claude._sessions.host.run_person import ABSENCE_S
from pty_claude._sessions.store.line import PROTOCOL
from pty_claude._values import INTERRUPTED, BackgroundTask, Deny, PermissionRequest, ToolCall
from tests.unit.frontends.callers import STREAM, Exchange
from tests.unit.frontends.fake import SESSION_ID, FakeSession

KEY = b'{"keys": "eA=="}\n'


@pytest.fixture
def ask(stepper, cleanup, monkeypatch):
    """Send a request to the only run, and give the connection."""
    window = SimpleNamespace(press=lambda _: None, resize=lambda *_: None, detach=lambda: None)
    monkeypatch.setattr(FakeSession, "attach", lambda *_: window)

    def send(what, **fields):
        connection = cleanup.enter_context(socket.socket(socket.AF_UNIX))
        connection.connect(catalog.find_any(SESSION_ID).live()["socket"])
        connection.sendall(json.dumps({"do": what, "protocol": PROTOCOL, **fields}).encode() + b"\n")
        stepper.settle()
        return connection

    return send


def take(ask, stepper, types):
    connection = ask("attach", take=True, rows=24, columns=80)
    connection.sendall(KEY if types else b"")
    stepper.settle()
    return connection


def status():
    return reading.status(catalog.find_any(SESSION_ID))


def test_somebody_who_has_only_taken_the_keyboard_keeps_no_run_from_ending(start_run, ask, stepper):
    run = start_run()
    run.engine.begin_turn()
    take(ask, stepper, types=False)
    run.engine.end_turn("done")
    assert (run.code, run.stdout, run.stderr) == (0, "done\n", "")


def test_somebody_who_has_typed_is_waited_for_until_they_have_been_absent_for_too_long(start_run, ask, stepper):
    run = start_run()
    run.engine.begin_turn()
    connection = take(ask, stepper, types=True)
    for _ in range(2):
        run.engine.pass_time(ABSENCE_S - 1)
        run.engine.say("still at work")
    run.engine.end_turn("done")
    run.engine.pass_time(ABSENCE_S - 1)
    connection.sendall(KEY)
    stepper.settle()
    run.engine.pass_time(ABSENCE_S - 1)
    assert (run.code, run.stdout) == (None, "")
    run.engine.pass_time(2)
    assert (run.code, run.stdout) == (0, "done\n")


def test_a_turn_that_a_person_types_carries_on_the_callers_and_their_command_does_not(start_run, ask, stepper):
    run, denied = start_run(*STREAM), ToolCall("1", "Bash", {})
    run.engine.begin_turn()
    connection = take(ask, stepper, types=True)
    run.engine.end_turn("half", stop=INTERRUPTED, rounds=2, denials=(denied,))
    run.engine.begin_turn(prompt="my way")
    run.engine.end_turn("whole", rounds=3)
    run.engine.begin_turn(prompt="/cost", command="cost")
    run.engine.end_turn("a dollar", requested=False)
    connection.close()
    stepper.settle()
    run.engine.pass_time(2)
    (result,) = run.results
    assert (run.code, result["result"], result["num_turns"], len(result["permission_denials"])) == (0, "whole", 5, 1)
    assert (run.kinds.count("init"), "a dollar" in run.stdout) == (1, False)
    assert [status()[key] for key in ("state", "turns", "denials")] == ["done", 5, 1]


def test_a_persons_command_does_not_hide_that_they_have_interrupted(start_run, ask, stepper):
    run = start_run()
    run.engine.begin_turn()
    connection = take(ask, stepper, types=True)
    run.engine.end_turn(stop=INTERRUPTED)
    run.engine.begin_turn(prompt="/cost", command="cost")
    run.engine.end_turn("a dollar", requested=False)
    connection.close()
    stepper.settle()
    run.engine.pass_time(2)
    assert (run.code, status()["state"]) == (1, "cancelled")


def test_a_persons_message_is_not_merged_with_the_callers_nor_counted_among_them(start_live, ask):
    live = start_live()
    live.engine.begin_turn()
    ask("prompt", text="mine", images=[], queue=False)
    live.send({"type": "user", "message": {"role": "user", "content": "theirs"}})
    assert (live.engine.frontend.queued, live.engine.take_prompt().text) == (1, "mine")


@pytest.mark.parametrize(
    ("flags", "attached", "is_denied"), [([], False, True), (["--on-input=wait"], False, False), ([], True, False)]
)
def test_a_request_is_denied_unless_somebody_is_to_answer_it(start_run, flags, attached, is_denied):
    run = start_run(*flags)
    run.engine.set(attached=attached)
    decision = run.engine.ask(run.engine.frontend.decide, PermissionRequest("Bash", {})).result()
    assert isinstance(decision, Deny) if is_denied else decision is None


def test_a_client_of_another_release_is_refused(start_run, ask):
    run = start_run()
    assert "another release" in Exchange(ask("close", protocol=PROTOCOL + 1)).error
    assert run.code is None


def test_a_viewer_that_makes_no_sense_is_dropped_without_a_word_to_the_caller(start_run, ask):
    run = start_run()
    viewer = ask("attach")
    assert (viewer.recv(100), viewer.recv(100), run.code, run.stderr) == (b'{"accepted":{}}\n', b"", None, "")


def test_a_signal_cancels_a_run_whose_answer_still_waits_for_an_agent(start_run, stepper):
    run = start_run()
    run.engine.begin_turn()
    run.engine.set(background=(BackgroundTask("subagent", "looks around"),))
    run.engine.end_turn("started")
    stepper.signal(signal.SIGTERM)
    assert (run.stdout, status()["state"], status()["exitCode"]) == ("", "cancelled", 143)


def test_a_run_that_exits_with_an_error_is_not_done(start_run):
    run = start_run()
    run.engine.begin_turn()
    run.engine.end_turn("done", unchecked=("Bash",))
    assert (run.code, status()["state"], "code 1" in status()["cause"]) == (1, "failed", True)


def test_a_call_that_never_had_a_prompt_leaves_no_record(start_live):
    live = start_live()
    assert status()["state"] == "idle"
    live.end_input()
    assert catalog.statuses(runs=True, since=0) == []
