// The user's MessageDisplay hooks. Interactive mode gives them a few lines at a time, and print mode each block whole.
import { ask } from "./bridge.js";

const KEPT_REPLIES = 8;
const piecesByMessage = new Map();
const replies = []; // the text blocks of the last few, since the pieces do not show where a block ends
let hasDisplayHooks = false;

export function setHasDisplayHooks(has) {
  hasDisplayHooks = has;
}

// Gives a function that takes the text chunks of a new reply, or nothing if no hook will need them.
export function collectBlocks() {
  if (!hasDisplayHooks) return undefined;
  const blocks = [];
  if (replies.push(blocks) > KEPT_REPLIES) replies.shift();
  return (chunk) => (blocks[chunk.index] = (blocks[chunk.index] ?? "") + chunk.text);
}

export async function show(claude, e, next) {
  if (!hasDisplayHooks || e.agent_id) return next(e);
  const pieces = piecesByMessage.get(e.message_id) ?? [];
  pieces[e.index] = e.delta;
  piecesByMessage.set(e.message_id, pieces);
  // The screen gets nothing that the hooks have not seen, since an error or a bug report may quote it.
  if (!e.final) return { displayContent: "" };
  piecesByMessage.delete(e.message_id);
  const whole = pieces.join("");
  const blocks = replies.findLast((each) => each.join("") === whole) ?? [whole];
  const shown = [];
  await ask(claude, "displaying");
  try {
    for (const delta of blocks.filter(Boolean)) {
      shown.push([delta, (await next({ ...e, index: 0, delta })).displayContent ?? delta]);
    }
  } finally {
    await ask(claude, "displayed", { shown });
  }
  return { displayContent: shown.map(([, text]) => text).join("") };
}
