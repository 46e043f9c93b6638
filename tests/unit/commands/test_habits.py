"""What becomes of a command line that has no -p: a command, a hint, one of claude's subcommands, or a prompt."""

import gc
import shlex

import pytest

from pty_claude import _cli
from pty_claude._frontends import usage
from pty_claude._frontends.commands import habits, options
from pty_claude._frontends.print_mode import start


class HandedOverError(Exception):
    pass


@pytest.fixture
def fate(monkeypatch, capsys):
    """Gives what was run, or None, and what was said on stderr."""

    def hand_over(argv, _):
        raise HandedOverError(f"claude {shlex.join(argv)}")

    def of(line, as_claude=False):
        ran = []
        monkeypatch.setattr(_cli, "_run_command", lambda _, command, typed: ran.append(shlex.join(command)))
        monkeypatch.setattr(start, "run", lambda arguments: ran.append(f"PROMPT {arguments.operands[0]}"))
        monkeypatch.setattr(usage, "text", lambda: ran.append("HELP"))
        monkeypatch.setattr(_cli.installed, "ask", lambda _, word: "" if word == "--help" else ran.append(word) or "")
        monkeypatch.setattr(_cli.installed, "real_claude", lambda _: "claude")
        monkeypatch.setattr(_cli, "_hand_over", hand_over)
        try:
            code = _cli._dispatch(shlex.split(line), as_claude)
        except HandedOverError as handed:
            ran.append(str(handed))
        else:
            assert ran or code == 2
        return ran[-1] if ran else None, capsys.readouterr().err

    yield of
    gc.enable()


@pytest.mark.parametrize(
    ("line", "command"),
    [
        ("help", "HELP"),
        ("help help", "HELP"),
        ("help prompt", "prompt --help"),
        ("help wait", "wait --help"),
        ("help standby", "standby --help"),
        ("help stop", "sessions close --help"),
        ("help mcp", "claude mcp --help"),
        ("version", "--version"),
        ("ls", "sessions"),
        ("list --json", "sessions --json"),
        ("ps --watch", "sessions --watch"),
        ("list sessions", "sessions"),
        ("runs --since 1h", "sessions --runs --since 1h"),
        ("runs list", "sessions --runs"),
        ("session", "sessions"),
        ("session list", "sessions"),
        ("sessions list --json", "sessions --json"),
        ("sessions ls", "sessions"),
        ("session status a", "status a"),
        ("sessions stop a", "sessions close a"),
        ("sessions close --all", "sessions close --all"),
        ("sessions rm ls", "sessions rm ls"),
        ("stop a", "sessions close a"),
        ("kill a", "sessions close a"),
        ("close --all", "sessions close --all"),
        ("rm a", "sessions rm a"),
        ("logs a", "watch --pretty --no-follow a"),
        ("logs -f a", "watch --pretty a"),
        ("report a", "report a"),
        ("retry --wait-for-reset a", "retry --wait-for-reset a"),
        ("wait --timeout 5 a", "wait --timeout 5 a"),
        ("mcp list", "claude mcp list"),
        ("mcp add --transport http logs url", "claude mcp add --transport http logs url"),
    ],
)
def test_a_habit_gets_its_command(fate, line, command):
    assert fate(line) == (command, "")


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("sesions", "`pty-claude sessions`"),
        ("sesion list", "`pty-claude sessions`"),
        ("sesions --json", "`pty-claude sessions`"),
        ("staus x", "`pty-claude status`"),
        ("stauts --help", "`pty-claude status`"),
        ("hlep", "`pty-claude help`"),
        ("promt 'Fix it'", "`pty-claude prompt`"),
        ("interupt a", "`pty-claude interrupt`"),
        ("atach a", "`pty-claude attach`"),
        ("lsit", "`pty-claude list`"),
        ("jobs", "`pty-claude sessions`"),
        ("login", "`claude auth login`"),
        ("run 'Fix it'", "`pty-claude prompt TEXT`"),
        ("cancel a", "`pty-claude interrupt ID`"),
        ("standby status", "`pty-claude standby list`"),
        ("respawn --all", "`claude respawn`"),
        ("help me", "no command 'me'"),
        ("help --verbose", "takes no flags"),
        ("--model haiku help", "takes no flags"),
        ("report --verbose a", "right after the command"),
        ("version 2", "takes no arguments"),
        ("--cwd x sessions", "must come first"),
        ("--json status a", "must come first"),
        ("--connect h:1 sessions", "must come first"),
        ("--verbose stop a", "`claude stop`"),
        ("--verbose logs", "`claude logs`"),
    ],
)
def test_a_near_miss_gets_a_hint_and_is_not_sent(fate, line, advice):
    ran, said = fate(line)
    assert (ran, advice in said, "add -p" in said) == (None, True, True)


@pytest.mark.parametrize(
    "prompt",
    [
        *"hello hi go test lint review continue start run fix next yes patch fast clone spend states Status".split(),
        *"wait retry queue report standby /help prompt1".split(),
        *("list the files", "help me", "stop it", "session list"),
    ],
)
def test_a_prompt_stays_a_prompt(fate, prompt):
    assert fate(shlex.quote(prompt)) == fate(f"{shlex.quote(prompt)} --timeout 5") == (f"PROMPT {prompt}", "")


@pytest.mark.parametrize("word", ["help", "ls", "sesions", "status", "version", "completion"])
def test_any_word_can_be_sent(fate, word):
    for line in (f"-p {word}", f"{word} --print", f"{word} -cp", f"-- {word}", f"-pw x {word}"):
        assert fate(line) == (f"PROMPT {word}", "")


def test_after_a_flag_an_everyday_word_is_a_prompt(fate):
    assert fate("--model haiku status") == ("PROMPT status", "")
    assert fate("--name ls go") == ("PROMPT go", "")


def test_under_the_name_claude_the_words_are_claudes(fate):
    assert fate("stop a", as_claude=True) == ("claude stop a", "")
    assert fate("ls", as_claude=True) == ("PROMPT ls", "")


def test_claudes_own_list_says_whose_it_is(fate):
    ran, said = fate("agents --json")
    assert (ran, "`pty-claude sessions` lists ours" in said) == ("claude agents --json", True)


def test_the_help_names_every_command():
    assert [name for name in habits.COMMANDS if name not in usage.text()] == []
    assert {name for name, module in habits.COMMANDS.items() if module == "commands.main"} == set(options._ABOUT)
