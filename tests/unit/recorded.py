"""The recordings under fixtures/, and a way to cut them up."""

import pytest

from tests.releases import ROOT

each_release = pytest.mark.parametrize("version", sorted(path.name for path in ROOT.glob("fixtures/[0-9]*")))


def recording(version, scenario, name):
    return (ROOT / "fixtures" / version / scenario / name).read_bytes()


def cut(data, chance):
    """The data in pieces of random sizes, often of a single byte."""
    at = 0
    while at < len(data):
        size = chance.choice((1, 1, 2, 3, chance.randint(1, 400)))
        yield data[at : at + size]
        at += size
