"""`python taping.py TAPE ARGUMENT...`: pty-claude, with its core's inputs and outputs written to a tape."""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from pty_claude._cli import main
from pty_claude._engine.core import inputs
from pty_claude._engine.core.core import Core
from tests import tapes


def record_to(path):
    lines, begin, receive = [], Core.__init__, Core.receive

    def note(given, now):
        at = round(now.awake - lines[0]["began"].awake, 3)
        # A hook's notice gets its output from a later line of the log, so those are encoded last.
        lines.append({"at": at, "in": given if isinstance(given, inputs.Logged) else tapes.encoded(given)})

    def taped_begin(core, started, now):
        lines.append({"began": now})
        note(started, now)
        begin(core, started, now)

    def taped_receive(core, given, now):
        if isinstance(given, inputs.Broke):  # the last input of every run
            head = {"version": tapes.FORMAT, "unixTime": lines[0]["began"].unix}
            path.write_text("".join(json.dumps(tapes.encoded(line)) + "\n" for line in (head, *lines[1:])))
        elif given != inputs.Logged([]) and not isinstance(given, inputs.TimePassed):
            note(given, now)
        put_out = receive(core, given, now)
        lines.extend(filter(None, map(tapes.line_for, put_out)))
        return put_out

    Core.__init__, Core.receive = taped_begin, taped_receive


if __name__ == "__main__":
    record_to(Path(sys.argv.pop(1)))
    main()
