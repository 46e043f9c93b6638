// A part of register.js: what the session has, and the states of its MCP servers.
const SERVER_PATIENCE_MS = 5000;
const LISTING_PATIENCE_MS = 500; // it never does if a policy has dropped them all
const servers = new Map(options.awaitsServers ? options.servers.map((name) => [name, "pending"]) : []);
let beginListing;
const listingBegun = new Promise((resolve) => (beginListing = resolve)); // Claude Code has turned to its servers
const hints = new Map(); // by command
let skills; // also those that no person can run
const agents = new Map(); // descriptions, by name

let hiddenServers = {}; // each with the start of its tools' names

function isHidden(tool) {
  return Object.values(hiddenServers).some((prefix) => tool.startsWith(prefix));
}

function after($, ms) {
  return new Promise((resolve) => $.clock.after(ms, resolve));
}

async function settle($, name) {
  const found = await $.mcp.connect(name).catch(() => ({ reason: "failed" }));
  const words = { auth: "needs-auth", disabled: "disabled" };
  if (found.reason === "unlisted") servers.delete(name);
  else servers.set(name, found.isConnected ? "connected" : (words[found.reason] ?? "failed"));
}

// Like print mode: wait to the end for the servers on the command line, and briefly for all others.
async function waitForServers($) {
  if (servers.size === 0) return;
  await Promise.race([listingBegun, after($, LISTING_PATIENCE_MS)]); // before that, asking for one fails
  const waits = new Map([...servers.keys()].map((name) => [name, settle($, name)]));
  const patience = after($, SERVER_PATIENCE_MS);
  await Promise.all(options.namedServers.map((name) => waits.get(name)));
  await Promise.race([Promise.all(waits.values()), patience]);
}

async function describe($) {
  const [tools, commands, model, usage, settings] = await Promise.all([
    $.tool.list(),
    $.command.list(),
    $.session.model(),
    $.session.usage(options.lists ? { breakdown: "summary" } : {}),
    options.describes ? $.config.list().catch(() => []) : [],
  ]);
  const listed = usage.context?.breakdown;
  skills = listed && (listed.skills?.skillFrontmatter ?? []).map((skill) => skill.name);
  // Claude Code offers agents only once a prompt is submitted. The user's own are in this list before that.
  for (const { agentType } of listed?.agents ?? []) agents.set(agentType, agents.get(agentType) ?? "");
  return {
    agents: Object.fromEntries(agents),
    skills,
    tools: tools.map((tool) => tool.name).filter((name) => !isHidden(name)),
    commands: commands.map((command) => ({ ...command, hint: hints.get(command.name) })),
    model,
    cost: usage.cost?.usd ?? null,
    window: usage.context?.window,
    settings: settings.filter((row) => ["model", "outputStyle"].includes(row.key)),
    servers: Object.fromEntries([...servers, ...Object.keys(hiddenServers).map((name) => [name, "disabled"])]),
  };
}

// A server may have ended since. Asking for one that has settled does not start it.
async function settleAgain($) {
  await Promise.all([...servers].filter(([, state]) => state !== "pending").map(([name]) => settle($, name)));
}

function registerDescribing(on) {
  on("mcp.connect", async ($, e, next) => {
    $.clock.after(0, beginListing);
    if (options.serversOff.includes(e.server)) {
      return { value: { isConnected: false, reason: "disabled", message: "The caller has switched it off." } };
    }
    if (options.awaitsServers && !servers.has(e.server)) {
      servers.set(e.server, "pending");
      $.clock.after(0, () => settle($, e.server));
    }
    await prepare($);
    return next(e);
  });

  if (options.lists) {
    on("command.describe", ($, e, next) => (hints.set(e.command, e.argumentHint), next(e)));
    on("agent.offer", ($, e, next) => (agents.set(e.agent, e.description), next(e)));
  }
}
