"""The real core on a made-up clock. A `Player` stands where the driver does, and reads and presses nothing."""

import math
import time
from types import SimpleNamespace
from unittest.mock import Mock

from pty_claude._claude.cli.arguments import parse
from pty_claude._claude.cli.call import Call
from pty_claude._claude.launch.plan import make_plan
from pty_claude._claude.releases import NEWEST
from pty_claude._claude.setup.config import Config, GivenSettings
from pty_claude._engine.core import inputs, outputs
from pty_claude._engine.core.core import Core
from pty_claude._engine.driver.lookups import Lookups
from pty_claude._engine.frontend import Frontend
from pty_claude._events import TurnEnded
from tests.unit.claude.test_plans import Answers

NOWHERE = "/nonexistent"


def launch_of(*flags, first=None, release=NEWEST, **fields):
    """What a launch would have planned for that call, in a home with no files."""
    call, env, inquiry = Call(parse(flags)).replace(**fields), {"CLAUDE_CONFIG_DIR": NOWHERE}, Answers(release)
    config = Config(call.arguments, env, NOWHERE, GivenSettings(call.arguments.last("--settings")))
    plan = make_plan(call, config, env, NOWHERE, NOWHERE, first, inquiry, frozenset())
    unresumed = {"resumed": None, "stands_for": None, "settings_were_skipped": False, "began": time.time()}
    return SimpleNamespace(
        call=call,
        config=config,
        plan=plan,
        first=first,
        capabilities=inquiry.capabilities,
        records=NOWHERE,
        **unresumed,
    )


class Player:
    """It keeps what the core has put out. A subclass says what becomes of each job, in `start_job`."""

    def __init__(self, started, launch, unix_time):
        self.now, self._unix_time = 0.0, unix_time
        self.core = Core(started, self._instant())
        self.events, self.answers, self.timeouts, self.failure = [], {}, [], None
        self.jobs, self.cancelled_jobs = [], []
        program = Mock(with_screen=lambda error: error)
        self.lookups = Lookups(launch, program, Frontend(), lambda: self.core.state.waiting)

    def _instant(self):
        return inputs.Instant(self.now, self._unix_time + self.now)

    @property
    def ended(self):
        return [event.turn for event in self.events if isinstance(event, TurnEnded)]

    def tell(self, *given):
        """One look of the driver's."""
        due = [*given, inputs.TimePassed()]
        while due:
            done = [self._take(output) for output in self.core.receive(due.pop(0), self._instant())]
            due[:0] = filter(None, done)

    def _take(self, output):
        match output:
            case outputs.Emit(event):
                self.events.append(event)
            case outputs.Answer(number):
                self.answers[number] = output
            case outputs.TimedOut(wait):
                self.timeouts.append(wait)
            case outputs.Failed(error):
                self.failure = self.failure or error
            case outputs.CancelJob(number):
                self.cancelled_jobs.append(number)
            case outputs.StartJob():
                self.jobs.append(output)
                return self.start_job(output)
        return None

    def start_job(self, job):
        """Gives its `JobDone`, or None to leave it running."""
        raise NotImplementedError

    def look_up(self, job):
        return inputs.JobDone(job.number, getattr(self.lookups, job.name.removeprefix("Lookups."))(*job.arguments))

    def wait(self, seconds, until=lambda: False, step=0.0):
        """Look whenever the core asks, or every `step` seconds at most. Gives the time that has passed."""
        began, end = self.now, self.now + seconds
        while self.now < end and not until():
            self.now = min(end, max(self.core.deadline, math.nextafter(self.now + step, math.inf)))
            self.tell()
        return self.now - began
