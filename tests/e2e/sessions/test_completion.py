"""Completion, by the Tab key in the real shells."""

import re
import shutil

import pytest

from pty_claude._frontends.commands import completion
from pty_claude._sessions.client import catalog
from tests.e2e.lasting import Window

NAMES = ["review", "two words", "it's $(touch ran) `touch ran`", 'say "hi"! \\ *', "key:a=b;c", "ünï", "quoted'", "~x"]
SHELLS = {
    "bash": (["--norc", "-i"], 'eval "$(pty-claude completion bash)"'),
    "zsh": (["-f", "-i"], 'eval "$(pty-claude completion zsh)"'),
    "fish": (["--no-config", "-i"], "pty-claude completion fish | source"),
}
# What is typed before Tab, and the last argument that the shell then passes on.
USUAL = {
    "interr": "interrupt",
    "status rev": "review",
    "prompt --session=rev": "--session=review",
    "prompt --allowedT": "--allowedTools",
    "-p --output-format str": "stream-json",
    "attach tw": "two words",
    "stop it": NAMES[2],
    "report review some-fi": "some-file",
}
RARE = {
    "sessions clo": "close",
    "sessions rm sa": NAMES[3],
    "wait review two\\ w": "two words",
    "last 'tw": "two words",
    "last 'it": NAMES[2],
    'last "it': NAMES[2],
    'last "sa': NAMES[3],
    "last 'quo": "quoted'",
    "last key:": "key:a=b;c",
    "last ke": "key:a=b;c",
    "last ü": "ünï",
    "prompt --cwd some-f": "some-folder",
    "prompt --image=some-fi": "--image=some-file",
    "status some-f": "some-f",
}


@pytest.mark.sample("usual-*")
@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("cases", [USUAL, RARE], ids=["usual", "rare"])
def test_tab_completes_and_names_stay_text(box, shell, cases):
    if not (program := shutil.which(shell)):
        pytest.skip(f"{shell} is not installed")
    for name in NAMES:
        catalog.register({"name": name, "cwd": str(box.project)}, box.env)
    box.write("some-file", "")
    box.write("some-folder/file", "")
    box.path("~/.local/share/fish/generated_completions").mkdir(parents=True)  # or fish reads every manual page
    recorder = (
        f'[ "$1" = completion ] && exec {box.command[0]} "$@"\nfor last; do :; done\nprintf "%s\\n" "$last" >> ~/got'
    )
    (box.bin / "pty-claude").write_text(f"#!/bin/sh\n{recorder}\n")
    (box.bin / "pty-claude").chmod(0o755)
    got = box.write("~/got", "")
    flags, setup = SHELLS[shell]
    window = Window(box, *flags, command=[program], columns=200)
    window.process.write(f"{setup}; echo set-$(echo up)\r".encode())
    window.shows("set-up")
    for number, typed in enumerate(cases, 1):
        window.process.write(f"pty-claude {typed}\t\r".encode())
        window.shows(lambda _, number=number: got.read_text().count("\n") == number)
    assert dict(zip(cases, (line.rstrip("/") for line in got.read_text().splitlines()), strict=True)) == cases
    assert box.files() == ["some-file", "some-folder/file"]


@pytest.mark.thorough
@pytest.mark.parametrize("command", completion.OTHER_COMMANDS)
def test_the_flags_of_the_other_front_ends_are_those_of_their_help(box, command):
    usage = box.run("help", command).stdout.partition("\n\n")[0]
    listed = re.findall(r"--[\w-]+", usage) + ",".join(re.findall(r"{(.*?)}", usage)).split(",")
    assert set(filter(None, listed)) == set(completion.OTHER_COMMANDS[command])


@pytest.mark.thorough
def test_the_suggested_choices_are_claudes(box):
    text = box.execute([box.claude, "--help"]).stdout
    for flag in ("--permission-mode", "--effort"):
        about = re.search(rf"^  {flag} .*(\n {{3,}}.*)*", text, re.MULTILINE)[0]
        assert [word for word in completion.SUGGESTIONS[flag] if word not in about] == []
