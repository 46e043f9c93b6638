"""Auto memory, on an account for which Anthropic has switched on a request after each answer."""

import pytest

from pty_claude._testing.account import Account
from pty_claude._testing.model import Reply, use
from tests.harness import turn
from tests.oracle import prompts, same_live

pytestmark = [pytest.mark.since("2.1.332"), pytest.mark.thorough]


@pytest.mark.parametrize("plan", ["max", "team"])
def test_no_request_follows_an_answer_and_the_model_can_still_remember(plan):
    def scenario(box, start):
        Account(box, plan).set_flags(tengu_passport_quail=True)
        running = start()
        turn(running, "bear in mind that I like tabs in my files")
        (folder,) = box.home.glob(".claude/projects/*/memory")
        box.script(Reply(use("Write", file_path=f"{folder}/tabs.md", content="tabs"), when="note that down"))
        turn(running, "and now note that down, please")
        turn(running, "that is all that I have for today")
        running.finish()
        return len(prompts(box)), (folder / "tabs.md").exists()

    assert same_live(scenario) == [4, True]
