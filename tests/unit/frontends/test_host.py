"""A lasting session's host, through its socket and its files: docs/sessions.md."""

import pathlib
import shutil

import pytest

from pty_claude._dialog import Dialog, DialogKind, Option
from pty_claude._engine.session import commands
from pty_claude._errors import ClaudeError
from pty_claude._events import DialogChanged, Message
from pty_claude._sessions.host.hosting import Client
from pty_claude._sessions.store import prompt_queue
from pty_claude._values import INTERRUPTED, BackgroundTask, Deny, PermissionRequest, Stop, ToolCall

YES, NO = Option(1, "Yes"), Option(2, "No")
DIALOG = Dialog(DialogKind.PERMISSION, "Do you want to proceed?", (YES, NO))
BASH = PermissionRequest("Bash", {"command": "make"}, "call")
API_ERROR = {"text": "API Error: 500", "api_error": True}


@pytest.fixture
def busy(host):
    """The turn of "a" runs, and "b" waits."""
    host.prompt("a", queue=True, wait=False)
    host.engine.begin_turn()
    host.prompt("b", queue=True, wait=False)
    return host


@pytest.fixture
def paused(busy):
    busy.engine.end_turn(**API_ERROR)
    return busy


def show_dialog(host):
    """Gives its request's id."""
    host.engine.emit(DialogChanged(DIALOG, BASH), dialog=DIALOG)
    return host.entry.host_state()["requestId"]


def remove_dialog(host):
    host.engine.emit(DialogChanged(None), dialog=None)


# The queue


def test_a_prompt_is_on_disk_before_it_is_acknowledged(host, monkeypatch):
    on_disk = {}

    def send(client, kind, value, original=Client.send):
        on_disk[kind] = host.queue
        original(client, kind, value)

    monkeypatch.setattr(Client, "send", send)
    assert "stored" in host.prompt("a").said
    assert on_disk["stored"] == [("a", "waiting")]


def test_a_prompt_that_cannot_be_stored_is_neither_acknowledged_nor_sent(host):
    pathlib.Path(host.entry.path("prompts")).touch()
    refused = host.prompt("a")
    assert "could not be stored" in refused.error
    assert "stored" not in refused.said and host.waiting == []


def test_a_prompt_is_marked_as_running_before_it_is_typed(host):
    host.prompt("a")
    host.prompt("b")
    assert host.engine.take_prompt().text == "a"
    assert host.queue == [("a", "running"), ("b", "waiting")]


def test_each_client_gets_its_own_answer_and_send_returns_at_the_start(host):
    first, second, sent = host.prompt("a"), host.prompt("b"), host.prompt("c", wait=False)
    for answer in ("One", "Two"):
        host.engine.begin_turn()
        host.engine.end_turn(answer)
    assert (first.reply["text"], second.reply["text"], sent.reply) == ("One", "Two", None)
    host.engine.begin_turn()
    assert (sent.reply["stopReason"], host.queue) == (None, [("c", "running")])


@pytest.mark.parametrize(
    ("ending", "reason"),
    [(API_ERROR, "error"), ({"stop": Stop("max_turns")}, "max_turns"), ({"stop": Stop("max_budget")}, "max_budget")],
    ids=["error", "max_turns", "max_budget"],
)
def test_a_failed_turn_pauses_the_queue_and_tells_whoever_waits(host, ending, reason):
    first, behind = host.prompt("a"), host.prompt("b")
    host.engine.begin_turn()
    host.engine.end_turn(**ending)
    assert (first.reply["stopReason"], first.reply["queuePaused"], first.reply["queued"]) == (reason, True, 1)
    assert "It is kept in the queue, which is paused" in behind.error
    assert (host.queue, host.waiting) == ([("a", "failed"), ("b", "paused")], [])


def test_an_interrupt_does_not(busy):
    assert busy.do("interrupt").reply == {"interrupted": True}
    busy.engine.end_turn(stop=INTERRUPTED)
    assert busy.engine.commands == [commands.Interrupt()]
    assert (busy.queue, busy.waiting) == ([("b", "waiting")], ["b"])


