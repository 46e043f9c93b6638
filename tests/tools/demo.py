"""make demo: the main job, with no account."""

import shlex
import sys

from pty_claude._testing.model import Reply, use
from tests import releases
from tests.harness import Box


def show(box, *arguments):
    print(f"$ pty-claude {shlex.join(arguments)}", flush=True)
    done = box.run(*arguments)
    print(done.stdout + done.stderr)
    if done.returncode:
        sys.exit(done.returncode)


with Box() as box:
    print(
        f"This is the real Claude Code {releases.VERSION} in a throwaway home, talking to a scripted model on loopback."
    )
    print("The model's words are canned. No account is used and nothing is paid.\n")
    box.write("notes.txt", "Buy milk.\nWater the plants.\n")
    box.script(Reply(use("Read", file_path=str(box.path("notes.txt")))), Reply("Two chores: milk, and the plants."))
    show(box, "-p", "What is in notes.txt?")
    box.script(Reply(use("Bash", command="rm notes.txt")), Reply("I was not allowed to delete it."))
    print("A call that needs permission is denied and the turn goes on, as in `claude -p`:")
    show(box, "-p", "Delete notes.txt", "--output-format", "json")
