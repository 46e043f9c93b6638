"""The manual's examples, run as they stand on its pages."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from pty_claude._testing.account import Account, usage_limit
from pty_claude._testing.model import Reply, use
from tests import machine
from tests.e2e.lasting import Window, question, touch
from tests.e2e.runs.calls import reaches
from tests.harness import PNG, lines, wait_until
from tests.releases import ROOT

pytestmark = [pytest.mark.since("2.1.358"), pytest.mark.thorough]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


NAMES = ("overnight", "worktrees", "batch", "ci", "containers", "jobs")
RECIPES = dict(zip(NAMES, blocks("docs/recipes.md", "sh"), strict=True))
COMMIT = "git add . && git -c user.name=test -c user.email=test@example.invalid commit -qm change"


@pytest.fixture
def shell(box):
    (box.bin / "pty-claude").symlink_to(box.command[0])
    for tool in ("jq", "parallel"):
        (box.bin / tool).symlink_to(shutil.which(tool) or pytest.skip(f"needs {tool}"))
    return lambda script: box.execute(["sh", "-c", script])


def stand_in(box, name, script):
    box.write(f"../bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)


def structured(request, **value):
    return Reply(use(next(tool for tool in request.tools if "Structured" in tool), **value))


def in_the_background(box, script):
    return box.start(script, command=["sh", "-c"], stdin=subprocess.DEVNULL)


def test_the_overnight_loop_calls_you_and_sleeps_through_a_limit(box, shell):
    Account(box)
    box.write("PROMPT.md", "Work through TODO.md")
    told = box.write("../told", "")
    stand_in(box, "notify-send", f'echo "$1" >> {told}')
    box.script(Reply(use("Bash", command="git init -q")), Reply("One is done."))
    box.script(usage_limit("five_hour", resets_at=1), touch("DONE"), Reply("All done."))
    loop = in_the_background(box, RECIPES["overnight"])
    wait_until(lambda: told.read_text() == "night-1: permission\n", "the notification")
    window = Window(box, "attach", "--take", "night-1")
    window.shows("Do you want to proceed?")
    window.process.write(b"1")
    reaches(box, "night-2", "limited")
    wait_until(box.path("DONE").exists, "the work after the limit")
    code, out, _ = loop.finish()
    assert (code, out.splitlines()[:2], "Total: 2 runs" in out) == (0, ["One is done.", "All done."], True)
    assert (told.read_text(), box.path(".git").exists()) == ("night-1: permission\nnight-2: limited\n", True)


def test_jobs_in_worktrees(box, shell):
    for job in ("lint", "docs"):
        box.write(f"{job}.md", f"do the {job}")
        box.script(Reply(use("Write", file_path="same.txt", content=job), when=f"do the {job}"))
    assert shell(f"git init -q && {COMMIT}").returncode == 0
    done = shell(RECIPES["worktrees"])
    assert (done.stderr, done.stdout) == ("", "## worktree-lint\n?? same.txt\n## worktree-docs\n?? same.txt\n")
    assert [box.path(f".claude/worktrees/{job}/same.txt").read_text() for job in ("lint", "docs")] == ["lint", "docs"]


def test_the_batch_repeats_only_what_failed(box, shell):
    names = ["a.py", "b c.py", "d.py"]
    for name in names:
        box.write(name, f"# {name}")
    box.model.otherwise = lambda request: Reply(request.prompt.split("\n")[1])
    box.script(Reply(status=400, when="d.py", always=True))
    assert shell(RECIPES["batch"]).returncode == 1
    box.model.script.clear()
    before = len(box.model.requests)
    assert (shell(RECIPES["batch"]).returncode, len(box.model.requests)) == (0, before + 1)
    assert [box.path(f"{name}.review").read_text() for name in names] == [f"# {name}\n" for name in names]


@pytest.mark.parametrize("blockers", [[], ["It drops the table."], None], ids=["clean", "blocked", "failed"])
def test_the_review_in_ci(box, shell, blockers):
    box.path("~/.claude.json").unlink()
    box.env["ANTHROPIC_API_KEY"] = box.env.pop("ANTHROPIC_AUTH_TOKEN")
    made = shell(f"git init -q && echo old > a && {COMMIT} && git branch origin/main && echo NEW > a && {COMMIT}")
    assert made.returncode == 0
    box.model.otherwise = lambda asked: Reply(status=400) if blockers is None else structured(asked, blockers=blockers)
    done = shell(RECIPES["ci"])
    assert (done.returncode, done.stdout.splitlines()) == (int(blockers != []), blockers or [])
    assert "+NEW" in box.model.requests[0].prompt


@machine.needs_namespaces
def test_containers_that_share_a_home(box, shell):
    stand_in(
        box, "docker", f'until [ "$1" = my-image ]; do shift; done; shift; exec {" ".join(machine.CONTAINER)} "$@"'
    )
    box.model.otherwise = lambda request: Reply(f"did {request.prompt}")
    for task in ("lint", "docs"):
        box.write(f"{task}.md", task)
    assert shell(RECIPES["containers"]).stderr == ""
    assert [box.path(f"{task}.out").read_text() for task in ("lint", "docs")] == ["did lint\n", "did docs\n"]


def test_several_jobs_at_once(box, shell):
    box.script(Reply(*touch("never").blocks, when="out of date"), Reply("The README.", when="matters most"))
    done = shell(RECIPES["jobs"])
    assert done.stdout.startswith("==> tests <==\nOK\n==> docs <==\nThe README.\n")
    assert (box.files(), box.json("sessions", "--json")) == ([], [])


def fits(shown, printed):
    """In what a page shows, … stands for any text on that line."""
    return re.fullmatch(".*".join(map(re.escape, shown.split("…"))), printed)


def replayed(shell, transcript):
    """Run each command of a console block."""
    for command, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:[^$].*\n)*)", transcript, re.M):
        printed = shell(f"exec 2>&1; {command}").stdout
        assert fits(shown, printed), printed
        yield command


def test_the_commands_that_open_the_readme(box, shell):
    box.script(touch("upgraded"), Reply("Done."))
    script, listing, attach, answer = filter(None, blocks("README.md", "sh")[0].splitlines())
    run = in_the_background(box, script)
    reaches(box, "upgrade", "permission")
    Window(box, listing, command=["/bin/sh", "-c"]).shows("permission")
    Window(box, attach, command=["/bin/sh", "-c"]).shows("Do you want to proceed?")
    assert (shell(answer).returncode, run.finish()[:2], box.files()) == (0, (0, "Done.\n"), ["upgraded"])


def test_the_page_of_runs_shows_real_output(box, shell):
    box.write("notes.txt", "notes")
    box.script(Reply(use("Bash", command="rm notes.txt")), Reply("I have deleted it."))
    (script, notify), (answering, history) = blocks("docs/runs.md", "sh"), blocks("docs/runs.md", "console")
    told = box.write("~/claude-events.jsonl", "")
    run = in_the_background(box, notify + script)
    reaches(box, "tidy", "permission")
    assert (len(list(replayed(shell, answering))), run.finish()[1], box.files()) == (2, "I have deleted it.\n", [])
    command, _, shown = history.removeprefix("$ ").partition("\n")
    window = Window(box, command, command=["/bin/sh", "-c"])
    assert window.finish() == 0 and fits(shown.strip(), window.display.text.strip()), window.display.text
    wait_until(lambda: "ended" in told.read_text(), "the last notification")
    assert [each["event"] for each in lines(told.read_text())] == ["needs_input", "ended"]


def test_the_page_of_print_mode_shows_real_output(box, shell):
    box.write("notes.txt", "Buy milk.\nWater the plants.\n")
    box.script(Reply(use("Read", file_path=str(box.path("notes.txt")))), Reply("Two chores: milk, and the plants."))
    box.script(Reply(use("Bash", command="rm notes.txt")), Reply("I was not allowed to delete it."))
    assert len(list(replayed(shell, *blocks("docs/print-mode.md", "console")))) == 2


def test_the_page_of_sessions_shows_real_output(box, shell):
    box.trust()
    box.script(touch("notes.txt"), Reply("I made notes.txt."))
    assert len(list(replayed(shell, *blocks("docs/sessions.md", "console")))) == 2


def test_the_python_examples(box):
    box.write("chart.png", PNG)
    box.model.otherwise = lambda request: structured(request, count=3) if "bars" in request.prompt else Reply("OK")
    writes = use("Write", file_path=str(box.path("haiku.txt")), content="pond")
    box.script(Reply(writes, use("AskUserQuestion", questions=[question("Colour?")]), when="haiku.txt"))
    done = box.execute([sys.executable, "-c", "\n".join(blocks("docs/python.md", "python"))])
    assert (done.stderr, [line[:2] for line in done.stdout.splitlines()]) == ("", ["OK", "3", "OK", "OK"])
    assert (box.path("haiku.txt").read_text(), "Red" in json.dumps(box.model.requests[-1].newest)) == ("pond", True)
