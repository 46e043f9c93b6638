// What pty-claude can have done inside Claude Code.
import { ask, LOAD } from "./bridge.js";
import { describe } from "./description.js";
import { pauseFromNowOn } from "./pauses.js";
import { pluginHooksAt } from "./plugins.js";
import { stopSpeaking } from "./requests.js";
import { hideServers, refreshServers, unfitServer } from "./servers.js";

const stoppedTasks = new Set(); // the ids of those whose notice is still to come

export const takeStoppedTask = (id) => stoppedTasks.delete(id);

async function stopTask(claude, id) {
  stoppedTasks.add(id);
  const outcome = await claude.tool.call({ tool: "TaskStop", task_id: id });
  if (outcome.deny || outcome.isError) stoppedTasks.delete(id);
  return outcome;
}

async function stopAgents(claude) {
  const running = (await claude.agent.list()).filter((agent) => agent.status === "running").map((agent) => agent.id);
  running.forEach((id) => stoppedTasks.add(id));
  for (const id of running) await stopTask(claude, id);
  return running;
}

// The model would wait for the task's end if it were not told.
async function stopTaskAndTellModel(claude, id) {
  const { deny, isError, text } = await stopTask(claude, id);
  if (deny || isError) throw new Error(deny ?? text);
  const note = { type: "text", text: `The user has stopped the background task ${id}.` };
  await claude.session.append({ message: { type: "user", content: [note] } });
}

// Gives the name of a server that rules a standby out. Starting a new conversation leaves a file, so that comes last.
async function renew(claude, serversBefore) {
  await refreshServers(claude);
  const unfit = unfitServer(serversBefore);
  if (unfit) return unfit;
  const { skip } = await claude.session.load({ messages: [] });
  if (skip) throw new Error(skip);
}

const cdCommand = (folder) => `cd '${folder.replaceAll("'", "'\\''")}'`;

// Gives the shell's folder, and whether a new shell may be sent there. A `cd` cannot bring a session into a worktree.
async function locateShell(claude, home) {
  const folder = await claude.session.cwd();
  if (folder === home || (await claude.session.root()) !== home) return { folder, mayEnter: false };
  const { decision } = await claude.tool.check({ tool: "Bash", input: { command: cdCommand(folder) } });
  return { folder, mayEnter: decision === "allow" };
}

async function enterFolder(claude, folder) {
  const { deny, text } = await claude.tool.call({ tool: "Bash", command: cdCommand(folder) });
  const reached = await claude.session.cwd();
  if (reached !== folder) throw new Error(`the shell could not go back to ${folder}: ${deny ?? text}`);
}

// Gives what pty-claude needs to judge whether the session may switch to another model.
async function modelChoice(claude) {
  const [own, rows, all] = await Promise.all([claude.session.model(), claude.config.list(), claude.settings.read()]);
  const { availableModels, availableModelsMatch, deniedModels, modelOverrides, env, hooks } = all;
  const models = Object.entries(env ?? {}).filter(([name]) => name.startsWith("ANTHROPIC_DEFAULT_"));
  return {
    own,
    aliases: rows.find((row) => row.key === "model")?.options ?? [],
    settings: { availableModels, availableModelsMatch, deniedModels, modelOverrides, env: Object.fromEntries(models) },
    hasHooks: hooks?.PreModelSwitch?.length > 0 || pluginHooksAt("PreModelSwitch").length > 0,
  };
}

async function hideAndDescribe(claude, prefixes) {
  hideServers(prefixes);
  await claude.ui.invalidate("tool.offer");
  return describe(claude);
}

async function carryOut(claude, order) {
  if (order.name === "shell") return locateShell(claude, order.home);
  if (order.name === "enter") return enterFolder(claude, order.folder);
  if (order.name === "hide servers") return hideAndDescribe(claude, order.prefixes);
  if (order.name === "model choice") return modelChoice(claude);
  if (order.name === "begin switch") return (await claude.config.set({ key: "model", value: order.model })).deny;
  if (order.name === "renew") return renew(claude, order.servers);
  if (order.name === "stop agents") return stopAgents(claude);
  if (order.name === "stop task") return stopTaskAndTellModel(claude, order.task);
  if (order.name === "stop speaking") return stopSpeaking(claude);
  if (order.name === "pause after tools") return pauseFromNowOn();
  if (order.name === "describe") return refreshServers(claude).then(() => describe(claude));
  if (order.name === "context") return (await claude.session.usage({ breakdown: order.detail })).context.breakdown;
  if (order.name === "config") return (await claude.config.list()).map(({ key, value = null }) => ({ key, value }));
  if (order.name === "usage") return claude.session.usage();
  if (order.name === "call") return claude.mcp.call(order.server, order.tool, order.arguments);
  throw new Error(`unknown order ${order.name}`);
}

// An order can take long, so the next one does not wait for it.
export async function takeOrders(claude) {
  for (;;) {
    const order = await ask(claude, "order", { load: LOAD });
    carryOut(claude, order).then(
      (value) => ask(claude, "done", { id: order.id, value }),
      (error) => ask(claude, "done", { id: order.id, error: String(error) }),
    );
  }
}
