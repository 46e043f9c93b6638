"""Tests of the other files, run again under a Mac's limits. They lean on processes, the terminal or file events."""

# ruff: noqa: F401

import pytest

from tests.e2e.frontends.test_api import test_cancelling_ends_claude, where
from tests.e2e.guards.test_guards import test_a_lasting_session_outlasts_a_cleaner
from tests.e2e.guards.test_limits import test_a_budget_stops_before_the_next_tool
from tests.e2e.live.test_live import test_interrupt
from tests.e2e.print_mode.test_deltas import test_they_add_up_and_keep_their_place
from tests.e2e.print_mode.test_history import test_two_resumes_at_once_do_not_mix
from tests.e2e.print_mode.test_output import test_a_tool_call_is_shown_while_the_tool_runs
from tests.e2e.print_mode.test_process import (
    test_a_claude_that_dies_in_mid_turn,
    test_a_wrapper_that_does_not_exec_and_print_mode_is_never_passed,
    test_nothing_is_left_after_sigkill,
    test_signals,
)
from tests.e2e.print_mode.test_prompts import test_images_by_flag, test_later_prompts_arrive_unchanged
from tests.e2e.sessions.test_attach import session, test_type_resize_and_detach
from tests.e2e.sessions.test_session_commands import (
    test_a_kill_leaves_no_ghost_and_loses_no_conversation,
    test_questions_with_free_text_and_tick_boxes,
)
from tests.e2e.setups.test_configuration import test_the_model_cannot_edit_the_settings_file
from tests.e2e.setups.test_setup import test_inherited_descriptors

pytestmark = [pytest.mark.usefixtures("mac"), pytest.mark.thorough]
