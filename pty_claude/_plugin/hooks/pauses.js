// A message joins a turn while that is paused after its tools. A run that gets no message is never paused.
import { ask } from "./bridge.js";

let isWanted = false;

export function pauseFromNowOn() {
  isWanted = true;
}

export async function afterTools(claude, e, next) {
  const result = await next(e);
  if (isWanted && !e.agent_id && !result.preventContinuation) await ask(claude, "paused");
  return result;
}
