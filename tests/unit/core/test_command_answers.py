"""The slash commands and the blank messages that we answer ourselves."""

import pytest

from pty_claude._claude import surface
from pty_claude._engine.core import inputs
from tests.unit.core.rig import LIVE, Rig

CHOICE = {"own": "m", "aliases": ["haiku"], "settings": {}, "hasHooks": False}


def carry_out(rig, value):
    """Play the module, for its next order."""
    rig.module("done", id=rig.module("order", load="first").answer["id"], value=value)


def test_the_session_is_not_at_rest_until_a_command_has_its_answer():
    rig = Rig().ready()
    rig.submit("/cost")
    assert not rig.core.state.at_rest
    carry_out(rig, {"cost": {"usd": 1.234}, "rateLimits": [{"kind": "seven_day", "percentUsed": 7.5}]})
    assert rig.core.state.last_turn.text == "Estimated cost:        $1.23\n\nCurrent week (all models): 7.5% used"
    assert rig.started_jobs("enter_prompt") == []


@pytest.mark.parametrize("is_withdrawn", [False, True])
def test_a_switch_is_made_only_if_it_is_still_wanted(is_withdrawn):
    rig = Rig(*LIVE).ready()
    rig.submit("/model haiku")
    if is_withdrawn:
        rig.tell(inputs.Withdrawn(list(rig.core.state.waiting)))
    carry_out(rig, CHOICE)
    state = rig.core.state
    assert (state.model, bool(state.last_turn)) == (("m", False) if is_withdrawn else ("haiku", True))


@pytest.mark.parametrize("name", sorted(surface.names("commands", "answer", "refuse")))
def test_without_the_module_no_command_is_typed_with_a_value_that_it_would_save(name):
    rig = Rig(*LIVE).ready(module=False)
    rig.submit(f"/{name} low")
    rig.wait(30, until=lambda: rig.core.state.last_turn)
    assert (rig.core.state.last_turn.stop.kind, rig.started_jobs("enter_prompt")) == ("refused", [])


def test_a_blank_message_does_not_join_a_turn():
    rig = Rig(*LIVE).in_a_turn()
    rig.submit(" ", may_join=True)
    assert not rig.core.inbox.prompts.one_may_join
