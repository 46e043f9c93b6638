"""The parts of the manual that repeat a table of the code."""

import re

from pty_claude._claude.releases import FIRST, NEWEST, OLDEST
from pty_claude._engine.core.turns.stages import TRANSITIONS, Stage
from pty_claude._wire import fields
from tests.releases import ROOT
from tests.tools.sweep import abilities_table

ONLY_READ = (  # keys of the caller's settings
    "allowManagedHooksOnly",
    "allowManagedPermissionRulesOnly",
    "disableAllHooks",
    "envVars",
    "excludedCommands",
    "extraKnownMarketplaces",
    "ignoreViolations",
)


def page(name):
    return (ROOT / name).read_text()


def test_the_page_of_releases_is_that_of_the_table():
    assert abilities_table(FIRST) in page("docs/releases.md")
    assert f"{OLDEST} to {NEWEST}" in page("README.md")


def test_the_diagram_has_every_stage_and_only_real_transitions():
    arrows = re.findall(r"^ +([A-Z_]+) --> ([A-Z_]+):", page("docs/architecture.md"), re.M)
    assert {name for arrow in arrows for name in arrow} == {stage.name for stage in Stage}
    assert set(arrows) <= {(start.name, end.name) for moves in TRANSITIONS.values() for start, end in moves.items()}


def test_every_link_leads_somewhere():
    for source in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", source.read_text()):
            headings = re.findall(r"^#+ (.*)", (source.parent / (name or source.name)).read_text(), re.M)
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert anchor in ("", *anchors), f"{source.name} links to {name}#{anchor}"


def spelled(name, pattern):
    return set(re.findall(pattern, (ROOT / "pty_claude/_claude/launch" / name).read_text()))


def test_each_variable_and_setting_that_we_add_is_listed():
    variables = spelled("environment.py", r"\b(?:CLAUDE|ANTHROPIC|DISABLE|IS)_?[A-Z_]+\b|\b(?:TERM|VISUAL)\b")
    keys = spelled("settings.py", r"\b[a-z]+(?:[A-Z][a-z]+)+\b") - {"denyWrite", *ONLY_READ}
    assert {"IS_DEMO", "statusLine"} <= variables | keys <= set(re.findall(r"`(\w+)`", page("docs/configuration.md")))


def test_each_field_that_is_not_honoured_is_listed():
    names = {name for table in (fields.MESSAGE, fields.INITIALIZE) for name in table.harmless + table.refused}
    assert names <= set(re.findall(r"`(\w+)`", page("docs/live.md")))
