// The agent `fork`, which print mode offers. With it, interactive mode would send every subagent to the background.
// So we start Claude Code without it, tell the model of it ourselves, and switch it on only while a fork starts.
import { temporaryVariable } from "./variables.js";

const OFFER =
  'With `subagent_type: "fork"` the agent is a copy of you. It has this whole conversation and runs on your model, ' +
  "whatever `model` says, and its tool output stays out of your context. A fork does its task itself, and does not " +
  "delegate it again.";

const forksOn = temporaryVariable("CLAUDE_CODE_FORK_SUBAGENT", undefined);
const foregroundOnly = temporaryVariable("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
const starting = new Map(); // by id, the calls of Agent that have yet to read the variables

export async function offerFork(e, next) {
  const described = await next(e);
  return { ...described, description: `${described.description}\n\n${OFFER}` };
}

// A fork starts alone, because any other agent that saw its variables would run in the wrong place.
export async function startAgent(claude, e, next) {
  const isFork = e.subagent_type === "fork";
  const earlier = [...starting.values()].filter((call) => isFork || call.isFork);
  const restorers = [];
  let letNextStart;
  const hasStarted = new Promise((resolve) => (letNextStart = resolve));
  async function finish() {
    try {
      for (const restore of restorers.splice(0)) await restore();
    } finally {
      starting.delete(e.tool_use_id);
      letNextStart();
    }
  }
  starting.set(e.tool_use_id, { isFork, hasStarted, finish });
  try {
    await Promise.all(earlier.map((call) => call.hasStarted));
    if (isFork) restorers.push(await forksOn.set(claude));
    if (isFork && e.run_in_background === false) restorers.push(await foregroundOnly.set(claude));
    return await next(e);
  } finally {
    await finish();
  }
}

export async function noteStarted(e, next) {
  await starting.get(e.tool_use_id)?.finish();
  return next(e);
}
