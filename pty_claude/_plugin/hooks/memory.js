// Where Anthropic has switched that on, interactive mode asks the model once more after each answer, for something to
// remember. Print mode does not. It has no switch of its own, so auto memory is off from an answer to the turn's end.
import { temporaryVariable } from "./variables.js";

const noMemory = temporaryVariable("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1");

export async function* pauseAfterAnswer(claude, e, next) {
  if (e.agentId !== undefined) return yield* next(e);
  await noMemory.restore();
  const result = yield* next(e);
  if (!result?.toolUses?.length) await noMemory.set(claude);
  return result;
}

export async function resume(e, next) {
  if (e.agentId === undefined) await noMemory.restore();
  return next(e);
}
