"""A `Spawn` and a `Session` with no process. The test plays what is behind them, through an `Engine`."""

import asyncio
import dataclasses
import os
from types import SimpleNamespace

from pty_claude._claude.launch.environment import KEY
from pty_claude._claude.launch.modes import MAY_BYPASS, Mode
from pty_claude._claude.setup.config import GivenSettings
from pty_claude._engine.session import State, commands
from pty_claude._errors import ClaudeError
from pty_claude._events import Message, TurnEnded, TurnStarted
from pty_claude._system.clock import awake
from pty_claude._values import Cost, Facts, Text, Turn
from tests.unit import made_up

SESSION_ID = "11111111-2222-4333-8444-555555555555"
FINAL_COST = Cost(total_usd=0.25)  # which Claude Code writes as it exits


class Engine:
    """Each public method is one step: when it returns, the front end has done all that follows from it."""

    def __init__(self, stepper, call, first=None):
        self.stepper, self.call, self.frontend = stepper, call, None
        self.spawn = FakeSpawn(self)
        self.env, self.lost_writes, self.full_disks, self.faults = {KEY: "key"}, None, [], []
        self.unasked_exit = None
        self.commands = []  # all that were requested
        self.answers = {}  # by the type of command: a value, or an error to raise. The default is None
        self.closed = None  # the `stop` and `hurried` of the close
        self._held_kinds, self._held, self._waiters = set(), [], []
        self.state = State(facts=Facts(session_id=SESSION_ID), ready=True)
        self._change(waiting=(first,) if first else ())

    def set(self, **changes):
        """Change the state. `working` and `at_rest` follow from the rest."""
        self._step(lambda: self._change(**changes))

    def learn(self, **facts):
        self.set(facts=dataclasses.replace(self.state.facts, **facts))

    def emit(self, event, **changes):
        """The changes are those of the state at that event."""
        self._step(lambda: self._emit(event, **changes))

    def pass_time(self, seconds):
        self.stepper.move_clock(seconds)
        self.set()

    def take_prompt(self):
        """Have the front end choose the prompt that is to be typed."""
        waiting = list(self.state.waiting)
        prompt = self.stepper.call(self.frontend.next_prompt, waiting)
        self.set(waiting=tuple(waiting), prompt_is_unrecorded=True)
        return prompt

    def begin_turn(self, **fields):
        """For the next prompt, if one waits."""
        if self.state.waiting:
            prompt = self.take_prompt()
            fields |= {"prompt": prompt.text, "ticket": prompt.ticket}
        turn = Turn(awake(), requested=True, **fields)
        self.emit(TurnStarted(turn), turn=turn, prompt_is_unrecorded=False)
        return turn

    def say(self, text, **fields):
        self.emit(Message(True, (Text(text),), made_up.reply(text), **fields))

    def end_turn(self, text="", **fields):
        self._step(lambda: self._end_turn(text=text, **fields))

    def ask(self, question, *arguments):
        """Call one of the front end's coroutines, such as `decide`. Gives its task."""
        return self.stepper.call(lambda: asyncio.ensure_future(question(*arguments)))

    def sent(self, kind):
        return [command for command in self.commands if isinstance(command, kind)]

    def hold(self, *kinds):
        """Leave commands of these types unanswered until `release`. Others are answered at once."""
        self._held_kinds.update(kinds)

    def release(self, kind):
        def answer_all():
            self._held_kinds.remove(kind)
            for command, answer in self._held:
                if isinstance(command, kind) and not answer.done():
                    self._answer(command, answer)

        self._step(answer_all)

    def _step(self, change):
        self.stepper.call(lambda: (change(), self._look()))

    def _change(self, **changes):
        state = self.state._replace(**changes)
        working = bool(state.turn or state.waiting or state.prompt_is_unrecorded)
        is_due = state.background or state.awaits_wakeup
        self.state = state._replace(working=working, at_rest=not (working or is_due))

    def _emit(self, event, **changes):
        self._change(**changes)
        self.frontend.on_event(event)

    def _end_turn(self, **fields):
        turn = dataclasses.replace(self.state.turn, ended=awake(), **fields)
        self._emit(TurnEnded(turn), turn=None, last_turn=turn)

    def _look(self):
        for holds, waiter in self._waiters:
            if not waiter.done() and holds():
                waiter.set_result(None)
            elif not waiter.done() and self.state.failure:
                waiter.set_exception(self.state.failure)
        self._waiters = [each for each in self._waiters if not each[1].done()]

    def _answer(self, command, answer):
        usual = {commands.Describe: self.state, commands.DescribeServers: (self.state.facts, {})}
        value = self.answers.get(type(command), usual.get(type(command)))
        try:
            if isinstance(value, Exception):
                raise value
            if isinstance(command, commands.Resume):
                self.call = command.change(self.call)
        except Exception as error:
            answer.set_exception(error)
        else:
            answer.set_result(value)


