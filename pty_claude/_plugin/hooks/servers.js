// The states of the MCP servers, and which of them the caller has switched off.
import { options } from "./options.js";
import { prepareQuietly } from "./variables.js";

const SERVER_PATIENCE_MS = 5000;
const LISTING_PATIENCE_MS = 500; // Claude Code never turns to its servers if a policy has dropped them all
const states = new Map(options.awaitsServers ? options.servers.map((name) => [name, "pending"]) : []);
let hidden = {}; // for each server, the prefix of its tools' names
let beginListing;
const listingBegun = new Promise((resolve) => (beginListing = resolve));

export function hideServers(prefixes) {
  hidden = prefixes;
}

export const isHidden = (tool) => Object.values(hidden).some((prefix) => tool.startsWith(prefix));

export function serverStates() {
  return Object.fromEntries([...states, ...Object.keys(hidden).map((name) => [name, "disabled"])]);
}

// Gives the name of a server that has failed, or whose state is no longer the one in `before`.
export function unfitServer(before) {
  const names = [...states.keys(), ...Object.keys(before)];
  return names.find((name) => states.get(name) === "failed" || states.get(name) !== before[name]);
}

async function settle(claude, name) {
  const found = await claude.mcp.connect(name).catch(() => ({ reason: "failed" }));
  const words = { auth: "needs-auth", disabled: "disabled" };
  if (found.reason === "unlisted") states.delete(name);
  else states.set(name, found.isConnected ? "connected" : (words[found.reason] ?? "failed"));
}

// A server may have ended since it settled. Asking about it does not start it again.
export async function refreshServers(claude) {
  await Promise.all([...states].filter(([, state]) => state !== "pending").map(([name]) => settle(claude, name)));
}

// Like print mode, this waits to the end for the servers on the command line, and briefly for all others.
export async function waitForServers(claude) {
  if (states.size === 0) return;
  const after = (ms) => new Promise((resolve) => claude.clock.after(ms, resolve));
  await Promise.race([listingBegun, after(LISTING_PATIENCE_MS)]); // asking for a server any earlier fails
  const waits = new Map([...states.keys()].map((name) => [name, settle(claude, name)]));
  // The caller's own limit holds for every server but that of the permission prompt tool.
  const hasOwnLimit = typeof options.startupWaitMs === "number";
  const patience = after(hasOwnLimit ? options.startupWaitMs : SERVER_PATIENCE_MS);
  await Promise.all((hasOwnLimit ? options.promptServers : options.namedServers).map((name) => waits.get(name)));
  await Promise.race([Promise.all(waits.values()), patience]);
}

export async function connect(claude, e, next) {
  claude.clock.after(0, beginListing);
  if (options.serversOff.includes(e.server)) {
    return { value: { isConnected: false, reason: "disabled", message: "The caller has switched it off." } };
  }
  if (options.awaitsServers && !states.has(e.server)) {
    states.set(e.server, "pending");
    claude.clock.after(0, () => settle(claude, e.server));
  }
  await prepareQuietly(claude);
  return next(e);
}
