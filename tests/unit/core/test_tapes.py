"""Real runs, replayed through the real core: as they were, with each channel lagging by chance, and with one silent."""

import functools
import json
import math
import random
from collections import Counter, defaultdict, deque

import pytest

from pty_claude._claude.records.status import Status
from pty_claude._engine.core import inputs
from pty_claude._values import Stop
from tests import tapes
from tests.releases import ROOT
from tests.unit.core.player import Player, launch_of

TAPES = {f"{path.parts[-3]}/{path.stem}": path for path in sorted(ROOT.glob("fixtures/*/tapes/*.jsonl"))}
each_tape = pytest.mark.parametrize("name", TAPES)
LONGEST_LAG_S = 0.15  # Claude Code writes its transcript every 100 ms
REPEATED = ("Keys.press_cancel", "Keys.tidy_box")  # how often depends on the moment
ASKED_WHEN_LATE = {"Lookups.lack_of_room": None, "Lookups.may_have_hooks_at": True}  # so a tape may lack them
CHANNELS = {inputs.Recorded: "transcript", inputs.Transcript: "transcript", inputs.Logged: "log", Status: "status"}


@functools.cache
def lines_of(name):
    head, *lines = map(json.loads, TAPES[name].read_text().splitlines())
    assert head["version"] == tapes.FORMAT
    return head, lines


@functools.cache
def script_of(name):
    """The tape's lines with their inputs decoded. The core changes a prompt, so each replay decodes its own."""
    lines = lines_of(name)[1]
    return [
        {**line, "in": tapes.decoded(line["in"])} if "in" in line and ":Prompt'" not in str(line) else line
        for line in lines
    ]


@functools.cache
def empty_home():
    return launch_of()


class StuckError(Exception):
    """The tape's next input followed an output that the core does not give."""


class TapePlayer(Player):
    """An input waits for the answers, keys and results before it on the tape, since they may have caused it."""

    def __init__(self, name, lag=lambda channel, given: 0):
        head, (first, *self._lines) = lines_of(name)[0], script_of(name)
        super().__init__(tapes.decoded(first["in"]), empty_home(), head["unixTime"])
        self._lag, self._late = lag, defaultdict(deque)
        self._taped_jobs = dict(line["job"] for line in self._lines if "job" in line)
        self._results, self._running = defaultdict(deque), defaultdict(deque)
        for line in self._lines:
            if isinstance(done := line.get("in"), inputs.JobDone):
                self._results[self._taped_jobs[done.number]].append(done.value)
        self.taped_events = [line["event"] for line in self._lines if "event" in line]
        self.taped_answers = dict(line["answer"] for line in self._lines if "answer" in line)

    def start_job(self, job):
        if job.name in REPEATED:
            return inputs.JobDone(job.number)
        if not job.name.startswith("Lookups"):
            return self._running[job.name].append(job.number)
        if job.name in ASKED_WHEN_LATE:
            return inputs.JobDone(job.number, ASKED_WHEN_LATE[job.name])
        results = self._results[job.name]
        return (
            inputs.JobDone(job.number, results.popleft())
            if results and "next_prompt" not in job.name
            else self.look_up(job)
        )

    def play(self):
        last_at, ends, jobs = 0, 0, Counter()
        for line in self._lines:
            match line:
                case {"answer": [number, _]}:
                    self._await(lambda number=number: number in self.answers)
                case {"job": [_, name]} if not name.startswith("Lookups") and not (name in REPEATED and jobs[name]):
                    jobs[name] += 1
                    self._await(lambda name=name: sum(job.name == name for job in self.jobs) >= jobs[name])
                case {"event": ["ended", *_]}:
                    ends += 1
                    self._await(lambda ends=ends: len(self.ended) >= ends)
                case {"at": at, "in": given}:
                    self._pass(at - last_at)
                    last_at = at
                    self._give(tapes.decoded(given))
        return self

    def _give(self, given):
        if isinstance(given, inputs.Closed | inputs.Started):  # the process is gone, so all is written
            self._deliver(before=math.inf)
        if channel := CHANNELS.get(type(given)):
            queue = self._late[channel, getattr(given, "subagent", None)]
            queue.append((max(self.now + self._lag(channel, given), queue[-1][0] if queue else 0), given))
        elif not isinstance(given, inputs.JobDone):
            self._deliver(before=self.now + 1e-9, then=given)
        elif self._running[name := self._taped_jobs[given.number]]:
            self._deliver(before=self.now + 1e-9, then=given._replace(number=self._running[name].popleft()))

    def _deliver(self, before, then=None):
        due = []
        for queue in self._late.values():
            while queue and queue[0][0] < before:
                due.append(queue.popleft()[1])
        self.tell(*due, *[then] if then is not None else [])

    def _pass(self, seconds, until=lambda: False):
        began, end = self.now, self.now + seconds
        while self.now < end and not until():
            self._deliver(before=self.now + 1e-9)
            if until():
                return
            next_due = min((queue[0][0] for queue in self._late.values() if queue), default=math.inf)
            self.now = min(end, next_due, max(self.core.deadline, self.now + 0.02 + (self.now - began) / 5))

    def _await(self, holds):
        self._pass(60, until=lambda: holds() or self.failure)
        if not holds():
            raise StuckError


