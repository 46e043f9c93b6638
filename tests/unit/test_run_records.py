"""The records of finished runs. Every release must open fixtures/runs-1, which is format 1: never record it anew."""

import json
import os
import time
import uuid
from pathlib import Path

import pytest

from pty_claude._errors import UsageError
from pty_claude._sessions.client import catalog, local
from pty_claude._sessions.store import condition, runs
from pty_claude._system.clock import timestamp

STORED = json.loads((Path(__file__).parents[2] / "fixtures/runs-1/run.json").read_text())
DAY = 86400


@pytest.fixture
def add(tmp_path, monkeypatch):
    """Store the record of a run that ended so long ago, and give it."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PTY_CLAUDE_HOME", str(tmp_path / "registry"))

    def store(age_s, has_transcript=True, **fields):
        transcript = tmp_path / f"{uuid.uuid4()}.jsonl"
        transcript.touch()
        parts = [{"path": str(transcript), "first": 0, "last": 0}] if has_transcript else []
        ids = {"runId": str(uuid.uuid4()), "sessionId": transcript.stem}
        record = {**STORED, **ids, "transcripts": parts, "updatedAt": timestamp(time.time() - age_s), **fields}
        runs.RunFolder(record["runId"], os.environ).file_away(record, {"version": 1})
        return record

    return store


def names(hours):
    return [each["name"] for each in catalog.statuses(runs=True, since=time.time() - hours * 3600)]


def test_since_reaches_back_over_days_with_the_newest_first(add):
    for name, age_s in (("old", 3 * DAY), ("new", 60), ("last night", 11 * 3600), ("yesterday", 13 * 3600)):
        add(age_s, name=name)
    assert (names(12), names(100)) == (["new", "last night"], ["new", "last night", "yesterday", "old"])
    assert catalog.statuses(runs=True) == catalog.statuses(since=0) == []


def test_a_name_means_the_latest_run_and_a_prefix_must_fit_one_conversation(add):
    earlier = add(2 * DAY, name="job", sessionId="aaaa1111-0000-4000-8000-000000000000")
    later = add(60, name="job", sessionId="aaaa2222-0000-4000-8000-000000000000")
    found = [catalog.find_any(each).id for each in ("job", "aaaa1", earlier["runId"], later["sessionId"])]
    assert found == [later["runId"], earlier["runId"], earlier["runId"], later["runId"]]
    with pytest.raises(UsageError, match="ambiguous"):
        catalog.find_any("aaaa")


def test_later_runs_remove_a_record_whose_transcript_has_gone_although_nobody_lists(add):
    gone, kept = add(40 * DAY), add(0)
    os.unlink(gone["transcripts"][0]["path"])
    runs.tidy(os.environ)
    assert [path.name[:36] for path in Path(os.environ["PTY_CLAUDE_HOME"]).glob("runs/*/*")] == [kept["runId"]] * 2


def test_a_run_that_failed_before_it_had_a_transcript_is_kept_for_thirty_days(add):
    add(29 * DAY, has_transcript=False, name="kept")
    add(31 * DAY, has_transcript=False, name="gone")
    assert names(1000) == ["kept"]


@pytest.mark.parametrize(
    ("text", "said"), [("", "damaged"), ('{"version": 1}', "damaged"), ('{"version": 2}', "update")]
)
def test_a_record_that_cannot_be_read_is_left_out_with_a_warning_and_not_deleted(add, text, said):
    add(0, name="good")
    (path := Path(runs.path_of(add(0), os.environ))).write_text(text)
    warnings = []
    assert [each["name"] for each in local.Local(warnings.append).statuses(None, True, 0)] == ["good"]
    assert (len(warnings), said in warnings[0], path.read_text()) == (1, True, text)


def test_rm_forgets_a_finished_run_and_leaves_its_transcript(add):
    record = add(0, name="job")
    assert local.Local().remove("job")["removed"]
    assert (names(1), os.path.exists(record["transcripts"][0]["path"])) == ([], True)


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ("Claude Code shows a screen. Claude Code's screen:\n> the prompt", "Claude Code shows a screen."),
        ("Error: Invalid configuration:\nIt is not JSON\nmore", "Error: Invalid configuration: It is not JSON"),
        ("API Error: 400\n\nStart a new session.", "API Error: 400"),
        ("", ""),
    ],
)
def test_a_cause_is_one_line_and_never_has_the_screen(error, cause):
    assert condition.brief(error) == cause
