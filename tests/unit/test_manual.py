"""The manual's size and links, and the parts of it that repeat a table of the code."""

import re

import pytest

from pty_claude._claude import surface
from pty_claude._claude.cli import flags
from pty_claude._claude.releases import FIRST, NEWEST, OLDEST
from pty_claude._engine.core.turns.stages import TRANSITIONS, Stage
from pty_claude._values import Cost, Facts, Stop, ToolCall, Turn
from pty_claude._wire import fields, print_output
from tests.releases import ROOT
from tests.tools.sweep import abilities_table

README = ROOT / "README.md"
GUIDE = [README, *ROOT.glob("docs/*.md")]  # what a user must read
MANUAL = [README, *ROOT.glob("docs/**/*.md")]


def page(name):
    return (ROOT / name).read_text()


def prose(path):
    return re.sub(r"(?ms)^```.*?^```", "", path.read_text())


def links(path):
    """The file and the anchor of each link that stays in the repository."""
    found = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(path))
    return [((path.parent / name).resolve() if name else path, anchor) for name, anchor in found]


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize(("pages", "budget"), [(GUIDE, 7_000), (MANUAL, 21_000)], ids=["the guide", "all"])
def test_the_manual_stays_short(pages, budget):
    assert budget / 2 < sum(len(each.read_text().split()) for each in pages) <= budget


def test_every_link_leads_somewhere():
    for source in (*MANUAL, ROOT / "CHANGELOG.md"):
        for target, anchor in links(source):
            assert target.exists(), f"{source.name} links to {target}"
            assert not anchor or anchor in anchors(target), f"{source.name} links to {target.name}#{anchor}"


def test_the_readme_links_to_every_page():
    assert set(MANUAL) - {target for target, _ in links(README)} <= {README}


def test_every_page_that_the_code_names_is_there():
    sources = [ROOT / "Makefile", *(each for top in ("pty_claude", "tests") for each in ROOT.glob(f"{top}/**/*.[pt]*"))]
    texts = (each.read_text() for each in sources if each.suffix in ("", ".py", ".tsv"))
    named = {name for text in texts for name in re.findall(r"\bdocs/[\w/-]+\.md", text)}
    assert named and [name for name in named if not (ROOT / name).exists()] == []


def test_a_page_that_leans_on_the_hooks_module_first_links_to_its_explanation():
    for path in set(MANUAL) - {README}:
        text = " ".join(prose(path).split())
        if "hooks module" in text:
            assert re.match(r"hooks module\]\([./]+README.md#the-hooks-module\)", text[text.index("hooks module") :])
    assert "hooks module" not in prose(README).partition("### The hooks module")[0]


def test_the_picture_refers_to_nothing_outside_itself():
    picture = page("docs/live-list.svg")
    assert re.findall(r"\w+://[^\"]*|@import|@font-face|href|/tmp|/home|sandbox-", picture) == [
        "http://www.w3.org/2000/svg"
    ]


def test_the_page_of_releases_is_that_of_the_table():
    assert abilities_table(FIRST) in page("docs/reference/releases.md")
    assert f"{OLDEST} to {NEWEST}" in page("README.md")


def test_the_diagram_has_every_stage_and_only_real_transitions():
    arrows = re.findall(r"^ +([A-Z_]+) --> ([A-Z_]+):", page("docs/development/architecture.md"), re.M)
    assert {name for arrow in arrows for name in arrow} == {stage.name for stage in Stage}
    assert set(arrows) <= {(start.name, end.name) for moves in TRANSITIONS.values() for start, end in moves.items()}


def spelled(name, pattern):
    return set(re.findall(pattern, page(f"pty_claude/_claude/launch/{name}")))


def test_each_variable_and_setting_that_we_add_is_in_the_tables_that_the_manual_points_to():
    variables = spelled("environment.py", r"\b(?:CLAUDE|ANTHROPIC|DISABLE|IS)_?[A-Z_]+\b|\b(?:TERM|VISUAL)\b")
    only_read = {"allowManagedHooksOnly", "allowManagedPermissionRulesOnly", "disableAllHooks", "envVars"}
    only_read |= {"excludedCommands", "extraKnownMarketplaces", "ignoreViolations"}
    keys = spelled("settings.py", r"\b[a-z]+(?:[A-Z][a-z]+)+\b") - {"denyWrite", *only_read}
    explained = {row.name for kind in ("variables", "settings") for row in surface.acted_on(kind) if row.note}
    assert {"IS_DEMO", "statusLine"} <= variables | keys <= explained


def test_each_field_that_is_refused_is_listed():
    names = {*fields.MESSAGE.refused, *fields.INITIALIZE.refused}
    assert names <= set(re.findall(r"`(\w+)`", page("docs/reference/sdk.md")))


def listed(heading, name="compatibility"):
    """What stands in backticks in the first column of that section's table, or at the start of its other lines."""
    section = page(f"docs/reference/{name}.md").partition(f"# {heading}\n")[2].partition("\n#")[0]
    cells = re.findall(r"^\|(.*?)\|", section, re.M) or re.findall(r"^`.*", section, re.M)
    return sorted(name for cell in cells for name in re.findall("`(.*?)`", cell))


@pytest.mark.parametrize("fate", [flags.CONSUMED, flags.FORWARDED, flags.REFUSED, flags.OURS])
def test_each_flag_is_listed_under_its_fate(fate):
    heading = "Our own flags" if fate == flags.OURS else f"{fate.title()} flags"
    of_that_fate = {name: flag for name, flag in flags.BY_NAME.items() if flag.fate == fate}
    needed = {name for name, flag in of_that_fate.items() if not (flag.hidden and fate == flags.REFUSED)}
    assert needed <= set(listed(heading)) <= of_that_fate.keys()


def test_each_variable_that_is_refused_is_listed():
    assert surface.names("variables", "refuse") <= set(listed("Variables"))


def test_each_field_of_the_result_is_listed():
    call = ToolCall("id", "Bash", {})
    times = dict.fromkeys(("prompt", "request", "content", "block"), 1)
    full = Turn(0, ticket=[{"uuid": "id"}], command="clear", structured={}, origin={}, times=times)
    turns = (full, Turn(0, stop=Stop("failed")), Turn(0, stop=Stop("deferred", call=call)))
    assert listed("The result") == sorted({key for turn in turns for key in print_output.result(turn, Facts(), Cost())})


def test_each_field_of_init_is_listed():
    facts = Facts(
        commands=[], agents=[], skills=[], plugins=[], output_style="default", plugin_errors=({},), server_errors=({},)
    )
    assert listed("The init event") == sorted(print_output.init(facts, "none"))
