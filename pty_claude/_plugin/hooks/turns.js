// A turn from its beginning to its end: what it costs, and what may not run in the background meanwhile.
import { forgetAgent } from "./agents.js";
import { giveUpIfMissing } from "./bridge.js";
import { instructAgent } from "./context.js";
import { tellWithCopies } from "./copies.js";
import { options } from "./options.js";
import { temporaryVariable } from "./variables.js";

const foregroundOnly = temporaryVariable("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
// This variable also takes away the tools for schedules, so it is set only between turns.
const noSchedules = temporaryVariable("CLAUDE_CODE_DISABLE_CRON", "1", { unlessSet: true });
const priced = []; // the requests that have ended since the last turn did
let pausesSchedules = false;
let turnId;

export function setPausesSchedules(pauses) {
  pausesSchedules = pauses;
}

export async function costSoFar(claude) {
  try {
    return (await claude.session.usage()).cost?.usd ?? null;
  } catch (error) {
    await giveUpIfMissing(claude, error);
    return null;
  }
}

export async function abortTurn(claude) {
  try {
    await claude.turn.abort({ turnId });
  } catch (error) {
    await giveUpIfMissing(claude, error); // a background agent can be stopped while there is no turn to abort
  }
}

// Print mode waits for a forked skill. So does interactive mode, if it starts one while the variable is set.
export async function runInForeground(claude, e, next) {
  await foregroundOnly.restore();
  const restore = await foregroundOnly.set(claude);
  try {
    return await next(e);
  } finally {
    await restore();
  }
}

export function runCommand(claude, e, next) {
  return options.ownCommands.includes(e.command) ? next(e) : runInForeground(claude, e, next);
}

export async function begin(claude, e, next) {
  if (e.agentId === undefined) turnId = e.turnId;
  else await instructAgent(claude, e.agentId);
  await foregroundOnly.restore();
  if (e.agentId === undefined) await noSchedules.restore();
  return next(e);
}

// Only the record for a telemetry collector has the price of a single request. Some plans keep it from modules.
export function notePrice(e, next) {
  priced.push(Object.fromEntries(Object.entries(e.attributes).filter(([name]) => !name.includes("."))));
  return next(e);
}

export async function complete(claude, e, next) {
  forgetAgent(e.agentId);
  if (e.agentId !== undefined) return next(e);
  if (pausesSchedules) await noSchedules.set(claude);
  tellWithCopies(claude, "complete", { cost: await costSoFar(claude), priced: priced.splice(0) });
  return next(e);
}
