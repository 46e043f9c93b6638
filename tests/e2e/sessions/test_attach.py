import os
import shutil

import pytest

from pty_claude._testing.model import Reply, use
from tests.e2e.lasting import Window
from tests.harness import wait_until


@pytest.fixture
def session(box):
    box.script(Reply("FIRST-ANSWER"))
    return box.json("prompt", "--json", "--auto-accept-startup-prompts", "go")["sessionId"]


def test_type_resize_and_detach(box, session):
    box.script(Reply("SECOND-ANSWER"))
    window = Window(box, "attach", session)
    window.shows("FIRST-ANSWER")
    window.shows(lambda rows: "─" * 100 in rows)
    window.process.write(b"typed by hand")
    window.shows("typed by hand")
    window.process.write(b"\r")
    window.shows("SECOND-ANSWER")
    wait_until(lambda: box.run("last", session).stdout == "SECOND-ANSWER\n")
    window.display.resize(30, 70)
    window.process.setwinsize(30, 70)
    window.shows(lambda rows: any(row.startswith("─") for row in rows) and all(len(row) <= 70 for row in rows))
    window.process.write(b"a draft")
    window.shows("a draft")
    window.process.write(b"\x1d")
    window.shows("Detached")
    assert window.process.wait() == 0
    assert box.run("prompt", "--session", session, "from outside").stdout == "OK\n"
    assert [request.prompt for request in box.model.requests] == ["go", "typed by hand", "from outside"]


@pytest.mark.thorough
def test_closing_the_session_ends_the_attachment(box, session):
    window = Window(box, "attach", session)
    window.shows("FIRST-ANSWER")
    box.run("sessions", "close", session)
    window.shows("was closed")
    assert window.process.wait() == 0


def test_without_a_terminal_it_reads_lines(box, session):
    box.script(Reply(use("Bash", command="touch made")), Reply("done"), Reply("bye"))
    done = box.run("attach", session, stdin="make it\r\n\nnot a number\n1\n2\n")
    assert "1. Yes" in done.stdout
    assert done.stdout.endswith("done\nbye\n")
    assert "input is pending" in done.stderr
    assert (box.files(), box.model.requests[-1].prompt) == (["made"], "2")


@pytest.mark.thorough
def test_progress_shows_on_a_terminal(box, session):
    box.script(Reply(use("Bash", command="echo hi")))
    watching, terminal = os.openpty()
    assert box.start("prompt", "--session", session, "go", stderr=terminal).process.communicate()[0] == b"OK\n"
    assert b"Bash" in os.read(watching, 1 << 16)


@pytest.mark.skipif(not shutil.which("tmux") and not os.environ.get("CI"), reason="needs tmux")
def test_the_tmux_backend(box):
    box.env["TMUX_TMPDIR"] = str(box.tmp)
    (box.bin / "tmux").symlink_to(shutil.which("tmux"))
    box.script(Reply("SEEN-IN-TMUX"))
    done = box.run("prompt", "--backend", "tmux", "--auto-accept-startup-prompts", "go")
    assert done.stdout == "SEEN-IN-TMUX\n"
    name = done.stderr.partition("attach -t ")[2].split()[0]
    wait_until(lambda: "SEEN-IN-TMUX" in box.execute(["tmux", "capture-pane", "-p", "-t", name]).stdout)
    box.run("sessions", "close", "--all")
    wait_until(lambda: box.execute(["tmux", "has-session", "-t", name]).returncode)
