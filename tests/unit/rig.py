"""The link to the plugin with no process. A test speaks for the module, the settings hooks and the transcript."""

import asyncio
import functools
from types import SimpleNamespace

import pytest

from pty_claude._claude.cli import arguments
from pty_claude._claude.cli.call import Call
from pty_claude._claude.cli.prompt import Prompt
from pty_claude._claude.launch.modes import Mode
from pty_claude._claude.launch.startup import Startup
from pty_claude._claude.log.hook_log import HookLog
from pty_claude._claude.records import transcript
from pty_claude._claude.setup.config import Config, GivenSettings
from pty_claude._engine import link, observations
from pty_claude._engine.frontend import Frontend
from pty_claude._engine.in_force import InForce
from pty_claude._engine.turns import Turns
from pty_claude._errors import ClaudeError
from pty_claude._system.conditions import Conditions
from pty_claude._values import Allow
from tests.unit import made_up

DESCRIPTION = {"tools": [], "commands": [], "servers": {}, "model": "m", "settings": [], "agents": {}}
UNTIMED = {"stepped": {"times": {"sent": 0, "ended": 0}}, "complete": {"priced": []}}


def in_a_loop(test):
    @functools.wraps(test)
    def run(*given, **named):
        asyncio.run(test(*given, **named))

    return run


class Rig(Frontend):
    """A link in the middle of its first turn, wired as `Session` wires it."""

    def __init__(self, *flags, records_requests=True):
        self.asked, self.events, self.conditions = [], [], Conditions()
        self.capabilities, call = made_up.newest(), Call(arguments.parse(flags))
        capabilities, self.mode, self._log = self.capabilities, "default", HookLog()
        given = GivenSettings(call.arguments.last("--settings"))
        self.config = Config(call.arguments, {"CLAUDE_CONFIG_DIR": "/nonexistent"}, "/nonexistent", given)
        mode = Mode(likely="default", may_bypass=any("skip-permissions" in flag for flag in flags))
        self.plan = SimpleNamespace(mode=mode, startup=Startup())
        self.turns = Turns(capabilities)
        self.link = link.Link(
            InForce(lambda: call),
            "/",
            capabilities,
            self.turns,
            self.observe,
            id,
            self,
            self,
            bool,
            lambda: self.mode,
            self.conditions,
        )
        self.observe(observations.PromptSent(Prompt("go")))
        self.record(made_up.prompt(), *[made_up.request()] * records_requests)

    def hook_log(self):
        return self._log

    def log(self, *entries):
        for entry in entries:
            self._log.note(f"2026-01-01T00:00:00.000Z [DEBUG] {entry}".encode())

    async def decide(self, request):
        self.asked.append(request)
        return Allow()

    def observe(self, observation):
        for event in self.turns.observe(observation, 0):
            self.events += [*self.link.on_event(event), event]

    def record(self, *records):
        """One look at the transcript."""
        deltas = self.link.deltas
        self.events += deltas.due()
        for recorded in deltas.admit([observations.Recorded(transcript.row_of(each)) for each in records], False):
            self.capabilities.saw_row(recorded.row)
            self.observe(recorded)
        self.events += deltas.due()
        self.observe(observations.TimePassed())
        self.conditions.check()

    async def module(self, channel, **said):
        try:
            return await self.link.on_module(channel, {**UNTIMED.get(channel, {}), **said})
        finally:
            self.conditions.check()

    async def settings(self, channel, theirs=0, **said):
        """`theirs` is how many hooks of the user's start beside ours."""
        event = {"call": "PreToolUse", "permission": "PermissionRequest"}.get(channel)
        if event:
            self.log(f"Getting matching hook commands for {event}", f"Matched {1 + theirs} unique hooks")
        try:
            return await self.link.on_settings_hook(channel, said)
        finally:
            self.log(*[f"Hooks: {event}:Bash [ours] finished with status 0"] if event else [])
            self.conditions.check()

    async def load(self, load="first", cost=0):
        await self.module("loaded", load=load)
        self._alive = asyncio.create_task(self.module("alive", load=load))
        await self.module("ready", **DESCRIPTION, cost=cost)
        await asyncio.sleep(0)

    async def unload(self):
        self._alive.cancel()
        await asyncio.wait([self._alive])

    async def request(self, index, cost=0, goes_on=True):
        return await self.module("step", main=True, index=index, model="m", goesOn=goes_on, cost=cost)

    async def failure(self):
        with pytest.raises(ClaudeError) as raised:
            await self.conditions.within(60, lambda: False)
        return str(raised.value)
