import pytest

from pty_claude._claude.capabilities import Capabilities, number_of
from pty_claude._claude.records import transcript
from pty_claude._claude.releases import FIRST, NEWEST, OLDEST
from pty_claude._errors import ClaudeError, UsageError
from tests.tools.probes import PROBES
from tests.unit import made_up


def of(version):
    capabilities = Capabilities()
    capabilities.saw_version(f"{version} (Claude Code)\n")
    return capabilities


def abilities(capabilities):
    return {ability for ability in FIRST if getattr(capabilities, ability)}


def test_each_ability_has_a_field_a_probe_and_a_release():
    assert list(Capabilities.__annotations__) == list(PROBES) == list(FIRST)


@pytest.mark.parametrize("ability", FIRST)
def test_an_ability_begins_at_its_release(ability):
    major, minor, patch = number_of(FIRST[ability])
    assert [ability in abilities(of(f"{major}.{minor}.{patch + step}")) for step in (-1, 0, 1)] == [False, True, True]


@pytest.mark.parametrize("version", [NEWEST, "2.1.1000", "2.2.0", "10.0.0-beta.1"])
def test_a_newer_release_is_taken_to_have_them_all(version):
    assert abilities(of(version)) == set(FIRST)


def test_an_unknown_release_has_none():
    assert abilities(Capabilities()) == set()
    with pytest.raises(ClaudeError, match="printed no version: 'hello'"):
        Capabilities().saw_version("hello\n")


def test_the_running_program_outranks_the_one_that_was_asked():
    capabilities = of(OLDEST)
    capabilities.saw_row(transcript.row_of(made_up.said("go", version=NEWEST)))
    assert (capabilities.version, abilities(capabilities)) == (NEWEST, set(FIRST))


def test_a_release_that_is_too_old_is_refused():
    with pytest.raises(UsageError, match=r"2\.1\.125 is too old.*`claude update`"):
        of("2.1.125")


@pytest.mark.parametrize(
    ("version", "records", "shown"),
    [
        (NEWEST, [made_up.reply("no request before it")], False),
        (NEWEST, [made_up.reply("a subagent's"), made_up.request(), made_up.reply("ours")], True),
        (OLDEST, [made_up.request(), made_up.reply("ours")], True),
    ],
)
def test_the_transcript_corrects_the_table(version, records, shown):
    capabilities = of(version)
    for record in records:
        capabilities.saw_row(transcript.row_of(record))
    assert capabilities.records_requests == shown
