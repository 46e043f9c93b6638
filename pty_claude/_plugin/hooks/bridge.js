// How the module reaches pty-claude. No message overtakes a report that was made before it.
import { options } from "./options.js";

export const LOAD = Math.random().toString(36).slice(2); // tells this copy of the module from one that a reload brings
export const UNREACHED = "pty-claude could not be reached, so its guards cannot let this through.";
const STILL_WORKING = 202;
const REDIALS = 20;
const REDIAL_MS = 100;
let reportsSent = Promise.resolve();
let messageCount = 0;

// Claude Code logs each request's path, so the mark in it shows pty-claude how far the log has come.
function marked(channel, payload) {
  const number = messageCount++;
  return { path: `/${channel}/${LOAD}-${number}`, body: JSON.stringify({ ...payload, mark: [LOAD, number] }) };
}

// A request may last ten minutes at most. The bridge answers 202 before that, and we ask again under the same path.
async function post(claude, { path, body }) {
  const init = { method: "POST", socketPath: options.socket, timeoutMs: 600000, body };
  for (let redials = 0; ; ) {
    try {
      const response = await claude.http.fetch(`http://pty-claude${path}`, init);
      if (response.status !== STILL_WORKING) return JSON.parse(response.text);
    } catch (error) {
      // A missing socket is worth waiting for, because pty-claude puts back one that was cleaned away.
      if (!/ENOENT|FailedToOpenSocket|typo in the url/i.test(String(error)) || ++redials > REDIALS) throw error;
      await claude.clock.sleep(REDIAL_MS);
    }
  }
}

export const askAtOnce = (claude, channel, payload) => post(claude, marked(channel, payload));

export async function ask(claude, channel, payload = {}) {
  await reportsSent;
  return askAtOnce(claude, channel, payload);
}

// Claude Code redraws its screen whenever a hook waits, so a report that needs no answer need not be awaited.
export function tell(claude, channel, payload) {
  const message = marked(channel, payload);
  reportsSent = reportsSent.then(() => post(claude, message)).catch(() => {}); // the next guard notices a dead bridge
  return reportsSent;
}

// No later message overtakes that work, which must not itself wait for one.
export function sendNothingBefore(work) {
  reportsSent = Promise.all([reportsSent, work]);
}

// Claude Code goes on past a hook that throws, so a guard that has no answer says stop.
export async function askGuard(claude, channel, payload, signal) {
  try {
    return await ask(claude, channel, payload);
  } catch {
    return signal?.aborted ? { deny: UNREACHED } : { stop: UNREACHED };
  }
}

// Claude Code tells nobody of a hook that fails. After this message, pty-claude relies on its settings hooks.
export async function giveUp(claude, error) {
  await ask(claude, "failed", { error: String(error) });
}

// A call that this release lacks throws a TypeError. Other errors are ordinary, such as those of an aborted turn.
export async function giveUpIfMissing(claude, error) {
  if (error?.name === "TypeError") await giveUp(claude, error);
}
