"""The user's home is left as print mode leaves it."""

import json
import os
import re
import signal
import threading

import psutil
import pytest

from pty_claude._testing.account import Account
from pty_claude._testing.model import Reply, use
from tests.e2e.lasting import Window, begin, say
from tests.e2e.ways import each_way
from tests.harness import JSON, LIVE, Box, hook, lines, message_id, named, turn, user, wait_until

pytestmark = pytest.mark.since("2.1.332")

BASH = "--allowedTools=Bash"
FORGETS = "--no-session-persistence"
HISTORY = "~/.claude/history.jsonl"
SECRET = "hunter2-the-secret"
OWN_ENTRY = json.dumps({"display": "typed by hand", "pastedContents": {}, "timestamp": 1, "project": "/"}) + "\n"
# What an interactive start adds to a home. None holds a word of a conversation, a consent or a setting.
HARMLESS_FILES = {".cache/dconf/user"}  # it asks the desktop for its theme
HARMLESS_STATE = [
    r"numStartups|project\.last[A-Z].*",  # the last run's figures
    "lastClawdEntranceVersion|lastReleaseNotesSeen|versionBeforeUpdate|managedSettingsNoticeSeenOrg",  # what was shown
    "closedIssuesLastChecked|privacyCheckupCache|officialMarketplaceAutoInstall.*",  # caches
]


def holders(box):
    """The files that hold the secret, in the home or the temporary folder."""
    found = (path for place in (box.home, box.tmp) for path in place.rglob("*") if path.is_file())
    return sorted(str(path.relative_to(box.root)) for path in found if SECRET.encode() in path.read_bytes())


def home_of(box):
    """Each file with its content, and each key of the global state with its value."""
    found = (path for path in box.home.rglob("*") if path.is_file())
    files = {str(path.relative_to(box.home)): path.read_bytes() for path in found}
    state = json.loads(files.pop(".claude.json"))
    project = state.pop("projects", {}).get(str(box.project), {})
    return files, {**state, **{f"project.{key}": value for key, value in project.items() if value}}


def changes(run, plan, flags):
    with Box() as box:
        if plan:
            Account(box, plan)
        box.write(HISTORY, OWN_ENTRY)
        box.write("~/.claude/settings.json", {"theme": "light"})
        box.script(Reply(use("Bash", command="touch made"), use("Write", file_path="written", content=SECRET)))
        box.script(Reply("Done.", linger=2))
        before = home_of(box)
        assert run(box)(f"the word is {SECRET}", BASH, "--permission-mode=acceptEdits", *flags).returncode == 0
        files, state = (
            {key for key in {*old, *new} if old.get(key) != new.get(key)}
            for old, new in zip(before, home_of(box), strict=True)
        )
        nameless = r"[0-9a-f]{8}-[0-9a-f-]{27}|-tmp-sandbox-[^/]*|\d+"
        return {re.sub(nameless, "*", name) for name in files}, state, len(holders(box))


@pytest.mark.sample("team-forgotten")
@pytest.mark.since("2.1.358")
@pytest.mark.parametrize("flags", [(), (FORGETS,)], ids=["kept", "forgotten"])
@pytest.mark.parametrize("plan", [None, "max", "team"])
def test_the_whole_home_changes_as_under_print_mode(plan, flags):
    their_files, their_state, their_holders = changes(lambda box: box.oracle, plan, flags)
    files, state, our_holders = changes(lambda box: box.run, plan, flags)
    more_state = {key for key in state - their_state if not re.fullmatch("|".join(HARMLESS_STATE), key)}
    record = set() if flags else {".pty-claude/runs/*-*-*/*.json"}
    assert (files - their_files - HARMLESS_FILES, more_state, our_holders) == (record, set(), their_holders)


@pytest.mark.sample("lines-with_module", "typed-without_module")
@each_way
@pytest.mark.parametrize(
    "prompt",
    [SECRET, f"two lines\n{SECRET}", f"{'long ' * 4000}{SECRET}{' long' * 4000}", f"/mine {SECRET}", f"!{SECRET}"],
    ids=["typed", "lines", "long", "command", "sign"],
)
def test_no_prompt_enters_the_input_history(box, way, prompt):
    way(box)
    box.write(HISTORY, OWN_ENTRY)
    box.write("~/.claude/commands/mine.md", "Body")
    assert box.run(FORGETS, stdin=prompt).returncode == 0
    running = box.start(*LIVE, FORGETS)
    for text in ("first", prompt):
        turn(running, text)
    running.finish()
    assert (box.path(HISTORY).read_text(), holders(box)) == (OWN_ENTRY, [])


