// Tells pty-claude of the main thread's reply while it is written: its chunks, and each block once it is whole.
import { askAtOnce, sendNothingBefore } from "./bridge.js";

const LARGEST_BLOCK = 1000000; // Claude Code sends no request above 4 MiB, and a server tool can fetch a whole PDF
let live; // the report on the request that is under way

// These hold up no words, so they go with the next chunk or with the reply's end. A tool would wait for their message.
function canWait({ kind, block }) {
  return kind === "stop" || (["text", "thinking", "tool_use"].includes(block?.type) && !block.citations);
}

class Report {
  #unsent = [];
  #sending = Promise.resolve();
  #isBatchDue = false;
  #opaque = 0;

  constructor(claude) {
    this.claude = claude;
  }

  // The reply does not wait for its chunks to be sent. Those that come while one batch is on its way form the next.
  add(chunk) {
    if (chunk.kind === "engine") return void this.#opaque++;
    this.#unsent.push({ ...chunk, skipped: this.#opaque });
    this.#opaque = 0;
    if (this.#isBatchDue || canWait(chunk)) return;
    this.#isBatchDue = true;
    this.#sending = this.#sending.then(() => this.#sendBatch()).catch(() => {}); // a guard notices a dead bridge
  }

  #sendBatch() {
    this.#isBatchDue = false;
    return askAtOnce(this.claude, "chunks", { chunks: this.#unsent.splice(0) });
  }

  // Gives the chunks that no batch will take.
  finish() {
    if (live === this) live = undefined;
    sendNothingBefore(this.#sending);
    return this.#isBatchDue ? [] : this.#unsent.splice(0);
  }
}

export const beginReport = (claude) => (live = new Report(claude));

// A tool call's input has come in chunks already.
function withoutBulk(block) {
  if (block.type === "tool_use") return { ...block, input: {} };
  if (JSON.stringify(block).length <= LARGEST_BLOCK) return block;
  const { content, text, thinking, ...rest } = block;
  return rest;
}

// Claude Code adds a block's row at the block's end, and a notice before it tries a request again.
export function reportRow({ agentId, door, message, origin, uuid }) {
  if (!live || agentId !== undefined) return;
  if (door === "notice" && message.name === "api_error") live.add({ kind: "retry" });
  if (door !== "response") return;
  if (origin.model === "<synthetic>") return live.add({ kind: "error" });
  for (const block of message.content) live.add({ kind: "block", row: uuid, block: withoutBulk(block) });
}
