"""make picture: draw the README's picture of the live list, from real runs against the scripted model."""

import io
import sys
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from pty_claude._testing.account import Account, usage_limit
from pty_claude._testing.model import USAGE, Reply, use
from tests import releases
from tests.e2e.lasting import Window, begin
from tests.e2e.runs.calls import call, reaches
from tests.harness import Box

PICTURE = releases.ROOT / "docs/live-list.svg"
COMMAND = ("sessions", "--watch")
COLUMNS = 96
ERASE_LINE, END_OF_LINE = "\x1b[2K", "\r\n"
# rich's own template loads a font from the web.
TEMPLATE = """\
<svg viewBox="0 0 {width} {height}" width="{width}" height="{height}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix {{ font-family: ui-monospace, Menlo, "DejaVu Sans Mono", monospace; font-size: {char_height}px }}
.{unique_id}-title {{ font-family: sans-serif; font-size: 18px }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})" class="{unique_id}-matrix">{backgrounds}{matrix}</g>
</svg>
"""


def start_work(box):
    """One run or session in each of the states that a person would want to tell apart."""
    Account(box)
    box.execute(["git", "init", "--quiet", "--initial-branch=main"])
    usage = {**USAGE, "input_tokens": 20_000, "output_tokens": 2_000}
    read = use("Read", file_path=str(box.write("notes.txt", "notes")))
    box.script(
        Reply(status=500, when="release notes", always=True),
        Reply(read, when="API docs", usage=usage),
        usage_limit("five_hour"),
        Reply(use("Bash", command="sleep 600", timeout=600_000), when="flaky", usage=usage),
        Reply(use("Bash", command="git push"), when="dependencies", usage=usage),
        Reply("It looks sound.", when="Review", usage=usage),
    )
    box.run("prompt", "--auto-accept-startup-prompts", "--name", "notes", "Draft the release notes")
    begin(box, "review", text="Review the last commit")
    runs = []
    for name, prompt, flags, state in (
        ("docs", "Update the API docs", ["--wait-for-reset"], {"state": "limited"}),
        ("tests", "Fix the flaky test", ["--allowedTools=Bash"], {"currentTool": "Bash"}),
        ("upgrade", "Upgrade the dependencies", ["--on-input=wait"], {"state": "permission"}),
    ):
        runs.append(call(box, name, *flags, prompt=prompt))
        reaches(box, name, **state)
    return runs


def live_list(box):
    """The latest whole frame, with its colours. Each redraw begins by erasing the one before."""
    window = Window(box, *COMMAND, columns=COLUMNS)
    window.shows(lambda _: window.written.count(b"FIRST PROMPT") > 1)
    frames = [each for each in window.written.decode(errors="replace").split(ERASE_LINE) if "FIRST PROMPT" in each]
    return frames[0].replace(END_OF_LINE, "\n").replace("\x1b[?25l", "").strip("\r\n")


def draw(path):
    with Box() as box:
        runs = start_work(box)
        frame = live_list(box)
        for run in runs:
            run.process.terminate()
            run.finish()
    console = Console(record=True, width=COLUMNS, file=io.StringIO(), force_terminal=True)
    console.print(Text.from_ansi(frame), no_wrap=True)
    title = " ".join(("pty-claude", *COMMAND))
    path.write_text(console.export_svg(title=title, theme=MONOKAI, code_format=TEMPLATE, unique_id="list"))


if __name__ == "__main__":
    draw(Path(sys.argv[1]) if sys.argv[1:] else PICTURE)
