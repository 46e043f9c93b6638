"""What the model must be told another way, because only print mode has the option or the room for it."""

from __future__ import annotations

import json

from pty_claude._claude.files import parse_object
from pty_claude._errors import UsageError

LONGEST_ARGUMENT = 100_000  # Linux refuses one of 128 KiB
_STAND_IN = "Your instructions are given separately. Follow them as your system prompt."


def fitted_agents(text: str) -> tuple[str, dict[str, str]]:
    """The value for --agents, and the prompts that had to be taken out of it.

    All else stays, since an agent that is defined anywhere else loses its name, its hooks or its precedence.
    """
    if len(text.encode(errors="replace")) <= LONGEST_ARGUMENT:
        return text, {}
    agents, taken = parse_object(text), {}
    prompts = {name: agent.get("prompt") for name, agent in agents.items() if isinstance(agent, dict)}
    longest_last = sorted((len(each), name) for name, each in prompts.items() if isinstance(each, str))
    length = len(json.dumps(agents))
    while length > LONGEST_ARGUMENT or not agents:
        if not longest_last:
            raise UsageError(f"--agents must be a JSON object that has at most {LONGEST_ARGUMENT} bytes beside prompts")
        name = longest_last.pop()[1]
        taken[name], agents[name]["prompt"] = agents[name]["prompt"], _STAND_IN
        length += len(json.dumps(_STAND_IN)) - len(json.dumps(taken[name]))
    return json.dumps(agents), taken


def for_plan_mode(workflow: str) -> str:
    """For the system prompt, where the hooks module cannot change the reminder itself."""
    return f"Whenever plan mode is active, follow this in place of its reminder's Plan Workflow section:\n\n{workflow}"
