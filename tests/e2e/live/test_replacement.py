"""Whatever is in flight when Claude Code is replaced by a resume is answered, and the run goes on."""

import pytest

from tests.e2e.guards.test_without_the_module import CHANGES, changed_claude
from tests.harness import LIVE, control, request, turn

pytestmark = [pytest.mark.since("2.1.332"), pytest.mark.thorough]

QUESTIONS = {
    "get_context_usage": {},
    "mcp_status": {},
    "list_models": {},
    "set_model": {"model": "sonnet"},
    "apply_flag_settings": {"settings": {"effortLevel": "low"}},
    "set_permission_mode": {"mode": "plan"},
}


def answers(running, count):
    said = [running.until("control_response")["response"] for _ in range(count)]
    return {each["request_id"]: each.get("error", "success") for each in said}


@pytest.mark.parametrize("changes_at", [0, len(QUESTIONS)], ids=["just after", "just before"])
def test_requests_beside_a_change_are_answered(box, changes_at):
    running = box.start(*LIVE)
    turn(running, "first")
    frames = [control(subtype, **fields) for subtype, fields in QUESTIONS.items()]
    frames[changes_at:changes_at] = [control("reload_skills"), control("reload_plugins")]
    running.send(*frames)
    assert answers(running, len(frames)) == {frame["request_id"]: "success" for frame in frames}
    assert turn(running, "second")["result"] == "OK"
    assert "sonnet" in box.model.requests[-1].body["model"]


def test_requests_while_the_next_process_starts_are_answered(box):
    running = box.start(*LIVE)
    turn(running, "first")
    running.send(control("reload_skills"))
    said = {}
    while "reload_skills" not in said:
        running.send(control("get_context_usage", detail="summary"))
        said = answers(running, 1)
        assert set(said.values()) == {"success"}
    assert answers(running, 1) == {"get_context_usage": "success"}


def test_the_model_that_was_set_outlasts_a_module_that_loads_late(box, monkeypatch):
    """As on busy cores: the second process's module reports long after its input box shows."""
    is_slow = box.path("~/slow")
    greet = "start.greet(wrap($), e, next)"
    late = f'async ($, e, next) => ((await $.fs.exists("{is_slow}")) && (await $.clock.sleep(6000)), {greet})'
    monkeypatch.setitem(CHANGES, "late", (f"($, e, next) => {greet}", late))
    changed_claude(box, "late")
    running = box.start(*LIVE)
    turn(running, "first")
    assert request(running, "set_model", model="sonnet")["subtype"] == "success"
    is_slow.touch()
    assert request(running, "reload_skills").get("error") is None
    assert turn(running, "second")["result"] == "OK"
    assert "sonnet" in box.model.requests[-1].body["model"]
