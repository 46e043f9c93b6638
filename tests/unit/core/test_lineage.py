"""Which rows of a shared transcript are ours."""

import random

import pytest

from pty_claude._claude.cli.prompt import Prompt
from pty_claude._claude.records import transcript
from pty_claude._engine.core.inputs import Recorded
from pty_claude._engine.core.timeline.lineage import Lineage
from tests.unit import made_up


def chain(parent, *records):
    for record in records:
        record["parentUuid"], parent = parent, record["uuid"]
    return list(records)


def owned(records, sent, person_types=False):
    lineage = Lineage()
    read = (Recorded(transcript.row_of(each), follows_history=each["parentUuid"] == "old") for each in records)
    return [each.row.message.record for each in read if lineage.owns(each, sent, person_types)]


def a_turn(text, **marks):
    use = made_up.reply(made_up.use())
    return [{**made_up.prompt(text), **marks}, use, made_up.result(), made_up.reply(f"for {text}")]


def no_response():
    record = made_up.reply("No response requested.")
    record["message"]["model"] = transcript.SYNTHETIC
    return record


@pytest.mark.parametrize("seed", range(60))
def test_another_writers_branch_is_left_out_wherever_it_starts(seed):
    chance = random.Random(seed)
    ours = chain("old", *a_turn("ours"))
    fork = chance.randrange(len(ours))
    theirs = chance.choice(
        [
            a_turn("theirs"),
            a_turn("ours", promptSource="sdk"),
            [no_response(), *a_turn("theirs")],
            [made_up.result(toolCallEnded="end_unknown"), no_response(), *a_turn("ours")],
        ]
    )
    chain(ours[fork]["uuid"], *theirs)
    rest = [ours[fork + 1 :], theirs]
    written = ours[: fork + 1]
    while any(rest):
        written.append(chance.choice([each for each in rest if each]).pop(0))
    assert owned(written, Prompt("ours")) == ours


def test_a_writer_that_was_there_first():
    early, late = chain("old", made_up.attachment("date"), made_up.reply("theirs"))
    other, prompt = chain("old", made_up.reply("theirs too"))[0], chain("old", made_up.prompt("ours"))[0]
    assert owned([early, prompt, late, other], Prompt("ours")) == [early, prompt]


def test_another_prompt_is_not_taken_for_ours():
    theirs, ours = chain("old", *a_turn("theirs")), chain("old", *a_turn("ours"))
    assert owned([theirs[0], *ours, *theirs[1:]], Prompt("ours")) == ours


def test_our_own_resume_may_repair_a_turn():
    records = chain("old", made_up.result(toolCallEnded="end_unknown"), no_response(), *a_turn("ours"))
    assert owned(records, Prompt("ours")) == records


def test_rows_that_overtake_our_prompt():
    prompt, first, second, reply = chain(None, made_up.prompt(), *map(made_up.attachment, "ab"), made_up.reply("x"))
    assert owned([second, prompt, first, reply], Prompt("go")) == [second, prompt, first, reply]


def test_a_person_who_is_attached_may_type_but_print_mode_may_not():
    typed, printed = chain("old", *a_turn("typed")), chain("old", *a_turn("printed", promptSource="sdk"))
    assert owned(typed + printed, None, person_types=True) == typed
