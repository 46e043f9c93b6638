"""A standby's host process: `host_main FOLDER`, with its recipe on stdin. It spawns before it imports."""

import json
import os
import sys

from pty_claude._claude.cli import installed
from pty_claude._claude.cli.call import Call
from pty_claude._claude.setup.config import Config, GivenSettings
from pty_claude._engine.spawn import Spawn
from pty_claude._errors import PtyClaudeError
from pty_claude._frontends.print_mode.standby import eligibility, snapshot
from pty_claude._frontends.print_mode.standby.standbys import Place
from pty_claude._wire import control

_LOCK = 3


def main(folder: str) -> int:
    os.set_inheritable(_LOCK, False)
    place, recipe = Place(folder), json.load(sys.stdin.buffer)
    try:
        call = Call(installed.parse(recipe["flags"]))
        call = call if recipe["initialize"] is None else control.initialized(call, recipe["initialize"])
        call = call.replace(stands_by=True)
        config = Config(call.arguments, os.environ, os.getcwd(), GivenSettings(call.arguments.last("--settings")))
        # Before the start, so that no change can fall between Claude Code's reading and ours.
        before = snapshot.take(call, config, recipe["program"])
        if why := eligibility.why_setup_is_ineligible(call, config):
            raise PtyClaudeError(why)
        spawn = Spawn(call, recipe["program"])
    except (PtyClaudeError, OSError) as error:
        place.publish({**place.live(), "ended": str(error)})
        return 1
    from pty_claude._frontends.print_mode.standby.host import StandbyHost

    return StandbyHost(place, _LOCK, spawn, before).to_the_end()


if __name__ == "__main__":
    os._exit(main(*sys.argv[1:]))
