"""What is left of a screen once the conversation is taken out."""

import json

import pytest

from pty_claude._claude.screen import masking
from pty_claude._claude.screen.masking import Mask, Own
from tests.unit import made_up

RULE = "─" * 8
DIALOG = f"❯ feed Zebedee\n● Unrecorded 🦓\n{RULE}\nEnable telemetry for Zebe\ndee?\n❯ 1. Yes"


def test_a_dialog_of_claude_codes_own_is_readable_but_for_each_piece_of_a_word_that_was_said():
    shown = Mask(["feed ZEBEDEE"]).screen(DIALOG, Own.LAST_SECTION)
    assert shown == f"❯ xxxx xxxxxxx\n● xxxxxxxxxx x\n{RULE}\nEnable telemetry for xxxx\nxxx?\n❯ 1. Yes"


def test_a_request_keeps_only_common_words_since_its_call_may_be_in_no_record():
    shown = Mask([]).screen(f"{RULE}\nrm 秘密.txt 🦓\nDo you want to proceed?", Own.NOTHING)
    assert shown == f"{RULE}\nxx xx.xxx x\nDo you want to proceed?"


def test_a_screen_with_no_rule_may_be_all_conversation():
    assert Mask([]).screen("to be told", Own.LAST_SECTION) == "xx xx xxxx"
    assert Mask(["told"]).screen("Welcome, as told", Own.EVERYTHING) == "Welcome, as xxxx"


def test_the_words_of_every_part_of_a_conversation_are_known(tmp_path):
    main, agent = tmp_path / "s.jsonl", tmp_path / "s/subagents/agent-a.jsonl"
    agent.parent.mkdir(parents=True)
    records = [
        made_up.prompt("alpha"),
        made_up.reply(made_up.use(beta=["gamma"])),
        made_up.result(toolUseResult="delta"),
    ]
    main.write_text("".join(json.dumps(each) + "\n" for each in records))
    agent.write_text(json.dumps(made_up.reply("epsilon")) + "\n")
    masked = Mask(masking.said_in([str(main)])).text("alpha beta gamma delta epsilon crashed")
    assert masked == "xxxxx xxxx xxxxx xxxxx xxxxxxx crashed"


@pytest.mark.parametrize("trouble", ["gone", "too large"])
def test_any_word_could_be_in_a_conversation_that_cannot_be_read(tmp_path, trouble):
    if trouble == "too large":
        with (tmp_path / "s.jsonl").open("wb") as file:
            file.truncate(masking.LARGEST_CONVERSATION + 1)
    assert Mask(masking.said_in([str(tmp_path / "s.jsonl")])).text("it has crashed") == "it has xxxxxxx"
