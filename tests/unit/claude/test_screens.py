"""Recorded terminal output, replayed."""

import random

import pytest

from pty_claude._claude.screen import panels, screen
from pty_claude._claude.screen.dialogs import Remedy
from pty_claude._dialog import Role, TextField
from pty_claude._engine.core.inbox.dialog_policy import DialogPolicy, Verdict
from pty_claude._system.terminal.child import COLUMNS, ROWS
from pty_claude._system.terminal.display import Display
from tests.unit.recorded import cut, each_release, recording

BOXES = ["ready", "busy", "numbered_answer"]
DIALOGS = ["permission", "question", "trust", "settings_error", "imports"]

pytestmark = each_release


def replayed(version, scenario):
    display = Display(ROWS, COLUMNS)
    for piece in cut(recording(version, scenario, "terminal.bin"), random.Random(scenario)):
        display.feed(piece)
    return display


def dialog(version, scenario):
    display = replayed(version, scenario)
    return screen.dialog(display.rows, display.cursor[1])


@pytest.mark.parametrize("scenario", BOXES + DIALOGS)
def test_the_text_is_the_recorded_one(version, scenario):
    assert replayed(version, scenario).text + "\n" == recording(version, scenario, "screen.txt").decode()


@pytest.mark.parametrize("scenario", BOXES + DIALOGS)
def test_the_input_box_and_a_dialog_are_never_confused(version, scenario):
    display = replayed(version, scenario)
    assert screen.box_is_empty(display.rows, *display.cursor) == (scenario in BOXES)
    assert bool(dialog(version, scenario)) == (scenario in DIALOGS)


@pytest.mark.parametrize(
    ("last_rows", "spins"),
    [
        (["❯ go", "● Forming…"], True),
        (["❯ go", "✻ Doing the thing… (43s)", "  ⎿ Tip: press Esc"], True),
        (["❯ go", "● Let me see… Yes."], False),
        (["● Let me see…", "❯ go"], False),
        ([], False),
    ],
)
def test_the_spinner_is_the_last_thing_above_the_box(version, last_rows, spins):
    display = replayed(version, "ready")
    y = display.cursor[1]
    rows = [*last_rows, "", *display.rows[y - 1 :]]
    assert screen.shows_spinner(rows, len(last_rows) + 2) == spins


@pytest.mark.parametrize("key", ["esc", "Esc"])
def test_the_wait_for_a_reset_is_seen_in_each_releases_spelling(version, key):
    display = replayed(version, "ready")
    rows, y = list(display.rows), display.cursor[1]
    assert not screen.will_resume_by_itself(rows, y)
    assert screen.will_resume_by_itself([*rows, f"    Continuing automatically at 7am · {key} to cancel"], y)


def test_options_keep_their_numbers_and_descriptions(version):
    options = dialog(version, "question").options
    assert [(each.number, each.label, each.description) for each in options[:2]] == [
        (1, "Red", "about Red"),
        (2, "Blue", "about Blue"),
    ]
    assert [each.field is TextField.REQUIRED for each in options[:3]] == [False, False, True]


def test_a_permissions_options_have_their_roles(version):
    once, *lasting, no = dialog(version, "permission").options
    assert (once.role, {each.role for each in lasting}, no.role) == (Role.ALLOW_ONCE, {Role.ALLOW_ALWAYS}, Role.DENY)
    assert no.field is TextField.AFTER_TAB


@pytest.mark.parametrize(
    ("scenario", "action"),
    [
        ("permission", Remedy.DENY),
        ("settings_error", Remedy.CONTINUE),
        ("imports", Remedy.RESTART),
        ("trust", Verdict.FAIL),
        ("question", Verdict.FAIL),
    ],
)
def test_what_an_unattended_run_does_about_each_dialog(version, scenario, action):
    policy, menu = (
        DialogPolicy(attended=False, skips_startup=True, hooks_on=True),
        dialog(version, scenario),
    )
    assert policy.look(menu, excused=False, now=0) is Verdict.WAIT
    assert policy.look(menu, excused=False, now=6) == action
    assert policy.look(menu, excused=True, now=60) is Verdict.WAIT


@pytest.mark.parametrize("scenario", BOXES + DIALOGS)
def test_no_recorded_screen_is_taken_for_a_persons_panel(version, scenario):
    """Esc would answer it. Only Claude Code's word, or a panel's frame, could say otherwise."""
    display = replayed(version, scenario)
    assert panels.panel(display.rows, *display.cursor, was_asked_for=True, at_own_dialog=False) is None
