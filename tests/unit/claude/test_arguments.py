import random

import pytest

from pty_claude._claude.cli import flags
from pty_claude._claude.cli.arguments import parse
from pty_claude._errors import WordedError

VALUES = ["x", "two words", "", "-p", "--print", "--", "a=b", "é\n😀", "-"]


def given(parsed):
    return [(flag.name, value) for flag, value in parsed.given]


def random_call(chance):
    """A command line in a random spelling, and what it means."""
    words, meant = [], []
    for flag in chance.choices(flags.TABLE, k=chance.randint(0, 8)):
        name = chance.choice(flag.names)
        value = chance.choice(flag.choices or VALUES) if flag.takes_value else None
        spellings = [[name]] if value is None else []
        if value is not None and (flag.needs_value or value[:1] != "-"):
            spellings.append([name, value])
        if value is not None:
            spellings.append([name + value] if len(name) == 2 and value else [f"{flag.name}={value}"])
        words += chance.choice(spellings)
        meant.append((flag.name, value))
    operands = chance.choices(VALUES, k=chance.randint(0, 2))
    return [*words, "--", *operands], meant, operands


@pytest.mark.parametrize("seed", range(10))
def test_every_spelling_means_the_same(seed):
    chance = random.Random(seed)
    for _ in range(300):
        words, meant, operands = random_call(chance)
        parsed = parse(words)
        assert (given(parsed), list(parsed.operands)) == (meant, operands), words


@pytest.mark.parametrize("seed", range(10))
def test_what_is_forwarded_keeps_its_meaning_and_never_asks_for_print_mode(seed):
    chance = random.Random(seed)
    for _ in range(300):
        words, meant, _ = random_call(chance)
        forwarded = parse(words).forwarded()
        assert not {"-p", "--print"} & set(forwarded)
        assert given(parse(forwarded)) == [each for each in meant if flags.BY_NAME[each[0]].fate == flags.FORWARDED]


@pytest.mark.parametrize(
    ("words", "meant", "operands"),
    [
        ("--tools a b -p c", [("--tools", "a"), ("--tools", "b"), ("--print", None)], ["c"]),
        ("--tools=a b", [("--tools", "a")], ["b"]),
        ("-pc x", [("--print", None), ("--continue", None)], ["x"]),
        ("-r -p", [("--resume", None), ("--print", None)], []),
        ("--model -p", [("--model", "-p")], []),
        ("x --allowed-tools a", [("--allowedTools", "a")], ["x"]),
    ],
)
def test_commanders_rules(words, meant, operands):
    parsed = parse(words.split())
    assert (given(parsed), list(parsed.operands)) == (meant, operands)


@pytest.mark.parametrize(
    ("word", "complaint"),
    [
        ("--modle", "unknown option '--modle'\n(Did you mean --model?)"),
        ("--model", "'--model <model>' argument missing"),
        ("--verbose=1", "unknown option '--verbose=1'"),
        ("--output-format=xml", "Allowed choices are text, json, stream-json"),
    ],
)
def test_mistakes_are_named(word, complaint):
    with pytest.raises(WordedError) as caught:
        parse([word])
    assert complaint in str(caught.value)
