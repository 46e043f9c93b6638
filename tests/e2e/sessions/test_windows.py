"""What `attach` shows in a window of any size, and what it leaves there."""

import shlex
import shutil

import pytest

from pty_claude._testing.model import Reply, use
from tests.e2e.lasting import Window, begin, prompts, question, say, status, touch
from tests.harness import wait_until

pytestmark = pytest.mark.since("2.1.358")

PAGE_UP = b"\x1b[5~"
LONG = "touch " + " ".join(f"file-number-{number}" for number in range(8))


def asked(reply):
    return reply["pendingInput"], reply["question"], reply["options"], reply["toolCall"]["input"]


@pytest.mark.thorough
@pytest.mark.parametrize("fullscreen", ["1", "0"], ids=["fullscreen", "classic"])
@pytest.mark.parametrize("call", [use("Bash", command=LONG), use("AskUserQuestion", questions=[question("Why " * 30)])])
def test_a_dialog_is_reported_alike_in_every_window(box, call, fullscreen):
    box.env["CLAUDE_CODE_NO_FLICKER"] = fullscreen
    box.script(Reply(call))
    with_no_window = asked(begin(box, "s"))
    for rows, columns in ((8, 30), (1, 1), (24, 80), (70, 250)):
        box.json("interrupt", "s", "--json")
        window = Window(box, "attach", "s", rows=rows, columns=columns)
        wait_until(lambda window=window: window.shows("") and window.written)
        box.script(Reply(call))
        assert asked(say(box, "s", "again")) == asked(status(box, "s")) == with_no_window
        window.process.write(b"\x1d")
        window.finish()


@pytest.mark.thorough
def test_attaching_leaves_a_pending_request_as_it_is(box):
    box.script(touch("made"))
    request = begin(box, "s")["requestId"]
    Window(box, "attach", "s", rows=8, columns=30).shows("1. Yes")
    assert say(box, "s", "--select", "1", "--request", request)["text"] == "OK"


def test_a_small_window_is_usable(box):
    begin(box, "s")
    window = Window(box, "attach", "s", rows=8, columns=30)
    box.script(Reply(use("Bash", command=LONG)), Reply("ALL-DONE"))
    text = "a prompt that is much wider than the window is"
    window.shows("manual mode on")
    window.process.write(text.encode())
    window.shows("window is")
    window.process.write(b"\r")
    window.shows("❯ 1. Yes")
    wait_until(lambda: status(box, "s")["pendingInput"] == "permission")
    window.process.write(PAGE_UP * 2)
    window.shows("touch file-number-0")
    window.process.write(b"1")
    window.shows("ALL-DONE")
    assert (len(box.files()), prompts(box)[1]) == (8, text)


@pytest.mark.thorough
@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux, for a terminal with both screens")
@pytest.mark.parametrize("fullscreen", ["1", "0"], ids=["fullscreen", "classic"])
def test_the_shell_goes_on_below_what_is_on_the_screen(box, fullscreen):
    box.env["CLAUDE_CODE_NO_FLICKER"] = fullscreen
    box.script(Reply("THE-ANSWER"))
    begin(box, "s")

    def tmux(*arguments):
        return box.execute([shutil.which("tmux"), "-u", "-S", box.tmp / "tmux", *arguments]).stdout

    def screen_with(text):
        return wait_until(lambda: text in (shown := tmux("capture-pane", "-p")) and shown, text)

    shell = f"seq 5; {shlex.join(box.command)} attach s; echo SHELL-GOES-ON; cat"
    tmux("new-session", "-d", "-x", "100", "-y", "30", "/bin/sh", "-c", shell)
    screen_with("manual mode on")
    tmux("send-keys", "draft")
    screen_with("draft")
    tmux("send-keys", "C-]")
    *earlier, detached, last = [row for row in screen_with("SHELL-GOES-ON").split("\n") if row]
    assert (detached.split(";")[0], last) == ("Detached", "SHELL-GOES-ON")
    assert earlier == list("12345") if fullscreen == "1" else "● THE-ANSWER" in earlier
