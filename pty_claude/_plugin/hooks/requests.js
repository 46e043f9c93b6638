// Each request to the model. pty-claude may stop it or choose its model, and is told of the reply as it comes.
import { inheritingType, isAgentEnded, noteAgentsCall, withAgentsModel } from "./agents.js";
import { askGuard, giveUpIfMissing } from "./bridge.js";
import { beginReplyCopy, endReplyCopy, tellWithCopies } from "./copies.js";
import { collectBlocks, setHasDisplayHooks } from "./display.js";
import { flushSoon } from "./flush.js";
import { options } from "./options.js";
import { pluginHooksAt } from "./plugins.js";
import { beginReport } from "./replies.js";
import { abortTurn, costSoFar, setPausesSchedules } from "./turns.js";
import { temporaryVariable } from "./variables.js";

// Only print mode reports a plan's limits. At this level the API client logs a response's headers, which have them.
const logHeaders = temporaryVariable("ANTHROPIC_LOG", "debug");
let onlySpeaks = false; // the main thread is writing a reply that has no tool call so far
let wasSkipped = false; // the turn makes no request, and only adds its prompt to the conversation
let goesOn = false; // the next request follows tool calls or a blocked stop, which is what `--max-turns` counts

// From the files of settings alone, pty-claude could only guess these.
async function readControls(claude) {
  const { env, hooks } = await claude.settings.read();
  const telemetry = env?.CLAUDE_CODE_ENABLE_TELEMETRY ?? (await claude.getEnv.CLAUDE_CODE_ENABLE_TELEMETRY());
  return { telemetry, displayHooks: hooks?.MessageDisplay, pluginHooks: pluginHooksAt("MessageDisplay") };
}

async function askForVerdict(claude, e, main, signal) {
  if (isAgentEnded(e.agentId)) return { skip: true };
  const step = { main, index: e.index, model: e.model, goesOn, cost: await costSoFar(claude) };
  try {
    if (main) step.controls = await readControls(claude);
    else step.heir = await inheritingType(claude, e);
  } catch (error) {
    await giveUpIfMissing(claude, error);
  }
  const verdict = await askGuard(claude, "step", step, signal);
  if (!main) return withAgentsModel(e.agentId, verdict);
  setHasDisplayHooks(verdict.rewords);
  setPausesSchedules(verdict.pausesSchedules);
  return verdict;
}

export async function* send(claude, e, next) {
  const main = e.agentId === undefined;
  const verdict = await askForVerdict(claude, e, main, next.signal);
  if (main) wasSkipped = Boolean(verdict.skip);
  if (verdict.stop) await abortTurn(claude);
  if (verdict.stop || verdict.deny || verdict.skip) {
    return { turnId: e.turnId, index: e.index, answer: "", toolUses: [], stopReason: null, usage: null };
  }
  const deltas = main && options.deltas ? beginReport(claude) : undefined;
  const addText = main ? collectBlocks() : undefined;
  const stopLogging = main && options.logsLimits ? await logHeaders.set(claude) : undefined;
  const effort = e.effort !== undefined && verdict.effort; // some models take no effort
  const times = { sent: Date.now() };
  const stream = next({ ...e, ...(verdict.model && { model: verdict.model }), ...(effort && { effort }) });
  if (main) onlySpeaks = true;
  if (main) beginReplyCopy();
  let result, lastStopReason; // the result of an empty reply lacks the reason that its last chunk has
  try {
    for await (const chunk of stream) {
      if (chunk.kind === "stop") lastStopReason = chunk.stopReason;
      if (chunk.kind === "text") addText?.(chunk);
      if (chunk.kind === "tool" && main) onlySpeaks = false;
      if (chunk.kind === "tool" && !main) noteAgentsCall(chunk.id, e.agentId);
      deltas?.add(chunk);
      if (chunk.kind !== "engine") {
        times.content ??= Date.now();
        if (stopLogging) await stopLogging();
      }
      yield chunk;
      if (main && chunk.kind === "stop" && chunk.stopReason === "tool_use") flushSoon(claude);
    }
    result = await stream.result;
    if (main) goesOn = result.toolUses?.length > 0;
    return result;
  } finally {
    times.ended = Date.now();
    const ending = { usage: result?.usage, stopReason: result && lastStopReason };
    if (main) onlySpeaks = false;
    if (main) endReplyCopy(claude, ending);
    await stopLogging?.();
    const chunks = deltas?.finish();
    const told = tellWithCopies(claude, "stepped", { main, ...ending, chunks, times, cost: await costSoFar(claude) });
    if (!main || result?.stopReason !== "end_turn") await told;
  }
}

// Aborting a turn in which a command runs would move that command to the background.
export async function stopSpeaking(claude) {
  if (onlySpeaks) await abortTurn(claude);
}

export async function runStopHooks(e, next) {
  if (wasSkipped) return {};
  const result = await next(e);
  if (result.block !== undefined) goesOn = true;
  return result;
}
