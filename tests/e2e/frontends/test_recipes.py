"""The manual's examples, run as they stand on its pages."""

import json
import re
import shutil
import sys
import time

import pytest

from pty_claude._testing.account import SOON, Account, usage_limit
from pty_claude._testing.model import Reply, use
from tests import machine
from tests.e2e.lasting import prompts, question, touch
from tests.harness import PNG
from tests.releases import ROOT

pytestmark = [pytest.mark.since("2.1.358"), pytest.mark.thorough]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


RECIPES = dict(zip(("limit", "batch", "ci", "containers", "jobs"), blocks("docs/recipes.md", "sh"), strict=True))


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


def test_the_loop_sleeps_until_the_reset_and_stops_at_other_errors(box, shell):
    Account(box)
    stand_in(box, "sleep", 'echo "$1" >> slept')
    box.script(usage_limit("five_hour"), Reply("All done."), Reply(status=400, always=True))
    began, done = int(time.time()), shell(RECIPES["limit"])
    assert (done.returncode, done.stdout) == (0, "All done.\n")
    assert began <= SOON + 60 - int(box.path("slept").read_text()) <= time.time()
    assert (prompts(box)[1], "TODO.md" in box.model.requests[1]) == ("Go on", True)
    assert (shell(RECIPES["limit"]).returncode, len(box.path("slept").read_text().split())) == (1, 1)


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
    commit = "git add . && git -c user.name=test -c user.email=test@example.invalid commit -qm change"
    made = shell(f"git init -q && echo old > a && {commit} && git branch origin/main && echo NEW > a && {commit}")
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


def replayed(shell, transcript):
    """Run each command of a console block. In what it shows, … stands for any text on that line."""
    for command, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:[^$].*\n)*)", transcript, re.M):
        if command != "pty-claude sessions":  # which needs a terminal
            assert re.fullmatch(".*".join(map(re.escape, shown.split("…"))), shell(f"exec 2>&1; {command}").stdout)
            yield command


def test_the_readme_shows_real_output(box, shell):
    box.write("notes.txt", "Buy milk.\nWater the plants.\n")
    box.script(Reply(use("Read", file_path=str(box.path("notes.txt")))), Reply("Two chores: milk, and the plants."))
    box.script(Reply(use("Bash", command="rm notes.txt")), Reply("I was not allowed to delete it."))
    assert len(list(replayed(shell, *blocks("README.md", "console")))) == 2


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
