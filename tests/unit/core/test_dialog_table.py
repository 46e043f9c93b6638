"""What is done about each dialog, also those that the made-up account cannot bring up."""

import pytest

from pty_claude._claude.screen import dialogs, screen
from pty_claude._claude.screen.dialogs import Remedy
from pty_claude._dialog import DialogKind, Option
from pty_claude._engine.core.inbox.dialog_policy import DialogPolicy, Verdict

YES_OR_NO = ["Yes", "No"]
NEVER_OFFERED = {
    "a limit": ("What do you want to do?", ["Stop and wait for limit to reset", "Add funds"], Remedy.DISMISS),
    "a team's limit": ("What do you want to do?", ["Request more", "Stop"], Remedy.DISMISS),
    "credits": ("Continue on Fable 5 with usage credits?", ["Continue with Fable 5", "Switch"], Remedy.GIVE_UP),
    "no credits": ("Fable 5.1 now uses usage credits", ["Switch", "Request more from your admin"], Remedy.GIVE_UP),
    "an unknown way to pay": ("Your trial has ended.", ["Upgrade to Max", "Wait"], Verdict.FAIL),
    "a plugin": ("LSP plugin recommendation\nDo you want to install it?", YES_OR_NO, Remedy.DISMISS),
    "fullscreen": ("Try the new fullscreen renderer?", YES_OR_NO, Remedy.DISMISS),
    "auto mode": ("Teach auto mode about your environment?", ["Yes", "Not now"], Remedy.DISMISS),
    "the browser": ("Claude wants to use your browser", ["Install extension", "Not now"], Remedy.DISMISS),
    "an old session": ("Resuming the full session costs more.", ["Resume from summary", "Resume"], Remedy.DISMISS),
}


def menu(text, labels):
    return dialogs.read(text, [Option(number, label) for number, label in enumerate(labels, 1)])


def verdict(dialog, attended, attached=False):
    policy = DialogPolicy(attended, skips_startup=False, hooks_on=True)
    policy.look(dialog, False, 0, attached)
    return policy.look(dialog, False, 6, attached)


@pytest.mark.parametrize(("text", "labels", "remedy"), NEVER_OFFERED.values(), ids=NEVER_OFFERED)
def test_only_a_person_at_the_screen_gets_to_answer(text, labels, remedy):
    dialog = menu(text, labels)
    assert (verdict(dialog, attended=False), verdict(dialog, attended=True)) == (remedy, remedy)
    assert verdict(dialog, attended=True, attached=True) is Verdict.WAIT


@pytest.mark.parametrize(
    ("text", "labels", "kind"),
    [
        ("☐ Plan\nIt uses usage credits. Go on?", ["Upgrade now", "No"], DialogKind.QUESTION),
        ("Bash command\necho it uses usage credits\nDo you want to proceed?", YES_OR_NO, DialogKind.PERMISSION),
        ("Bash command\nPlugin recommendation\nDo you want to proceed?", YES_OR_NO, DialogKind.PERMISSION),
    ],
)
def test_the_models_words_cannot_pose_as_a_dialog(text, labels, kind):
    assert menu(text, labels).kind is kind


def test_an_offer_that_we_do_not_know_gets_no_keys():
    assert verdict(menu("Something new\nWould you like to try it?", YES_OR_NO), attended=False) is Verdict.FAIL
    asks_like_a_tool = dialogs.as_no_request(menu("Something new\nDo you want to try it?", YES_OR_NO))
    assert verdict(asks_like_a_tool, attended=False) is Verdict.FAIL


def test_a_recommended_effort_is_avoided():
    offer = menu("We recommend medium effort for Opus", ["◐ Medium (recommended)", "● High", "○ Low"])
    assert dialogs.remedy(offer) is Remedy.RESTART


@pytest.mark.parametrize(
    ("hooks_on", "awaits_hook", "shown_at"), [(True, True, 6), (True, False, 1), (False, True, 1)], ids=str
)
def test_a_request_is_shown_once_its_hook_has_named_the_call_or_never_will(hooks_on, awaits_hook, shown_at):
    policy, dialog = (
        DialogPolicy(True, skips_startup=False, hooks_on=hooks_on),
        menu("Do you want to proceed?", YES_OR_NO),
    )
    shown = (now for now in (0, 1, 4, 6) if policy.look(dialog, False, now, awaits_hook=awaits_hook) is Verdict.SHOW)
    assert next(shown) == shown_at


def test_a_notice_is_known_above_the_rule_that_has_a_sessions_name():
    rows = ["─" * 20, " MCP server “a” requests your input", " Esc to cancel", "─" * 14 + " job ─", ""]
    assert screen.dialog(rows, 4).kind is DialogKind.SERVER_FORM