@pytest.mark.thorough
def test_what_a_person_types_into_a_lasting_session_is_their_history(box):
    begin(box, "one", text="scripted")
    window = Window(box, "attach", "one")
    window.shows("scripted")
    window.process.write(b"typed by hand")
    window.shows("typed by hand")
    window.process.write(b"\r")
    box.model.wait_for_requests(2)
    wait_until(lambda: box.path(HISTORY).exists() and "by hand" in box.path(HISTORY).read_text())
    box.json("sessions", "close", "one", "--json")
    assert [each["display"] for each in lines(box.path(HISTORY).read_text())] == ["typed by hand"]


def as_a_person(box, *flags):
    return Window(box, *flags, command=[box.claude])


@pytest.mark.thorough
@each_way
def test_a_persons_continue_opens_their_own_conversation(box, way):
    way(box)
    box.remember(projects={str(box.project): {"hasTrustDialogAccepted": True}})
    box.script(Reply("FOR-THE-PERSON"), Reply("FOR-THE-SCRIPT"), Reply("FOR-THE-SCRIPT"))
    person = as_a_person(box, "--permission-mode=default", "hello")
    person.shows("FOR-THE-PERSON")
    wait_until(lambda: any("FOR-THE-PERSON" in path.read_text() for path in box.transcripts()))
    person.process.kill(signal.SIGHUP)
    person.finish()
    (theirs,) = box.transcripts()
    box.json("go", *JSON)
    box.json("go", "--resume", theirs.stem, "--fork-session", *JSON)
    person = as_a_person(box, "--permission-mode=default", "--continue")
    person.shows("FOR-THE-")
    assert "FOR-THE-SCRIPT" not in person.display.text


def test_a_session_is_kept_from_a_persons_continue_while_it_runs(box):
    box.trust()
    begin(box, "one")
    person = as_a_person(box, "--continue")
    assert (person.finish(), b"No conversation found" in person.written) == (1, True)
    assert say(box, "one", "again")["text"] == "OK"


@pytest.mark.thorough
def test_a_scripts_continue_finds_the_scripts_conversation(box):
    first = box.json(SECRET, *JSON)
    for run in (box.run, box.oracle):
        assert json.loads(run("go on", "--continue", *JSON).stdout)["session_id"] == first["session_id"]
        assert SECRET in box.model.requests[-1]


def kill(running, whom):
    us = psutil.Process(running.process.pid)
    for process in [*us.children(recursive=True), us] if whom == "all" else [us]:
        process.kill()
    running.finish()


@pytest.mark.sample
@pytest.mark.parametrize("whom", ["us", "all"])
def test_no_word_outlasts_a_kill_of_a_run_that_keeps_none(box, whom):
    helper = use("Agent", description="d", prompt=SECRET, subagent_type="general-purpose", run_in_background=False)
    box.script(Reply(use("Bash", command=f"yes {SECRET} | head -n 9000")), Reply(helper), Reply("Done."))
    box.script(Reply(gate=threading.Event()))
    running = box.start(f"the word is {SECRET}", BASH, FORGETS)
    box.model.wait_for_requests(4)
    wait_until(lambda: holders(box))
    kill(running, whom)
    wait_until(lambda: not box.processes())
    if whom == "all":  # nothing is left to tidy up, so the next run does
        assert box.run("go").returncode == 0
    wait_until(lambda: not box.our_temporary_files())
    assert holders(box) == []


@pytest.mark.sample("all")
@pytest.mark.parametrize("whom", ["us", "all"])
def test_a_callers_id_outlasts_a_kill(box, whom):
    running = box.start(*LIVE)
    running.send(named(1, "first"))
    session = running.until("result")["session_id"]
    running.send(user(SECRET))
    running.until("result")
    wait_until(lambda: SECRET in box.transcripts()[0].read_text())
    kill(running, whom)
    box.json("again", "--resume", session, "--resume-session-at", message_id(1), *JSON)
    assert ["first" in box.model.requests[-1], SECRET in box.model.requests[-1]] == [True, False]


def test_a_debug_report_is_private_where_it_replaces_a_file(box):
    report = box.write("~/report.json", "old")
    report.chmod(0o644)
    assert box.run("go", f"--debug-report={report}").returncode == 0
    assert (os.stat(report).st_mode & 0o777, json.loads(report.read_text())["version"]) == (0o600, 1)


@pytest.mark.sample
@pytest.mark.parametrize("before", [None, '{"version":1,"records":{}}'])
def test_an_organisations_settings_are_not_noted_as_accepted(box, before):
    managed = {"uuid": message_id(1), "checksum": "sha256:1", "settings": hook("Stop", "touch by-policy")}
    Account(box, "team").answers["/api/claude_code/settings"] = 200, managed
    record = box.path("~/.claude/remote-settings-consent.json")
    if before:
        record.write_text(before)
    assert (box.run("go").stdout, box.files()) == ("OK\n", ["by-policy"])
    assert (record.read_text() if record.exists() else None) == before
