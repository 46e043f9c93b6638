// Subagents: which one has made a tool call, which may not go on, and which model each asks.
import { options } from "./options.js";

const callers = new Map(); // by call id, since the first releases with modules do not say whose call a check is about
const ended = new Set(); // the ids of those that a deferred call has ended
const models = new Map(); // by id, since a subagent that has begun keeps its model, as in print mode
const withOwnModel = new Set(); // the descriptions of those whose call has named a model

export const noteAgentsCall = (callId, agentId) => callers.set(callId, agentId);
export const endAgent = (agentId) => ended.add(agentId);
export const isAgentEnded = (agentId) => ended.has(agentId);
export const forgetAgent = (agentId) => ended.delete(agentId);

export function takeCaller(check) {
  const agentId = check.agentId ?? callers.get(check.tool_use_id);
  callers.delete(check.tool_use_id);
  return agentId;
}

export function noteSpawn(e, next) {
  if (e.model && e.model !== "inherit" && !e.fork) withOwnModel.add(e.description);
  else withOwnModel.delete(e.description);
  return next(e);
}

// Gives the type of a subagent that is starting with the session's model, unless its call has named that model.
export async function inheritingType(claude, e) {
  const withoutWindow = (model) => model.replace(/\[.*/, "");
  if (!options.switchesModels || models.has(e.agentId)) return undefined;
  if (withoutWindow(e.model) !== withoutWindow(await claude.session.model())) return undefined;
  const agent = (await claude.agent.list()).find((each) => each.id === e.agentId);
  return withOwnModel.has(agent?.description) ? undefined : (agent?.type ?? "");
}

export function withAgentsModel(agentId, verdict) {
  if (!models.has(agentId)) models.set(agentId, verdict.model);
  return { ...verdict, model: models.get(agentId) };
}
