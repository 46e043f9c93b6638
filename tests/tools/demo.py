"""make demo: a scripted call is listed, watched and answered from a second terminal, with no account.

This runs where only pty-claude's own dependencies are installed, so it must not import pytest.
"""

import shlex
import subprocess
import sys
import textwrap
import threading

from pty_claude._testing.model import Reply, use
from tests import releases
from tests.e2e.lasting import Window
from tests.e2e.runs.calls import reaches
from tests.harness import Box

NAME = "chores"


def say(text):
    print(f"\n{textwrap.fill(text, 100)}\n", flush=True)


def typed(terminal, *arguments):
    print(f"[terminal {terminal}] $ pty-claude {shlex.join(arguments)}", flush=True)
    return arguments


def quote(text):
    print(textwrap.indent(text.rstrip(), "    "), flush=True)


def command(box, *arguments):
    """Run it in a real terminal, where it prints what a person gets."""
    window = Window(box, *typed(2, *arguments))
    code = window.finish()
    quote(window.display.text)
    if code:
        sys.exit(code)


def look_on(box):
    window = Window(box, *typed(2, "attach", NAME))
    window.shows("Do you want to proceed?")
    quote("\n".join(row.rstrip() for row in window.display.text.splitlines() if row.strip()))
    window.process.write(b"q")
    window.finish()


def main(box):
    say(
        f"This is the real Claude Code {releases.VERSION} in a throwaway home, talking to a scripted model on "
        "loopback. The model's words are canned. No account is used and nothing is paid."
    )
    notes, has_been_listed = box.write("notes.txt", "Buy milk.\nWater the plants.\n"), threading.Event()
    box.script(
        Reply("I will read the notes first.", use("Read", file_path=str(notes)), gate=has_been_listed),
        Reply(use("Bash", command="rm notes.txt", description="Delete the notes")),
        Reply("The chores were milk and the plants. I have deleted notes.txt."),
    )
    say("1. A script makes a call, as it would to `claude -p`.")
    arguments = typed(1, "-p", "Sum up notes.txt, then delete it", "--name", NAME, "--on-input", "wait")
    call = box.start(*arguments, stdin=subprocess.DEVNULL)
    box.model.wait_for_requests()

    say("2. From any other terminal, you see it at work.")
    command(box, "sessions")
    has_been_listed.set()
    request = reaches(box, NAME, "permission")["requestId"]

    say("3. It wants to delete a file. `claude -p` would deny that. This call waits, and you can open its screen.")
    look_on(box)

    say("4. You allow it.")
    command(box, "send", "--session", NAME, "--select", "1", "--request", request)

    say("5. The script gets its answer, and learns that you stepped in.")
    code, out, err = call.finish()
    print(f"[terminal 1] exit code {code}")
    quote(out + err)

    say("6. Afterwards you can read what it did, and what it cost.")
    command(box, "watch", NAME, "--pretty")
    command(box, "sessions", "--runs", "--since", "1h")
    return code or notes.exists()


if __name__ == "__main__":
    with Box() as sandbox:
        sys.exit(main(sandbox))
