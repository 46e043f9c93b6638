import signal

import pytest

from tests import releases
from tests.harness import Box
from tests.mac import mac  # noqa: F401


def pytest_configure(config):
    config.addinivalue_line("markers", "since(version): older releases, or their -p, behave otherwise")
    config.addinivalue_line("markers", "needs(ability): needs a release that the table says has that ability")
    # Under nohup or `&` these are ignored. The programs that we test would inherit that, but not a handler.
    for number in (signal.SIGHUP, signal.SIGINT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        if not releases.can(mark.args[0]):
            pytest.skip(f"Claude Code {releases.VERSION} lacks {mark.args[0]}")
    for mark in item.iter_markers("since"):
        if not releases.at_least(mark.args[0]):
            pytest.skip(f"Claude Code {releases.VERSION} cannot do this")


@pytest.fixture
def box(request):
    if "mac" in request.fixturenames:
        request.getfixturevalue("mac")  # its limits come first, in whichever order a test names the two
    with Box() as made:
        yield made
