"""The agent `fork`, which has the whole conversation."""

import pytest

from pty_claude._testing.model import Reply, use
from tests.harness import STREAM
from tests.oracle import same

pytestmark = pytest.mark.since("2.1.332")


def agent(kind, task, **more):
    return use("Agent", description=task, prompt=task, subagent_type=kind, **more)


def is_offered(box):
    return any('"fork"' in tool["description"] for tool in box.model.requests[0].body["tools"])


def test_forks_and_another_agent_are_waited_for_side_by_side():
    kinds = {"TASK-A": "fork", "TASK-B": "general-purpose", "TASK-C": "fork"}
    calls = [agent(kind, task, run_in_background=False) for task, kind in kinds.items()]

    def also(box):
        of_agents, results = box.model.requests[1:-1], str(box.model.requests[-1].newest)
        return is_offered(box), sum("FIRST-WORDS" in each for each in of_agents), results.count("its report")

    script = [Reply(*calls), *(Reply("its report", linger=0.5) for _ in kinds), Reply("done")]
    assert same("FIRST-WORDS", script=script, also=also)["also"] == [True, 2, 3]


@pytest.mark.thorough
def test_a_fork_in_the_background():
    script = [Reply(agent("fork", "TASK")), Reply("its report", when="fork-boilerplate", linger=3), Reply("started")]
    assert same("go", script=script)["out"].split() == ["started", "OK"]


@pytest.mark.thorough
def test_the_events_of_a_fork():
    script = [
        Reply(agent("fork", "TASK", run_in_background=False)),
        Reply(use("Bash", command="true")),
        Reply("report"),
    ]
    assert same("FIRST-WORDS", "--allowedTools=Bash", "--forward-subagent-text", *STREAM, script=script)["exit"] == 0


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("flags", "env"),
    [
        (["--disallowedTools=Agent(fork)"], {}),
        ([], {"CLAUDE_CODE_FORK_SUBAGENT": "0"}),
        ([], {"CLAUDE_AGENT_SDK_DISABLE_BUILTIN_AGENTS": "1"}),
    ],
)
def test_what_takes_it_away(flags, env):
    script = [Reply(agent("fork", "TASK", run_in_background=False))]
    same("go", *flags, env=env, script=script, also=is_offered)
