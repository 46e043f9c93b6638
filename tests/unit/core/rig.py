"""A player for which a test speaks: as the screen, the status file, the transcript, the log and our hooks."""

import itertools

from pty_claude._claude.cli.prompt import Prompt
from pty_claude._claude.hooks import hook_calls
from pty_claude._claude.log.entries import LogReader
from pty_claude._claude.log.log_notices import LogNotices
from pty_claude._claude.records import transcript
from pty_claude._claude.records.status import status_of
from pty_claude._engine.core import inputs
from pty_claude._engine.driver.program import started
from pty_claude._values import Allow
from tests.unit import made_up
from tests.unit.core.player import Player, launch_of

LIVE = ("--input-format=stream-json", "--output-format=stream-json")
BOX = inputs.Screen(box_shown=True, mode="default")
UNIX_TIME = 4102444800  # when made-up rows are written
DESCRIPTION = {"tools": [], "commands": [], "servers": {}, "model": "m", "settings": [], "agents": {}}
UNTIMED = {"stepped": {"times": {"sent": 0, "ended": 0}}, "complete": {"priced": []}}
RUNS = object()  # as a job's result: it does not end by itself


class Asked:
    """A hook call or a command, which may still be waiting."""

    def __init__(self, rig, number):
        self._rig, self.number = rig, number

    @property
    def is_done(self):
        return self.number in self._rig.answers

    @property
    def answer(self):
        _, value, error = self._rig.answers[self.number]
        if error:
            raise error
        return value


class Rig(Player):
    """Claude Code has just been spawned. `results` has what each job gives, by its method's name."""

    def __init__(self, *flags, **options):
        self.launch = launch_of(*flags, **options)
        super().__init__(started(self.launch), self.launch, UNIX_TIME)
        self.results = {"enter_prompt": True, "decide": Allow(), "lack_of_room": None, "replan": False}
        self._numbers, self._reader = itertools.count(), LogReader([], LogNotices("ours"))

    def start_job(self, job):
        worker, _, name = job.name.partition(".")
        if worker == "Lookups" and name not in self.results:
            return self.look_up(job)
        result = self.results.get(name)
        return None if result is RUNS else inputs.JobDone(job.number, result)

    def started_jobs(self, name):
        return [job for job in self.jobs if job.name.endswith(f".{name}")]

    def finish(self, name, result=None):
        self.tell(inputs.JobDone(self.started_jobs(name)[-1].number, result))

    # The usual steps

    def show_box(self):
        self.tell(BOX, inputs.Transcript("/session.jsonl"))
        self.status("idle")
        return self

    def ready(self, module=True, cost=0):
        self.show_box().settings("hello")
        if module:
            self.load(cost=cost)
        self.wait(10, until=lambda: self.core.state.ready)
        assert self.core.state.ready, self.failure
        return self

    def in_a_turn(self, module=True, cost=0, records_requests=True):
        self.ready(module, cost).submit("go")
        self.status("busy")
        self.record(made_up.prompt(), *([made_up.request()] if records_requests else []))
        return self

    def load(self, load="first", cost=0):
        self.module("loaded", load=load)
        self._alive = self.module("alive", load=load)
        self.module("ready", **DESCRIPTION, cost=cost)

    def unload(self):
        self.tell(inputs.Abandoned(self._alive.number))

    def request(self, index, cost=0, goes_on=True):
        return self.module("step", main=True, index=index, model="m", goesOn=goes_on, cost=cost)

    # The channels

    def submit(self, text, may_join=False):
        prompt = Prompt(text)
        prompt.may_join = may_join
        self.tell(inputs.Submitted(prompt))

    def command(self, command):
        self.tell(inputs.Requested(number := next(self._numbers), command))
        return Asked(self, number)

    def status(self, word):
        self.tell(status_of({"status": word, "sessionId": "session"}))

    def show(self, **changes):
        self.tell(self.core.context.screen._replace(**changes))

    def record(self, *records, subagent=None):
        rows = map(transcript.row_of, records)
        self.tell(*(inputs.Recorded(row, subagent, row.time or "") for row in rows))

    def log(self, *texts, at="2100-01-01T00:00:00.000Z"):
        lines = (f"{at} [DEBUG] {text}".encode() for text in texts)
        self.tell(inputs.Logged([entry for line in lines for entry in self._reader.entries_in(line)]))

    def hook(self, call, by_module=False, mark=None):
        self.tell(inputs.HookCalled(number := next(self._numbers), call, by_module, mark))
        return Asked(self, number)

    def module(self, channel, **said):
        said = {**UNTIMED.get(channel, {}), **said}
        return [self.hook(call, True, hook_calls.mark_of(said)) for call in hook_calls.from_module(channel, said)][-1]

    def settings(self, channel, theirs=0, **said):
        """`theirs` is how many hooks of the user's start beside ours."""
        if event := {"call": "PreToolUse", "permission": "PermissionRequest"}.get(channel):
            self.log(f"Getting matching hook commands for {event}", f"Matched {1 + theirs} unique hooks")
        asked = self.hook(hook_calls.from_settings_hook(channel, said))
        if event and asked.is_done:
            self.log(f"Hooks: {event}:Bash [ours] finished with status 0")
        return asked


def call(name="call", tool="Bash"):
    return {"tool_name": tool, "tool_input": {"command": "touch made"}, "tool_use_id": name}


def check(rig, name="call", tool="Bash", main=True, mark=None, **verdict):
    said = {"main": main, "verdict": {"decision": "allow", **verdict}, **({"mark": mark} if mark else {})}
    return rig.module("check", **call(name, tool), **said)