def by_thread(events):
    """Only the order within the main thread and within each subagent is certain. So is what each delta follows."""
    threads = defaultdict(list)
    for event in events:
        if event[0] == "message":
            threads[event[1]].append(event)
        elif event[0] != "notice":
            threads["deltas" if event[0] == "delta" else None].append(event)
    return {**threads, "notices": Counter(map(str, (event for event in events if event[0] == "notice")))}


def outcome(player):
    answers = {
        number: player.answers[number].value for number, taped in player.taped_answers.items() if taped is not None
    }
    return [tapes.essence(event) for event in player.events], answers, player.failure


@each_tape
def test_a_replay_gives_what_the_run_gave(name):
    player = TapePlayer(name).play()
    answers = {number: taped for number, taped in player.taped_answers.items() if taped is not None}
    assert outcome(player) == (player.taped_events, answers, None)


@each_tape
def test_a_lag_of_any_channel_changes_no_event_and_no_answer(name):
    for seed in range(6):
        chance = random.Random(seed)
        lags = {channel: chance.choice((0, LONGEST_LAG_S)) for channel in sorted(set(CHANNELS.values()))}
        player = TapePlayer(
            name, lambda channel, _, lags=lags, chance=chance: chance.uniform(0, lags[channel] or 0.03)
        ).play()
        events, answers, failure = outcome(player)
        assert (by_thread(events), failure) == (by_thread(player.taped_events), None), seed
        assert answers == {number: player.taped_answers[number] for number in answers}, seed


@each_tape
@pytest.mark.parametrize("channel", ["transcript", "log"])
def test_a_channel_that_falls_silent_gives_no_wrong_answer_and_lets_no_other_call_run(name, channel):
    count = sum(CHANNELS.get(type(line.get("in"))) == channel for line in script_of(name))
    for heard in random.Random(name).sample(range(count), 2):
        left = iter(range(heard))
        player = TapePlayer(
            name, lambda each, _, left=left: math.inf if each == channel and next(left, None) is None else 0
        )
        try:
            player.play()
        except StuckError:
            stop = player.failure and Stop("failed", str(player.failure))  # as each front end closes
            player.tell(inputs.Closing(), inputs.Closed(stop, None))
        results = [each for each in map(tapes.essence, player.events) if each[0] == "ended"]
        right = [each for each in player.taped_events if each[0] == "ended"]
        for result, taped in zip(results, right, strict=False):
            assert result[1:3] == taped[1:3] or result[1] is not None, heard
        denied = (number for number, taped in player.taped_answers.items() if taped and taped.keys() & {"deny", "stop"})
        assert all(player.answers[number].value != {} for number in denied if number in player.answers), heard


def test_no_tape_has_claude_codes_prose():
    def texts(value):
        inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        return [value] if isinstance(value, str) else [text for each in inner for text in texts(each)]

    long = {text for name in TAPES for text in texts(lines_of(name)[1]) if len(text.split()) > 40}
    assert (len(TAPES) > 20, long) == (True, set())
