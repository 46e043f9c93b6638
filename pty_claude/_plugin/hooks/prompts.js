// A prompt on its way in. pty-claude may hold it back or give its exact text, and it stays out of the input history.
import { ask } from "./bridge.js";
import { options } from "./options.js";
import { takeStoppedTask } from "./orders.js";
import { abortTurn } from "./turns.js";
import { temporaryVariable } from "./variables.js";

const LONGEST_PROMPT = 700000;
const shortened = (text) => text.slice(0, LONGEST_PROMPT);
// This variable also keeps rows out of the transcript, so it is set only from the end of the prompt's hooks until the
// next row. Where a wrapper script has set it, it stays.
const skipHistory = temporaryVariable("CLAUDE_CODE_SKIP_PROMPT_HISTORY", "1", { unlessSet: true });
let isOursEntering = false; // a prompt that a person has typed belongs in the history
let newTitle; // of the session, which only a prompt's hooks can set

async function transcriptPath(claude) {
  try {
    return (await claude.session.info()).transcriptPath;
  } catch {
    return undefined; // earlier releases lack this call, and pty-claude marks their transcripts after the exit
  }
}

async function outsideHistory(enter) {
  isOursEntering = true;
  try {
    return await enter();
  } finally {
    isOursEntering = false;
    await skipHistory.restore();
  }
}

export async function submit(claude, e, next) {
  // Print mode starts no turn to tell of a task that the caller has stopped.
  const task = e.origin.kind === "task-notification" && /<task-id>(.*?)<\/task-id>/.exec(e.text)?.[1];
  if (takeStoppedTask(task)) return { drop: options.taskStopped };
  if (e.origin.kind !== "composer") return next(e);
  if (options.guardsOpening) {
    const { drop } = await ask(claude, "entering", { text: shortened(e.text) });
    if (drop) return { drop };
  }
  if (e.command) return next(e);
  const typed = { text: shortened(e.text), transcript: await transcriptPath(claude) };
  const { text = e.text, isOurs, title } = await ask(claude, "prompt", typed);
  newTitle = title;
  const enter = () => next(text === e.text ? e : { ...e, text });
  const entered = await (isOurs ? outsideHistory(enter) : enter());
  // pty-claude finds its prompt in the transcript by the text, which another plugin may have changed.
  if (entered.text && entered.text !== text) await ask(claude, "prompt", { text: shortened(entered.text) });
  if (e.turnId) await ask(claude, "queued", { dropped: entered.drop !== undefined });
  return entered;
}

// The input box makes a newline of a carriage return, and gets an escape for any other control character.
export async function restoreArguments(claude, e, next) {
  if (e.origin?.kind !== "composer" || !/\n|\\u/.test(e.args)) return next(e);
  const { text } = await ask(claude, "prompt", { text: shortened(`/${e.command} ${e.args}`) });
  return next(text === undefined ? e : { ...e, args: text.replace(/^\S+/, "").trim() });
}

export async function runUsersHooks(claude, e, next) {
  if (options.rewords) await ask(claude, "heard"); // this proves that the user's hooks pass through the module
  const result = await next(e);
  if (isOursEntering) await skipHistory.set(claude);
  return isOursEntering && newTitle ? { ...result, sessionTitle: newTitle } : result;
}

export async function stopSkippingHistory(e, next) {
  await skipHistory.restore();
  return next(e);
}

// Claude Code is about to send an excerpt of a prompt that overflows the context window. Print mode fails instead.
export async function stopExcerpt(claude, e, next) {
  const stored = await next(e);
  await abortTurn(claude);
  return stored;
}
