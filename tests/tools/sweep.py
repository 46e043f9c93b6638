"""make sweep: find the release in which each ability begins, and write the table and its page.

Every probe runs on one release from each fortnight, and a bisection then finds the first release after the last that
failed. `make sweep PARTS=every` instead runs the main job on every release, and writes nothing.
"""

import contextlib
import datetime
import json
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pty_claude._claude.capabilities import number_of
from pty_claude._claude.releases import FIRST, OLDEST
from tests import releases
from tests.harness import Box
from tests.tools.probes import PROBES, main_job, max_turns

TABLE = releases.ROOT / "pty_claude/_claude/releases.py"
PAGE = releases.ROOT / "docs/reference/releases.md"
ASSUMING = Path(__file__).with_name("assuming.py")
# How a probe fails when its ability is not there.
MISSES = (AssertionError, LookupError, TypeError, ValueError, OSError, subprocess.TimeoutExpired)


def published():
    """Each release since the oldest that we support, in order, with its day."""
    view = ["npm", "view", releases.PACKAGE, "versions", "time", "--json"]
    listed = json.loads(subprocess.run(view, check=True, capture_output=True).stdout)
    wanted = (each for each in listed["versions"] if "-" not in each and releases.at_least(OLDEST, each))
    return {each: datetime.date.fromisoformat(listed["time"][each][:10]) for each in sorted(wanted, key=number_of)}


def fortnightly(days):
    """The last release of each fortnight, counted back from the newest, and the oldest."""
    newest = max(days.values())
    lasts = {(newest - day).days // 14: version for version, day in days.items()}
    return sorted({OLDEST, *lasts.values()}, key=number_of)


@contextlib.contextmanager
def installed(version):
    """A release takes a third of a gigabyte, so one that the tests do not keep is removed again."""
    folder = releases.folder_of(releases.PACKAGE, version)
    kept = folder.exists()
    releases.claude(version)  # a failure to install must not count as a missing ability
    try:
        yield
    finally:
        if not kept:
            shutil.rmtree(folder, ignore_errors=True)


def passes(works, version, abilities):
    with Box(version) as box:
        box.command = [sys.executable, "-P", str(ASSUMING), ",".join(abilities)]
        try:
            return bool(works(box))
        except MISSES:
            return False


def abilities_in(first, version):
    return [ability for ability, since in first.items() if releases.at_least(since, version)]


def measure(version):
    found = []
    with installed(version):
        for ability, probe in PROBES.items():
            found += [ability] * passes(probe.works, version, [*found, ability])
    print(f"{version:<9}lacks {', '.join(each for each in PROBES if each not in found) or 'nothing'}", flush=True)
    return found


def first_with(ability, measured, versions, first):
    """`first` has the abilities that its probe may rely on."""
    lacking = [version for version, found in measured.items() if ability not in found]
    if not lacking:
        return versions[0]
    if lacking[-1] == versions[-1]:
        sys.exit(f"{versions[-1]} lacks {ability}, which the table cannot say. Mend pty_claude/_claude first.")
    low = versions.index(lacking[-1])
    high = min(at for at in map(versions.index, measured) if at > low)
    while high - low > 1:
        version = versions[middle := (low + high) // 2]
        with installed(version):
            has = passes(PROBES[ability].works, version, [*abilities_in(first, version), ability])
        low, high = (low, middle) if has else (middle, high)
    return versions[high]


def try_out(version, first):
    """The verdicts on the main job and on --max-turns, with that table."""
    abilities = abilities_in(first, version)
    with installed(version):
        verdicts = ["Works" if passes(works, version, abilities) else "FAILS" for works in (main_job, max_turns)]
    print(f"{version:<9}main job: {verdicts[0]:<8}--max-turns: {verdicts[1]}", flush=True)
    return verdicts


def table(heads, rows):
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (heads, ["---"] * len(heads), *rows))


def abilities_table(first):
    ordered = sorted(first, key=lambda ability: number_of(first[ability]), reverse=True)
    rows = [(first[ability], PROBES[ability].gives, PROBES[ability].otherwise) for ability in ordered]
    return table(("From", "You get", "Before that"), rows)


def write(first, newest, tried):
    head = TABLE.read_text().partition("\n")[0]
    entries = "".join(f'    "{ability}": "{version}",\n' for ability, version in first.items())
    TABLE.write_text(
        f'{head}\n\nOLDEST, NEWEST = "{OLDEST}", "{newest}"  # of those measured\n\nFIRST = {{\n{entries}}}\n'
    )
    page = PAGE.read_text()
    blocks = {
        "abilities": abilities_table(first),
        "tried": table(("Release", "Of", "Main job", "`--max-turns`"), tried),
    }
    for name, block in blocks.items():
        page = re.sub(
            f"(?s)(<!-- {name}: .*?-->\n).*?(\n<!-- end -->)", lambda at, new=block: at[1] + new + at[2], page
        )
    PAGE.write_text(page)


def sweep(days, pool):
    sample, first = fortnightly(days), {}
    measured = dict(zip(sample, pool.map(measure, sample), strict=True))
    for ability in PROBES:
        first[ability] = first_with(ability, measured, list(days), first)
        print(f"{ability:<26}from {first[ability]}", flush=True)
    verdicts = pool.map(lambda version: try_out(version, first), sample)
    tried = [(version, str(days[version]), *each) for version, each in zip(sample, verdicts, strict=True)]
    write(first, sample[-1], tried[::-1])
    return tried


def every(days, pool):
    return list(pool.map(lambda version: try_out(version, FIRST), days))


if __name__ == "__main__":
    with ThreadPoolExecutor(2) as workers:
        outcomes = (every if sys.argv[1:] == ["every"] else sweep)(published(), workers)
    sys.exit(any("FAILS" in each for each in outcomes))
