import json

import pytest

from pty_claude._testing.model import Reply, use
from tests.harness import JSON, STREAM, hook, lines
from tests.oracle import same

ALLOW = "--allowedTools=Bash"
STEPS = [Reply(use("Bash", command=f"touch step{n}"), linger=0.05) for n in range(5)]
SCHEMA = ("--json-schema", json.dumps({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}))
RIGHT, WRONG = Reply(use("StructuredOutput", n=4)), Reply(use("StructuredOutput", n="four"))
FORMS = pytest.mark.parametrize("form", [(), JSON, STREAM], ids=["text", "json", "stream"])


@pytest.mark.sample("json")
@FORMS
def test_max_turns(form):
    seen = same("go", ALLOW, "--max-turns", "2", *form, script=STEPS)
    assert (seen["exit"], seen["requests"]) == (1, 2)


@pytest.mark.sample("stop hook")
@pytest.mark.parametrize(
    "scenario",
    [
        {"script": STEPS},
        {
            "script": [
                Reply(use("Bash", command="echo a"), use("Bash", command="echo b"), use("NoSuchTool"), always=True)
            ]
        },
        {"script": [Reply(use("Bash", command="echo a")), Reply("done")]},
        {
            "script": [
                Reply(use("Agent", description="d", prompt="SUB", run_in_background=False)),
                *STEPS[:3],
                Reply("sub"),
                Reply("done"),
            ]
        },
        pytest.param(
            {"files": {"~/.claude/settings.json": hook("Stop", "exit 2")}}, marks=pytest.mark.needs("hooks_module")
        ),
    ],
    ids=["denied", "parallel", "not reached", "subagent", "stop hook"],
)
def test_what_counts_as_a_turn(scenario):
    assert same("go", "--max-turns", "2", *JSON, **scenario)["requests"] >= 2


@pytest.mark.thorough
@pytest.mark.needs("hooks_module")
def test_a_budget_that_the_first_reply_exceeds():
    assert same("go", "--max-budget-usd", "0.0001")["out"] == "Error: Exceeded USD budget (0.0001)"


@pytest.mark.needs("hooks_module")
def test_a_budget_stops_before_the_next_tool(box):
    price = box.json("go", *JSON)["total_cost_usd"]
    box.script(*STEPS)
    done = box.run("go", ALLOW, "-c", f"--max-budget-usd={2.5 * price}", *JSON)
    result = json.loads(done.stdout)
    assert (done.returncode, result["subtype"], result["terminal_reason"]) == (
        1,
        "error_max_budget_usd",
        "budget_exhausted",
    )
    assert (len(box.model.requests), box.files(), result["permission_denials"], result["num_turns"]) == (
        4,
        ["step0", "step1"],
        [],
        3,
    )


@pytest.mark.needs("hooks_module")
def test_a_budget_holds_inside_a_subagent(box):
    price = box.json("go", *JSON)["total_cost_usd"]
    box.script(Reply(use("Agent", description="d", prompt="SUB", run_in_background=False)), *STEPS)
    result = json.loads(box.run("go", ALLOW, f"--max-budget-usd={2.5 * price}", *JSON).stdout)
    assert (result["subtype"], len(box.model.requests), box.files()) == ("error_max_budget_usd", 4, ["step0"])


@pytest.mark.thorough
@pytest.mark.needs("tool_can_end_turn")
@FORMS
def test_structured_output(form):
    assert same("go", *SCHEMA, *form, script=[WRONG, RIGHT])["requests"] == 2


def test_our_plumbing_does_not_show(box):
    box.script(Reply("I forgot."), WRONG, RIGHT)
    done = box.run("go", *SCHEMA, *STREAM, "--include-partial-messages", "--tools", "")
    assert lines(done.stdout)[-1]["structured_output"] == {"n": 4}
    assert "pty-claude" not in done.stdout
    assert len(box.model.requests) == 3


@pytest.mark.thorough
@pytest.mark.needs("tool_can_end_turn")
def test_a_model_that_never_calls_the_tool():
    assert same("go", *SCHEMA, *JSON)["out"][0]["structured_output"] is None


@pytest.mark.needs("tool_can_end_turn")
def test_retries_run_out(box):
    box.script(Reply(use("StructuredOutput", n="x"), always=True, linger=0))
    theirs, ours = (json.loads(run("go", *SCHEMA, *JSON).stdout) for run in (box.oracle, box.run))
    assert [ours[key] for key in ("subtype", "num_turns", "total_cost_usd")] == [
        theirs[key] for key in ("subtype", "num_turns", "total_cost_usd")
    ]
    assert (ours["subtype"], len(box.model.requests)) == ("error_max_structured_output_retries", 10)


@pytest.mark.thorough
@pytest.mark.needs("tool_can_end_turn")
@pytest.mark.parametrize(
    "flags", [("--max-turns", "1"), ("--permission-mode", "plan"), ("--permission-mode", "dontAsk")]
)
def test_structured_output_beside_other_flags(flags):
    assert same("go", *SCHEMA, *JSON, *flags, script=[RIGHT])["requests"] == 1


@pytest.mark.sample
@pytest.mark.parametrize("schema", ["{oops", '{"type": "nope"}', "[]"])
def test_a_bad_schema(box, schema):
    done = box.run("go", "--json-schema", schema)
    assert (done.returncode, done.stderr[:20], box.model.requests) == (1, "Error: --json-schema", [])


@pytest.mark.sample("switch0-limit0", "switch1-limit1", "switch2-limit2", "switch0-limit3")
@pytest.mark.parametrize(
    "limit", [("--max-turns", "2"), ("--max-budget-usd", "1"), SCHEMA, ("--permission-prompt-tool", "mcp__a__b")]
)
@pytest.mark.parametrize("switch", [("--bare",), ("--safe-mode",), ("--settings", '{"disableAllHooks": true}')])
def test_with_hooks_off_a_limit_is_refused_before_anything_is_paid(box, limit, switch):
    done = box.run("go", *limit, *switch)
    assert (done.returncode, box.model.requests) == (1, [])
    assert f"{limit[0]} cannot be enforced" in done.stderr
