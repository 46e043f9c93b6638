"""What a turn's rows make of its result: the answer, and the reason for its end."""

import pytest

from pty_claude._claude.records import row_notices, transcript
from pty_claude._engine.core.turns.answer import Answer
from pty_claude._values import Cost, Facts
from pty_claude._wire import print_output
from tests.unit.core.test_turns import CLOSED, end_of, fed
from tests.unit.made_up import prompt, reply, result, said, system, use

THOUGHT = {"type": "thinking", "thinking": "Hm."}
ADVICE = [{"type": "server_tool_use"}, {"type": "advisor_tool_result"}]


@pytest.mark.parametrize(
    ("blocks", "text"),
    [
        (["before ", *ADVICE, "after"], "after"),
        (["cited", " ", "words", "\n"], "cited words\n"),
        ([" a ", THOUGHT, " b\n\n\n", THOUGHT, "\n\n  c "], " a\n\n b\n\n  c "),
        (["a", THOUGHT, " ", THOUGHT, "b", THOUGHT], "a\n\nb"),
        ([" ", THOUGHT, "", "a"], "a"),
        (["a", *ADVICE, " "], " "),
    ],
)
def test_the_answer_is_what_print_mode_makes_of_the_blocks(blocks, text):
    blocks = [{"type": "text", "text": each} if isinstance(each, str) else each for each in blocks]
    assert end_of(fed(prompt(), *(reply(block, "one") for block in blocks), CLOSED))[1].text == text


def test_an_older_release_gives_the_last_block():
    answer = Answer()
    for text in ("a", "b", ""):
        answer.add({"type": "text", "text": text}, joins=False)
    assert answer.text == "b"


@pytest.mark.parametrize(
    ("text", "fields", "reason"),
    [
        ("Prompt is too long · the request is ~250000 tokens", {"apiErrorStatus": 400}, "prompt_too_long"),
        ("Prompt is too long", {"apiErrorStatus": 400, "apiError": "prompt_too_long"}, "prompt_too_long"),
        ("Prompt is too long", {"apiError": "prompt_too_long"}, "blocking_limit"),
        ("PDF too large", {"apiErrorStatus": 400, "apiError": "pdf_too_large"}, "image_error"),
        ("API Error", {"apiError": "one_we_do_not_know"}, "api_error"),
    ],
)
def test_the_reason_for_a_recorded_error(text, fields, reason):
    _, turn = end_of(fed(prompt(), reply(text, isApiErrorMessage=True, **fields)))
    assert print_output.result(turn, Facts(), Cost())["terminal_reason"] == reason


def test_an_error_has_no_advice_about_the_screen():
    recorded = "Image was too large. Double press esc to go back and try again with a smaller image."
    _, turn = end_of(fed(prompt(), reply(recorded, isApiErrorMessage=True)))
    assert turn.text == "Image was too large. Try resizing the image or using a different approach."


@pytest.mark.parametrize(
    ("news", "goes_on"), [("<event><status>a line of its own</event>", True), ("<status>completed</status>", False)]
)
def test_a_monitor_runs_until_a_notice_has_its_status(news, goes_on):
    started = result(toolUseResult={"taskId": "b1", "timeoutMs": 1000})
    notice = said(f"<task-notification><task-id>b1</task-id>{news}</task-notification>")
    turns = fed(prompt(), reply(use(name="Monitor", description="Watch")), started, reply("Started."), CLOSED, notice)
    assert [(task.kind, task.description) for task in turns.tasks.running.values()] == [("monitor", "Watch")][:goes_on]


@pytest.mark.parametrize(("tag", "is_printed"), [("auto_compact_window", False), ("other", True)])
def test_advice_for_the_screen_is_not_printed(tag, is_printed):
    row = transcript.row_of(system("informational", content="words", level="notice", tag=tag))
    assert [each.fields["tag"] for each in row_notices.remarks(row, model_was_asked=True)] == [tag] * is_printed
