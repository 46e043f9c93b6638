// A part of register.js: what pty-claude can have done inside Claude Code.
const stoppedTasks = new Set();

async function stopTask($, id) {
  stoppedTasks.add(id);
  const outcome = await $.tool.call({ tool: "TaskStop", task_id: id });
  if (outcome.deny || outcome.isError) stoppedTasks.delete(id);
  return outcome;
}

async function stopAgents($) {
  const running = (await $.agent.list()).filter((agent) => agent.status === "running").map((agent) => agent.id);
  running.forEach((id) => stoppedTasks.add(id));
  for (const id of running) await stopTask($, id);
  return running;
}

// The model would wait for the task's end if it were not told.
async function stopAndTell($, id) {
  const { deny, isError, text } = await stopTask($, id);
  if (deny || isError) throw new Error(deny ?? text);
  const note = { type: "text", text: `The user has stopped the background task ${id}.` };
  await $.session.append({ message: { type: "user", content: [note] } });
}

// Gives the name of a server that rules the session out. A new conversation leaves a file, so that comes last.
async function renew($, { servers: before }) {
  await settleAgain($);
  const names = new Set([...servers.keys(), ...Object.keys(before)]);
  const unfit = [...names].find((name) => servers.get(name) === "failed" || servers.get(name) !== before[name]);
  if (unfit) return unfit;
  const { skip } = await $.session.load({ messages: [] });
  if (skip) throw new Error(skip);
}

function goingTo(folder) {
  return `cd '${folder.replaceAll("'", "'\\''")}'`;
}

// Where the shell is, and whether a call of ours may take a new one there. A worktree is more than a folder.
async function shell($, home) {
  const folder = await $.session.cwd();
  if (folder === home || (await $.session.root()) !== home) return { folder, mayEnter: false };
  const { decision } = await $.tool.check({ tool: "Bash", input: { command: goingTo(folder) } });
  return { folder, mayEnter: decision === "allow" };
}

async function enterFolder($, folder) {
  const { deny, text } = await $.tool.call({ tool: "Bash", command: goingTo(folder) });
  if ((await $.session.cwd()) !== folder) throw new Error(`the shell could not go back to ${folder}: ${deny ?? text}`);
}

async function hideServers($, prefixes) {
  hiddenServers = prefixes;
  await $.ui.invalidate("tool.offer");
  return describe($);
}

async function carryOut($, order) {
  if (order.name === "shell") return shell($, order.home);
  if (order.name === "enter") return enterFolder($, order.folder);
  if (order.name === "hide servers") return hideServers($, order.prefixes);
  if (order.name === "model choice") return modelChoice($);
  if (order.name === "begin switch") return (await $.config.set({ key: "model", value: order.model })).deny;
  if (order.name === "renew") return renew($, order);
  if (order.name === "stop agents") return stopAgents($);
  if (order.name === "stop task") return stopAndTell($, order.task);
  // An abort would move a running command to the background.
  if (order.name === "stop speaking") return onlySpeaks ? abort($) : undefined;
  if (order.name === "describe") return settleAgain($).then(() => describe($));
  if (order.name === "context") return (await $.session.usage({ breakdown: order.detail })).context.breakdown;
  if (order.name === "call") return $.mcp.call(order.server, order.tool, order.arguments);
  throw new Error(`unknown order ${order.name}`);
}

async function takeOrders($) {
  for (;;) {
    const order = await ask($, "order", { load });
    carryOut($, order).then(
      (value) => ask($, "done", { id: order.id, value }),
      (error) => ask($, "done", { id: order.id, error: String(error) }),
    );
  }
}
