// Runs inside Claude Code. It reports to pty-claude and does as it is told; the decisions are in _engine/link.py.
// The plan adds the other parts at the end, since the first releases with modules follow `$` only within one file.
import { options } from "./options.js";
import { registerOffers } from "./offers.js";
import { registerSchemaEnd } from "./schema.js";

const LONGEST_PROMPT = 700000;
const UNREACHED = "pty-claude could not be reached, so its guards cannot let this through.";
const load = Math.random().toString(36).slice(2); // tells this copy from one that a reload puts in its place
const subagentCalls = new Map(); // the first releases with modules do not say whose call a check is about
const priced = []; // requests that have ended since the last turn did
let turnId;
let leaveForeground = async () => {};
let onlySpeaks = false; // the main thread is writing a reply that has no tool call so far
let asksNothing = false; // the turn only adds its prompt to the conversation
let goesOn = false; // the next step follows tool calls or a blocked stop, which is what print mode counts as a turn

// Claude Code goes on past a hook that throws, so a guard that has no answer says stop.
async function askGuard($, name, payload, signal) {
  try {
    return await ask($, name, payload);
  } catch {
    return signal?.aborted ? { deny: UNREACHED } : { stop: UNREACHED };
  }
}

// Claude Code skips a hook that throws, and tells nobody. After this, pty-claude relies on its settings hooks.
async function giveUp($, error) {
  await ask($, "failed", { error: String(error) });
}

// A call that this release does not have throws a TypeError. Other errors are a call's own, as on an aborted turn.
async function giveUpIfMissing($, error) {
  if (error?.name === "TypeError") await giveUp($, error);
}

async function cost($) {
  try {
    return (await $.session.usage()).cost?.usd ?? null;
  } catch (error) {
    await giveUpIfMissing($, error);
    return null;
  }
}

// Gives the text that was meant.
async function askAboutPrompt($, said) {
  const transcript = await transcriptPath($);
  const { text = said, isOurs } = await ask($, "prompt", { text: said.slice(0, LONGEST_PROMPT), transcript });
  return { text, isOurs };
}

// What we could only guess from the files of settings.
async function readControls($) {
  const { env, hooks } = await $.settings.read();
  const telemetry = env?.CLAUDE_CODE_ENABLE_TELEMETRY ?? (await $.env.get("CLAUDE_CODE_ENABLE_TELEMETRY"));
  return { telemetry, displayHooks: hooks?.MessageDisplay, pluginHooks: pluginHooksAt("MessageDisplay") };
}

async function verdictOn($, e, signal) {
  const main = e.agentId === undefined;
  if (endedAgents.has(e.agentId)) return { skip: true };
  const step = { main, index: e.index, model: e.model, goesOn, cost: await cost($) };
  try {
    Object.assign(step, main ? { controls: await readControls($) } : { heir: await heirOf($, e) });
  } catch (error) {
    await giveUpIfMissing($, error);
  }
  const verdict = await askGuard($, "step", step, signal);
  if (main) ({ rewords, pausesSchedules } = verdict);
  return main ? verdict : withAgentsModel(e, verdict);
}

// Claude Code's verdict, unless a guard of ours tightens it.
async function checkCall($, e, next) {
  const call = { tool_name: e.tool, tool_input: e.input, tool_use_id: e.tool_use_id };
  const agentId = e.agentId ?? subagentCalls.get(e.tool_use_id);
  subagentCalls.delete(e.tool_use_id);
  let verdict, ours;
  do {
    verdict = await next(e);
    const check = { ...call, main: agentId === undefined, verdict, isReadOnly: e.isReadOnly };
    ours = await askGuard($, "check", check, next.signal);
  } while (ours.again);
  if (ours.stop) await abort($);
  if (ours.endsAgent) endedAgents.add(agentId);
  if (ours.stop || ours.deny) return { decision: "deny", reason: String(ours.stop || ours.deny) };
  if (ours.ask) verdict = { decision: "ask", reason: ours.ask };
  if (verdict.decision === "ask") await ask($, "checked", { ...verdict, ...call });
  return verdict;
}

