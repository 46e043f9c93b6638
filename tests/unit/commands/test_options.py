"""The commands' own command lines, and claude's flags among them."""

import shlex

import pytest

from pty_claude._errors import UsageError
from pty_claude._frontends.commands import claude_flags, options


def parse(line):
    return options.parse(shlex.split(line))


@pytest.mark.parametrize(
    ("line", "flags", "text"),
    [
        ("-w 'Fix it'", "--worktree", "Fix it"),
        ("-w tree 'Fix it'", "--worktree=tree", "Fix it"),
        ("-wtree go", "--worktree=tree", "go"),
        ("go -w", "--worktree", "go"),
        ("-w --json go", "--worktree", "go"),
        ("-w -- go", "--worktree", "go"),
        ("--worktree=tree fix the tests", "--worktree=tree", "fix the tests"),
        ("--allowedTools Bash go", "--allowedTools=Bash", "go"),
        ("--allowedTools Read 'Use Bash for it'", "--allowedTools=Read", "Use Bash for it"),
        ("--allowed-tools Bash Edit 'Fix it'", "--allowedTools=Bash --allowedTools=Edit", "Fix it"),
        ("--tools Read 'Bash(git *),Edit' 'Fix f(x)'", "--tools=Read '--tools=Bash(git *),Edit'", "Fix f(x)"),
        ("go --allowedTools Bash odd", "--allowedTools=Bash --allowedTools=odd", "go"),
        ("--allowedTools Bash Edit -- go on", "--allowedTools=Bash --allowedTools=Edit", "go on"),
        ("--allowedTools Bash Edit", "--allowedTools=Bash --allowedTools=Edit", ""),
        ("--allowedTools=Bash Fix it", "--allowedTools=Bash", "Fix it"),
        ("--tools '' go", "--tools=", "go"),
        ("--add-dir ../a ../b 'Look at a/b'", "--add-dir=../a --add-dir=../b", "Look at a/b"),
        ("--mcp-config a.json '{ }' 'Use it'", "--mcp-config=a.json '--mcp-config={ }'", "Use it"),
        ("--append-system-prompt --json go", "--append-system-prompt=--json", "go"),
        ("--max-turns 3 --bare fix the tests", "--max-turns=3 --bare", "fix the tests"),
        ("--claude --bare go", "", "go"),
        ("'-w is broken'", "", "-w is broken"),
        ("'-n is broken'", "", "-n is broken"),
        ("-- -w x", "", "-w x"),
    ],
)
def test_claudes_flags_are_told_from_the_prompt(line, flags, text):
    parsed = parse(f"prompt {line}")
    assert (parsed.claude_flags, " ".join(parsed.text)) == (shlex.split(flags), text)


def test_the_short_flag_for_a_name_names_the_session():
    assert parse("send -n job go").name == parse("send go -njob").name == parse("send -c -n job go").name == "job"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("prompt --allowedTools Read Fix it", "not clear which words"),
        ("prompt --allowedTools Read Fix the tests", "not clear which words"),
        ("prompt Please --allowedTools Read 'use Bash for it'", "not clear which words"),
        ("prompt -w fix the tests", "could be the value of -w"),
        ("prompt go --max-turns", "needs a value"),
        ("prompt --bare=1 go", "takes no value"),
        ("prompt --bg go", "not supported"),
        ("prompt --resume a go", "use --session ID"),
        ("prompt --output-format json go", "use --json"),
        ("prompt --no-such-flag go", "unrecognized"),
        ("sessions --since 12", "no length of time"),
        ("sessions --since yesterday", "no length of time"),
        ("sessions --since=-1h", "no length of time"),
        ("sessions --since 0s", "above 0"),
        ("sessions --since 1001w", "at most 1000w"),
        ("sessions close --all --runs", "--runs cannot go with close"),
    ],
)
def test_a_wrong_line_is_refused_with_its_cause(line, cause, capsys):
    with pytest.raises(SystemExit, match="2"):
        parse(line)
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("which", ["--session a", "-c"])
def test_a_flag_that_an_existing_session_cannot_take_is_refused(which):
    with pytest.raises(UsageError, match="--allowedTools shapes a new session"):
        parse(f"send {which} --allowedTools Bash go")


def test_an_empty_prompt_is_explained_by_the_flag_that_took_it():
    assert "--worktree has taken 'go'" in claude_flags.what_took_it(parse("prompt -w go").claude_flags)
    assert claude_flags.what_took_it(parse("prompt --max-turns 3").claude_flags) == ""


def test_lengths_of_time():
    lengths = {"90s": 90, "5m": 300, "12h": 43200, "1.5d": 129600, "2w": 1209600, "1h30m": 5400}
    assert {text: parse(f"sessions --since {text}").since for text in lengths} == lengths


def test_a_report_takes_a_file_after_either_form_of_its_id():
    for line in ("report a out.json", "report --session a out.json"):
        assert (parse(line).session, parse(line).file) == ("a", "out.json")
