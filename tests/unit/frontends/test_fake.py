"""The fakes keep up with what they stand for."""

import inspect

import pytest

from pty_claude._engine.session import Session
from pty_claude._engine.spawn import Spawn
from tests.unit.frontends.fake import FakeSession, FakeSpawn


def shape(member):
    if isinstance(member, property):
        return "property"
    parameters = inspect.signature(member).parameters.values()
    return inspect.iscoroutinefunction(member), [(each.name, each.kind, each.default) for each in parameters]


def public_members(cls):
    methods = {name: shape(member) for name, member in inspect.getmembers(cls) if not name.startswith("_")}
    assigned = (line.split()[0].rstrip(":") for line in inspect.getsource(cls.__init__).splitlines() if " = " in line)
    fields = (name.removeprefix("self.").rstrip(",") for name in assigned if name.startswith("self."))
    return {**methods, **{name: "field" for name in fields if not name.startswith("_")}}


@pytest.mark.parametrize(("fake", "real"), [(FakeSession, Session), (FakeSpawn, Spawn)])
def test_a_fake_has_the_public_members_and_signatures_of_the_real_one(fake, real):
    assert public_members(fake) == public_members(real)