async function abort($) {
  try {
    await $.turn.abort({ turnId });
  } catch (error) {
    await giveUpIfMissing($, error); // a background agent's step may come when no turn runs
  }
}

// A reply is written to the transcript only when the next row arrives, which can be after a long tool run or a
// permission dialog. Neither of these rows is sent to the model. Older releases refuse the first, which has no text.
async function flushTranscript($) {
  try {
    await $.session
      .append({ message: { type: "system", content: [], name: "pty-claude.flush" } })
      .catch(() => $.session.append({ message: { type: "system", content: [{ type: "text", text: " " }] } }));
  } catch {
    // The reply only shows later.
  }
}

// Only print mode reports a plan's limits. At this level the API client logs a response's headers, which have them.
async function logHeaders($) {
  let before = [await $.env.get("ANTHROPIC_LOG")];
  await $.env.set("ANTHROPIC_LOG", "debug");
  return async () => {
    if (before.length) await $.env.set("ANTHROPIC_LOG", before.pop());
  };
}

// Print mode waits for a forked skill. So does interactive mode, if it starts one while this variable is set.
async function inForeground($, start) {
  await leaveForeground();
  const before = [await $.env.get("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS")];
  const leave = (leaveForeground = async () => {
    if (before.length) await $.env.set("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", before.pop());
  });
  await $.env.set("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
  try {
    return await start();
  } finally {
    await leave();
  }
}

export function register(on) {
  registerHome(on);
  registerAgents(on);
  registerDescribing(on);
  registerContext(on);
  registerCopies(on);
  registerDisplay(on);
  registerOffers(on, isHidden);

  on("session.start", async ($, e, next) => {
    await prepare($);
    // The wait for an answer is Claude Code's time to name those of its servers that we cannot know of.
    // It also puts the greeting before the first settings hook, after which pty-claude does not wait long for it.
    if (options.greetsFirst) await ask($, "loaded", { load });
    else tell($, "loaded", { load });
    try {
      await prepared;
      $.clock.after(0, () => ask($, "alive", { load })); // never answered: its end shows that we were unloaded
      $.clock.after(0, () => takeOrders($));
      await waitForServers($);
      // The first turn would load and compile all this.
      if (options.standsBy) await Promise.all([$.session.usage({ breakdown: "summary" }), $.prompt.compose()]);
      tell($, "ready", await describe($));
    } catch (error) {
      await giveUp($, error);
    }
    return next(e);
  });

  on("prompt.submit", async ($, e, next) => {
    // Print mode starts no turn to tell of a task that the caller has stopped.
    const task = e.origin.kind === "task-notification" && /<task-id>(.*?)<\/task-id>/.exec(e.text)?.[1];
    if (stoppedTasks.delete(task)) return { drop: options.taskStopped };
    if (e.origin.kind !== "composer") return next(e);
    if (options.guardsOpening) {
      const { drop } = await ask($, "entering", { text: e.text.slice(0, LONGEST_PROMPT) });
      if (drop) return { drop };
    }
    if (e.command) return next(e);
    const { text, isOurs } = await askAboutPrompt($, e.text);
    const enter = () => next(text === e.text ? e : { ...e, text });
    const entered = await (isOurs ? outsideHistory(enter) : enter());
    // We know our prompt in the transcript by its text, which another plugin may have changed.
    if (entered.text && entered.text !== text) await ask($, "prompt", { text: entered.text.slice(0, LONGEST_PROMPT) });
    if (e.turnId) await ask($, "queued", { dropped: entered.drop !== undefined });
    return entered;
  });

  on("command.run", ($, e, next) => (options.ownCommands.includes(e.command) ? next(e) : inForeground($, () => next(e))));

  on("tool.call", { tool: "Skill" }, ($, e, next) => inForeground($, () => next(e)));

  on("turn.start", async ($, e, next) => {
    if (e.agentId === undefined) turnId = e.turnId;
    else await instructAgent($, e.agentId);
    await leaveForeground();
    if (e.agentId === undefined) await resumeSchedules();
    return next(e);
  });

  // Claude Code is about to send an excerpt of a prompt that overflows the context window. Print mode fails instead.
  on("session.append", { message: { name: "prompt_as_file" } }, async ($, e, next) => {
    const stored = await next(e);
    await abort($);
    return stored;
  });

  on("turn.step", async function* ($, e, next) {
    const main = e.agentId === undefined;
    const verdict = await verdictOn($, e, next.signal);
    if (main) asksNothing = Boolean(verdict.skip);
    if (verdict.stop || verdict.deny || verdict.skip) {
      if (verdict.stop) await abort($);
      return { turnId: e.turnId, index: e.index, answer: "", toolUses: [], stopReason: null, usage: null };
    }
    // Chunks go out in order, in batches, and the reply waits for them only at its end.
    const unsent = [];
    let sending = Promise.resolve();
    const blocks = main && rewords ? newReply() : undefined;
    const stopLogging = options.logsLimits && main ? await logHeaders($) : undefined;
    const effort = e.effort !== undefined && verdict.effort; // a model may take none
    const times = { sent: Date.now() };
    const stream = next({ ...e, ...(verdict.model && { model: verdict.model }), ...(effort && { effort }) });
    if (main) onlySpeaks = true;
    if (main) beginReplyCopy();
    let result, stopReason; // the result of an empty reply has no reason
    try {
      for await (const chunk of stream) {
        if (chunk.kind !== "engine") times.content ??= Date.now();
        if (chunk.kind === "stop") stopReason = chunk.stopReason;
        if (main && chunk.kind === "tool") onlySpeaks = false;
        if (stopLogging && chunk.kind !== "engine") await stopLogging();
        if (blocks && chunk.kind === "text") blocks[chunk.index] = (blocks[chunk.index] ?? "") + chunk.text;
        if (options.deltas && main && chunk.kind !== "engine" && unsent.push(chunk) === 1) {
          sending = sending.then(() => ask($, "chunks", { chunks: unsent.splice(0) }));
        }
        if (!main && chunk.kind === "tool") subagentCalls.set(chunk.id, e.agentId);
        yield chunk;
        if (main && chunk.kind === "stop" && chunk.stopReason === "tool_use") await flushTranscript($);
      }
      result = await stream.result;
      if (main) goesOn = result.toolUses?.length > 0;
      return result;
    } finally {
      times.ended = Date.now();
      if (main) onlySpeaks = false;
      if (main) endReplyCopy($, result?.usage, result && stopReason);
      await stopLogging?.();
      await sending;
      const told = tell($, "stepped", { main, usage: result?.usage, stopReason: result && stopReason, times, cost: await cost($) });
      if (!main || result?.stopReason !== "end_turn") await told;
    }
  });

  on("tool.check", ($, e, next) => (e.tool_use_id ? checkCall($, e, next) : next(e))).catch(($, e, next) => ({
    decision: "deny",
    reason: UNREACHED,
  }));

  // Some plans and policies pass every `classic` hook by. Our settings hooks then do the work of these two.
  on("classic.Stop", async ($, e, next) => {
    if (asksNothing) return {};
    const result = await next(e);
    if (result.block !== undefined) goesOn = true;
    return result;
  });

  // The user's own hooks go first, and we decide only where they do not.
  on("classic.PermissionRequest", async ($, e, next) => {
    await ask($, "asking", {});
    try {
      const theirs = await next(e);
      if (theirs.decision) return theirs;
      const { decision } = await ask($, "permission", e);
      return decision ? { ...theirs, decision } : theirs;
    } finally {
      await ask($, "asked", {});
    }
  });

  registerSchemaEnd(on);

  // The record that a user's own collector would get. Only this has a request's own price. Some plans pass it by.
  on("telemetry.log", { to: "collector", event: "api_request" }, ($, e, next) => {
    priced.push(Object.fromEntries(Object.entries(e.attributes).filter(([name]) => !name.includes("."))));
    return next(e);
  });

  on("turn.complete", async ($, e, next) => {
    endedAgents.delete(e.agentId);
    if (e.agentId !== undefined) return next(e);
    await pauseSchedules($);
    tell($, "complete", { cost: await cost($), priced: priced.splice(0) });
    return next(e);
  });
}
