"""The real key scripts at a recorded screen that does not react, on a made-up clock."""

from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from pty_claude._claude.cli.prompt import Image, Prompt
from pty_claude._claude.screen import keys
from pty_claude._engine.core.scheduler import Scheduler
from pty_claude._engine.core.waits import Delay, Limit, Patience, ScreenError
from pty_claude._engine.driver.keyboard import Keyboard
from pty_claude._engine.driver.person import Person
from pty_claude._engine.driver.scripts import KeyScripts
from pty_claude._system.terminal.child import COLUMNS, ROWS
from pty_claude._system.terminal.display import Display
from tests.harness import PNG
from tests.releases import PINNED
from tests.unit.recorded import recording


class DeafTerminal:
    """It shows the first of those screens, and the next after each press, as long as there is one."""

    def __init__(self, *scenarios):
        self._scenarios, self.pressed = list(scenarios), []
        self._show_next()
        launch = Mock(config=SimpleNamespace(keybindings=[], vim=False, takes_typing=True))
        launch.folder.write.side_effect = lambda name, _: f"/nonexistent/{name}"
        self.keyboard = Keyboard(launch, self, bool)
        program = SimpleNamespace(keyboard=self.keyboard, terminal=self)
        self.scripts = KeyScripts(program, Person(program))

    def _show_next(self):
        if self._scenarios:
            self.display = Display(ROWS, COLUMNS)
            self.display.feed(recording(PINNED, self._scenarios.pop(0), "terminal.bin"))

    def press(self, pressed):
        self.pressed.append(pressed)
        self._show_next()


def run_out(script):
    """Gives its result or its error, and the waits that ran out."""
    waits = []
    scheduler = Scheduler(waits.append)
    task, now = scheduler.start(script), 0
    while not task.is_done:
        now = now if scheduler.advance(now, may_time_out=True) else scheduler.deadline
    return task.error or task.value, waits


def test_enter_is_not_pressed_for_a_prompt_that_never_shows():
    terminal = DeafTerminal("ready")
    error, waits = run_out(terminal.scripts.enter_prompt(Prompt("go"), awaits_echo=True))
    assert (type(error), waits, terminal.pressed) == (ScreenError, [Limit.KEY_EFFECT], [b"go"])


class ForgetfulTerminal(DeafTerminal):
    """It shows what is typed, and loses the first Enter. One that is `stuck` then reads no more."""

    def __init__(self, stuck):
        super().__init__("ready")
        self._stuck = stuck

    def press(self, pressed):
        self.pressed.append(pressed)
        if pressed == b"go" or (pressed == b" " and not self._stuck):
            self.display.feed(pressed + b"\x1b[K")
        elif self.pressed.count(keys.ENTER) == 2:
            self.display.feed(b"\x1b[3D\x1b[K")


@pytest.mark.parametrize(("stuck", "last_keys"), [(False, [b" ", keys.ENTER]), (True, [b" "])])
def test_enter_is_pressed_again_only_if_it_was_surely_lost(stuck, last_keys):
    terminal = ForgetfulTerminal(stuck)
    outcome, _ = run_out(terminal.scripts.enter_prompt(Prompt("go"), awaits_echo=True))
    assert (outcome is True, terminal.pressed) == (not stuck, [b"go", keys.ENTER, *last_keys])


def test_a_dialog_that_comes_up_under_a_prompt_gets_no_enter():
    terminal = DeafTerminal("ready", "permission")
    outcome = run_out(terminal.scripts.enter_prompt(Prompt("go"), awaits_echo=True))
    assert (outcome, terminal.pressed) == ((False, [Delay.STEADY_DIALOG]), [b"go"])


def test_an_image_that_is_never_attached_is_an_error():
    terminal = DeafTerminal("ready")
    error, waits = run_out(terminal.scripts.enter_prompt(Prompt("go", [Image(PNG, "a.png")]), awaits_echo=False))
    assert (str(error), waits, len(terminal.pressed)) == (Limit.IMAGE.meaning, [Limit.IMAGE], 1)


@pytest.mark.parametrize("then", [(), ("question",)], ids=["the selection stays", "another dialog comes"])
def test_enter_is_pressed_only_on_the_option_that_was_chosen(then):
    terminal = DeafTerminal("permission", *then)
    dialog = terminal.keyboard.dialog
    error, waits = run_out(terminal.scripts.choose(dialog, dialog.options[-1], "", False))
    assert (type(error), waits, terminal.pressed) == (ScreenError, [Limit.KEY_EFFECT], [keys.DOWN])


def test_a_dialog_that_stays_after_escape_says_so():
    terminal = DeafTerminal("question")
    outcome = run_out(terminal.scripts.dismiss(terminal.keyboard.dialog))
    assert (outcome, terminal.pressed) == ((False, [Patience.DIALOG_GONE]), [keys.ESCAPE])


def test_a_mode_key_that_does_nothing_is_a_refusal_and_one_that_leads_elsewhere_is_a_failure():
    async def outcome(*scenarios):
        try:
            return "refused" if await DeafTerminal(*scenarios).scripts.cycle_to_mode("plan") else "switched"
        except ScreenError:
            return "failed"

    assert [run_out(outcome(*each))[0] for each in (["ready"], ["ready", "question"])] == ["refused", "failed"]
