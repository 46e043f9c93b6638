import signal
from fnmatch import fnmatchcase

import pytest

from tests import releases
from tests.harness import Box
from tests.mac import mac  # noqa: F401


def pytest_configure(config):
    config.addinivalue_line("markers", "since(version): older releases, or their -p, behave otherwise")
    config.addinivalue_line("markers", "needs(ability): needs a release that the table says has that ability")
    config.addinivalue_line("markers", "thorough: `make test-all` runs it, and `make test` does not")
    config.addinivalue_line(
        "markers", "sample(*ids): all cases but those, or but the first, are thorough. * is a wildcard"
    )
    # Under nohup or `&` these are ignored. The programs that we test would inherit that, but not a handler.
    for number in (signal.SIGHUP, signal.SIGINT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem(collector, name):
    """Applies `sample` here, where a test still has all its cases, whichever the command line names."""
    cases = yield
    if isinstance(cases, list) and cases and (mark := cases[0].get_closest_marker("sample")):
        kept = [] if mark.args else cases[:1]
        for pattern in mark.args:
            if not (found := [case for case in cases if fnmatchcase(case.callspec.id, pattern)]):
                raise collector.CollectError(f"{name} has no case {pattern!r} for its sample")
            kept += found
        for case in cases:
            if case not in kept:
                case.add_marker("thorough")
    return cases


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