def test_a_queued_prompt_stays_behind_the_pause_and_a_plain_one_passes_it(paused):
    assert paused.prompt("c", queue=True).reply["queuePaused"]
    paused.prompt("why?")
    assert paused.engine.begin_turn().prompt == "why?"
    paused.engine.end_turn("Because")
    assert (paused.queue, paused.waiting) == ([("a", "failed"), ("b", "paused"), ("c", "paused")], [])


def test_a_plain_prompt_settles_a_failure_that_holds_up_nothing(paused):
    paused.do("drop", ids=[paused.id_of("b")])
    paused.prompt("c")
    assert paused.queue == [("c", "waiting")]


def test_a_retry_sends_the_failed_prompt_and_then_the_rest(paused):
    retry = paused.do("retry")
    assert (paused.queue, paused.waiting) == ([("a", "waiting"), ("b", "waiting")], ["a", "b"])
    paused.engine.begin_turn()
    paused.engine.end_turn("Done")
    assert (retry.reply["text"], retry.reply["queuePaused"]) == ("Done", False)


def test_a_retry_after_a_tool_call_asks_the_model_to_carry_on(busy):
    busy.engine.emit(Message(True, (ToolCall("call", "Bash", {}),), {}))
    busy.engine.end_turn(**API_ERROR)
    busy.do("retry")
    again, behind = busy.waiting
    assert "Check what is already done" in again and again.endswith("The request was: a") and behind == "b"


def test_a_retry_needs_a_failure(busy):
    assert "nothing to retry" in busy.do("retry").error
    assert busy.waiting == ["b"]


def test_a_waiting_prompt_can_be_dropped_and_a_running_one_cannot(busy):
    client = busy.prompt("c")
    assert "has been sent" in busy.do("drop", ids=[busy.id_of("a")]).error
    assert [each["text"] for each in busy.do("drop", ids=[busy.id_of("c")]).reply["dropped"]] == ["c"]
    assert "dropped from the queue" in client.error
    assert (busy.queue, busy.waiting) == ([("a", "running"), ("b", "waiting")], ["b"])
    busy.do("drop", ids=None)
    assert (busy.queue, busy.waiting) == ([("a", "running")], [])


def test_what_a_drop_leaves_stays_paused(paused):
    paused.do("drop", ids=[paused.id_of("a")])
    assert (paused.queue, paused.waiting) == ([("b", "paused")], [])


def test_a_full_queue_refuses_one_more(busy, monkeypatch):
    monkeypatch.setattr(prompt_queue, "MOST_PROMPTS", 2)
    assert busy.prompt("c", queue=True).error == "ConflictError: the queue is full: it holds at most 2 prompts"
    assert (len(busy.queue), busy.waiting) == (2, ["b"])


def test_what_a_killed_host_has_left_is_not_sent_again(entry, start_host):
    left = prompt_queue.PromptQueue(entry)
    left.add("a", [], "running")["afterSeq"] = 0
    left.add("b", [], "waiting")
    left.save()
    host = start_host()
    assert (host.queue, host.waiting) == ([("a", "failed"), ("b", "paused")], [])
    assert [each["unsentPrompt"] for each in host.events] == ["a", "b"]


# Questions


def test_a_dialog_is_the_reply_and_its_answer_follows_the_turn(host):
    client = host.prompt("a")
    host.engine.begin_turn()
    request_id = show_dialog(host)
    assert (client.reply["stopReason"], client.reply["requestId"]) == ("pending_input", request_id)
    assert "input is pending (permission)" in host.prompt("b").error
    host.engine.hold(commands.Choose)
    answer = host.select(2, request_id)
    assert "nothing to select" in host.select(1, request_id).error
    remove_dialog(host)
    host.engine.release(commands.Choose)
    host.engine.end_turn("Done")
    assert (host.engine.commands, answer.reply["text"]) == ([commands.Choose(NO)], "Done")


def test_a_late_answer_does_not_land_on_the_next_request(busy):
    earlier = show_dialog(busy)
    remove_dialog(busy)
    pending = show_dialog(busy)
    assert f"request {earlier} has been answered or withdrawn. Request {pending} is" in busy.select(1, earlier).error
    assert "must name its request" in busy.select(1, None).error
    assert "no such option" in busy.select(3, pending).error
    assert busy.engine.commands == []


