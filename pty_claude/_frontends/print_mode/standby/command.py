"""`pty-claude standby list` and `standby stop`."""

import argparse
import json
import os
import time

from pty_claude._errors import PtyClaudeError
from pty_claude._frontends.print_mode.standby import standbys
from pty_claude._system.clock import seconds_of
from pty_claude._system.terminal import printable

_ABOUT = "List or stop the Claude Codes that wait for a call under PTY_CLAUDE_STANDBY=1."
_DEAF = "does not answer. It may be in another container"


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser("pty-claude standby", description=_ABOUT, allow_abbrev=False)
    parser.add_argument("action", choices=["list", "stop"])
    parser.add_argument("--json", action="store_true", help="print JSON")
    options = parser.parse_args(argv[1:])
    found = {place: place.status() for place in standbys.waiting()}
    if options.action == "stop":
        for place in found:
            place.wake()
            place.stop(standbys.ANSWER_S, to_the_end=True)
        for place, each in found.items():
            if place.alive and place.status()["since"] == each["since"]:
                raise PtyClaudeError(f"the standby with pid {each['pid']} {_DEAF}")
    if options.json:
        print(json.dumps(list(found.values())))
    elif options.action == "stop":
        print(f"stopped {len(found)}")
    else:
        for each in found.values():
            age = max(0, time.time() - seconds_of(each["since"])) if each["since"] else 0
            folder = printable.line(os.fsencode(each["cwd"] or "").decode(errors="replace"))
            print(f"{each['pid'] or '-':<8} {each['state']:<8} {age:>4.0f} s  {folder}", *each["flags"] or ())
    return 0
