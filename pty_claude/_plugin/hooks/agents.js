// A part of register.js: which subagents there are, and which model each asks.

const endedAgents = new Set(); // by a deferred call
const agentModels = new Map(); // by id. As in print mode, one that has begun keeps its model
const withOwnModel = new Set(); // the descriptions of those whose call has named one

function withoutWindow(model) {
  return model.replace(/\[.*/, "");
}

// The type of a subagent that is starting with the session's model, unless its call has asked for that one.
async function heirOf($, e) {
  if (!options.switchesModels || agentModels.has(e.agentId)) return undefined;
  if (withoutWindow(e.model) !== withoutWindow(await $.session.model())) return undefined;
  const agent = (await $.agent.list()).find((each) => each.id === e.agentId);
  return withOwnModel.has(agent?.description) ? undefined : (agent?.type ?? "");
}

function withAgentsModel(e, verdict) {
  if (!agentModels.has(e.agentId)) agentModels.set(e.agentId, verdict.model);
  return { ...verdict, model: agentModels.get(e.agentId) };
}

async function modelChoice($) {
  const [own, rows, settings] = await Promise.all([$.session.model(), $.config.list(), $.settings.read()]);
  const { availableModels, availableModelsMatch, deniedModels, modelOverrides, env, hooks } = settings;
  const models = Object.entries(env ?? {}).filter(([name]) => name.startsWith("ANTHROPIC_DEFAULT_"));
  return {
    own,
    aliases: rows.find((row) => row.key === "model")?.options ?? [],
    settings: { availableModels, availableModelsMatch, deniedModels, modelOverrides, env: Object.fromEntries(models) },
    hasHooks: hooks?.PreModelSwitch?.length > 0 || pluginHooksAt("PreModelSwitch").length > 0,
  };
}

function registerAgents(on) {
  if (options.hidesBuiltInAgents) {
    on("agent.offer", { source: "built-in" }, () => ({ isOffered: false }));
  }
  if (options.switchesModels) {
    on("agent.spawn", ($, e, next) => {
      if (e.model && e.model !== "inherit" && !e.fork) withOwnModel.add(e.description);
      else withOwnModel.delete(e.description);
      return next(e);
    });
  }
}