def test_the_first_answer_need_not_name_its_request(busy):
    show_dialog(busy)
    busy.select(1, None)
    assert busy.engine.commands == [commands.Choose(YES)]


def test_deny_holds_for_one_turn(host):
    engine = host.engine
    host.prompt("a", deny=True, wait=False)
    host.prompt("b")
    engine.begin_turn()
    assert isinstance(engine.ask(engine.frontend.decide, BASH).result(), Deny)
    engine.end_turn()
    engine.begin_turn()
    assert engine.ask(engine.frontend.decide, BASH).result() is None


def test_a_new_model_and_mode_are_kept_for_the_next_host(host):
    host.do("configure", model="opus", permissionMode="plan")
    assert host.engine.commands == [commands.SetModel("opus"), commands.SetMode("plan")]
    assert host.entry.recipe()["claudeArgs"] == ["--model=opus", "--permission-mode=plan"]


# Closing


def test_an_idle_host_closes_and_a_request_starts_the_count_anew(host):
    host.engine.pass_time(59)
    host.do("start")
    host.engine.pass_time(59)
    assert not host.has_closed
    host.engine.pass_time(2)
    assert host.has_closed
    assert host.events[-1]["text"] == "The session was closed because it was idle."


@pytest.mark.parametrize(
    "state",
    [{"prompt_is_unrecorded": True}, {"background": [BackgroundTask("command", "Serve")]}, {"attached": True}],
    ids=str,
)
def test_work_or_a_person_keeps_a_host_open(host, state):
    host.engine.set(**state)
    host.engine.pass_time(600)
    assert not host.has_closed


def test_so_does_an_idle_timeout_of_0(entry, start_host):
    entry.save({**entry.recipe(), "idleTimeout": 0})
    host = start_host()
    host.engine.pass_time(3600)
    assert not host.has_closed


def test_an_unanswered_dialog_counts_as_idle(busy):
    show_dialog(busy)
    busy.engine.pass_time(61)
    assert busy.has_closed


def test_only_if_idle_spares_a_host_that_would_lose_something(host):
    host.engine.set(may_restart=False)
    assert (host.do("close", onlyIfIdle=True).reply, host.has_closed) == ({"closed": False}, False)
    host.engine.set(may_restart=True)
    assert (host.do("close", onlyIfIdle=True).reply, host.has_closed) == ({"closed": True}, True)


def test_a_close_that_cuts_a_turn_short_pauses_the_queue(host):
    client = host.prompt("a")
    host.engine.begin_turn()
    host.prompt("b", queue=True)
    assert (host.do("close").reply, host.has_closed) == ({"closed": True}, True)
    assert "was closed before its turn ended" in client.error
    assert host.queue == [("a", "failed"), ("b", "paused")]
    assert [each["sessionClosed"] for each in host.events if each["type"] == "turn_end"] == [True]


def test_a_client_of_another_release_can_only_close(host):
    assert "another release" in host.prompt("a", protocol=0).error
    assert (host.do("close", protocol=0).reply, host.queue) == ({"closed": True}, [])


def test_a_failure_of_claude_code_ends_the_host_and_keeps_the_queue(busy):
    busy.engine.set(failure=ClaudeError("Claude Code died"))
    assert busy.has_closed
    assert busy.queue == [("a", "failed"), ("b", "paused")]
    assert [each["text"] for each in busy.events if each["type"] == "turn_end"] == ["Claude Code died"]


def test_a_session_that_never_started_tells_its_first_client_why_and_is_forgotten(host):
    host.engine.set(ready=False, failure=ClaudeError("Claude Code died"))
    assert host.do("start").error == "ClaudeError: Claude Code died"
    assert host.has_closed and not pathlib.Path(host.entry.folder).exists()


def test_a_host_whose_folder_is_deleted_closes(host):
    shutil.rmtree(host.entry.folder)
    host.engine.pass_time(1)
    assert host.has_closed
