// A reply with tool calls is written to the transcript only when the next row arrives, which can be after a long tool
// run or a permission dialog. So we add a row, unless a quick tool brings one first: each row costs a redraw.
const PATIENCE_MS = 100;
let unwritten; // stands for the last reply, until a row has followed it
let isAwaited = false; // one of its calls needs permission, and whoever decides is to see the call first

// Neither of these rows is sent to the model. Older releases refuse the first, which has no text.
async function flush(claude) {
  unwritten = undefined;
  isAwaited = false;
  try {
    await claude.session
      .appendFlushRow()
      .catch(() => claude.session.append({ message: { type: "system", content: [{ type: "text", text: " " }] } }));
  } catch {
    // The reply still shows, only later.
  }
}

export function flushSoon(claude) {
  const reply = (unwritten = {});
  claude.clock.after(isAwaited ? 0 : PATIENCE_MS, () => unwritten === reply && flush(claude));
}

export function hurryFlush(claude) {
  isAwaited = true;
  if (unwritten) flushSoon(claude);
}

export function noteRow({ agentId, door }) {
  if (agentId === undefined && door === "tool-result") unwritten = undefined;
}
