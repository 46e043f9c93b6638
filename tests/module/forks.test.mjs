import { deepEqual, match } from "node:assert/strict";
import { test } from "node:test";
import { gate, idle, load } from "./fakes.mjs";

const FORKS = "CLAUDE_CODE_FORK_SUBAGENT";
const BACKGROUND = "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS";

async function withoutForks() {
  const claude = await load({ offersForks: true });
  claude.env[FORKS] = "0";
  return claude;
}

// Notes the variables that the call starts with. Its agent is spawned when `mayStart` opens, and never ends.
function callAgent(claude, seen, id, input, mayStart) {
  claude.fire("tool.call", { tool: "Agent", tool_use_id: id, ...input }, async () => {
    await mayStart;
    seen.push([id, { ...claude.env }]);
    await claude.fire("agent.spawn", { tool_use_id: id });
    return gate();
  });
}

test("the offer follows the tool's own description", async () => {
  const claude = await withoutForks();
  const { description } = await claude.fire("tool.describe", { tool: "Agent" }, async () => ({ description: "Own." }));
  match(description, /^Own\.\n\n.*"fork"/);
});

test("each agent starts with its own variables, however slowly the one before it does", async () => {
  const claude = await withoutForks();
  const [seen, slow] = [[], gate()];
  callAgent(claude, seen, "plain", {}, slow);
  callAgent(claude, seen, "awaited", { subagent_type: "fork", run_in_background: false });
  callAgent(claude, seen, "fork", { subagent_type: "fork" });
  callAgent(claude, seen, "last", {});
  await idle();
  slow.open();
  await idle();
  deepEqual(seen, [
    ["plain", { [FORKS]: "0" }],
    ["awaited", { [BACKGROUND]: "1" }],
    ["fork", {}],
    ["last", { [FORKS]: "0" }],
  ]);
});

test("a fork that is denied puts the variables back, also where a skill has overlapped it", async () => {
  const claude = await withoutForks();
  const [denial, skill] = [gate(), gate()];
  const fork = { tool: "Agent", tool_use_id: "a", subagent_type: "fork", run_in_background: false };
  claude.fire("tool.call", fork, () => denial);
  await idle();
  claude.fire("tool.call", { tool: "Skill" }, () => skill);
  await idle();
  denial.open({});
  await idle();
  deepEqual(claude.env, { [FORKS]: "0", [BACKGROUND]: "1" });
  skill.open({});
  await idle();
  deepEqual(claude.env, { [FORKS]: "0" });
});
