"""The recordings under fixtures/, and a way to cut them up."""

import json

import pytest

from pty_claude._claude.capabilities import Capabilities
from pty_claude._claude.records import transcript
from pty_claude._claude.records.status import status_of
from tests.releases import ROOT

each_release = pytest.mark.parametrize("version", sorted(path.name for path in ROOT.glob("fixtures/[0-9]*")))


def recording(version, scenario, name):
    return (ROOT / "fixtures" / version / scenario / name).read_bytes()


def rows_of(version, scenario, name="transcript.jsonl"):
    return list(map(transcript.parse, recording(version, scenario, name).splitlines()))


def capabilities_of(version):
    """Learnt as a plain call learns them: from the status file, and from the transcript."""
    capabilities = Capabilities()
    capabilities.saw_status(status_of(json.loads(recording(version, "ready", "status.json"))))
    for row in rows_of(version, "tool_loop"):
        capabilities.saw_row(row)
    return capabilities


def cut(data, chance):
    """The data in pieces of random sizes, often of a single byte."""
    at = 0
    while at < len(data):
        size = chance.choice((1, 1, 2, 3, chance.randint(1, 400)))
        yield data[at : at + size]
        at += size