class FakeSession:
    def __init__(self, engine):
        self._engine, self._loop = engine, asyncio.get_running_loop()

    @property
    def state(self):
        return self._engine.state

    async def start(self):
        pass

    async def until(self, holds):
        if not holds():
            self._engine._waiters.append((holds, waiter := self._loop.create_future()))
            self.recheck()
            await waiter

    def recheck(self):
        self._loop.call_soon(self._engine._look)

    def submit(self, prompt):
        self._engine._change(waiting=(*self.state.waiting, prompt))
        self.recheck()

    def withdraw(self, fits):
        prompts = list(filter(fits, self.state.waiting))
        self._engine._change(waiting=tuple(each for each in self.state.waiting if each not in prompts))
        self.recheck()
        return prompts

    async def request(self, command):
        engine, answer = self._engine, self._loop.create_future()
        engine.commands.append(command)
        if type(command) in engine._held_kinds:
            engine._held.append((command, answer))
        else:
            engine._answer(command, answer)
        return await answer

    def attach(self, show, with_keyboard):
        raise NotImplementedError("the fake has no screen")

    def report(self, with_conversation):
        failure = self.state.failure and str(self.state.failure)
        screens = [{"ms": 0, "rows": ["the conversation" if with_conversation else "xxx xxxxxxxxxxxx"]}]
        return {"version": 1, "failure": failure, "timeline": [], "screens": screens}

    async def close(self, stop=None, hurried=False):
        engine = self._engine
        engine.closed = SimpleNamespace(stop=stop, hurried=hurried)
        engine._change(cost=FINAL_COST)
        if self.state.turn:
            engine._end_turn(stop=stop)
        engine._change(failure=self.state.failure or ClaudeError("the session was closed"))
        engine._look()


class FakeSpawn:
    def __init__(self, engine):
        self._engine = engine
        self.binary = "claude"
        self.folder = "run"  # relative, since the path of a socket must be short
        os.makedirs(self.folder, exist_ok=True)

    def session(self, frontend):
        self._engine.frontend = frontend
        return FakeSession(self._engine)

    @property
    def call(self):
        return self._engine.call

    @property
    def config(self):
        given = GivenSettings(self.call.arguments.last("--settings"))
        return SimpleNamespace(env=self._engine.env, given=given, output_styles=[])

    @property
    def mode(self):
        return Mode(likely="default", may_bypass=self.call.arguments.has(MAY_BYPASS))

    @property
    def settings_were_skipped(self):
        return False

    @property
    def persists(self):
        return not self.call.arguments.has("--no-session-persistence")

    @property
    def unasked_exit(self):
        return self._engine.unasked_exit

    @property
    def lost_writes(self):
        return self._engine.lost_writes

    def read_config(self):
        return self.config

    def login(self):
        return {}

    def faults_in(self, settings):
        return self._engine.faults

    def full_disks(self):
        return self._engine.full_disks

    def note_cold_start(self, why):
        pass
