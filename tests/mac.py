"""Put the sandboxes of a test under a Mac's limits. `mac_limits/` has them."""

import sys
from pathlib import Path

import pytest

from tests.harness import Box

LIMITS = Path(__file__).with_name("mac_limits")
# As long as a Mac's, behind a link as its /var is, and with the same closing slash.
TEMPORARY_LENGTH = len("/var/folders/zz/zyxvpxvq6csfxvn_n0000000000000/T")


class Mac:
    def __init__(self, log):
        self.log = log
        log.touch()

    def limit(self, box):
        link = Path(str(box.root / "T").ljust(TEMPORARY_LENGTH, "T"))
        link.symlink_to(box.tmp)
        box.env.update(PYTHONPATH=str(LIMITS), MAC_LIMITS_LOG=str(self.log), TMPDIR=f"{link}/")

    @property
    def met(self):
        return set(self.log.read_text().splitlines())


@pytest.fixture
def mac(monkeypatch, tmp_path):
    """Covers each `Box` that is made after it, and fails a test in which no Claude Code was driven under the limits."""
    if sys.platform != "linux":
        pytest.skip("the limits are simulated on Linux, and real on a Mac")
    made, make_box = Mac(tmp_path / "limits.log"), Box.__init__

    def make_limited_box(box, *arguments):
        make_box(box, *arguments)
        made.limit(box)

    monkeypatch.setattr(Box, "__init__", make_limited_box)
    yield made
    assert made.met >= {"darwin", "terminal", "no file events"}
    assert [what for what in made.met if what.startswith("broken")] == []
