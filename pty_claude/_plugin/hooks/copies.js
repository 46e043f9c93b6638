// Copies of the main thread's rows, which pty-claude reads when the transcript cannot be written.
import { tell } from "./bridge.js";
import { noteRow } from "./flush.js";
import { reportRow } from "./replies.js";

const COPY_DELAY_MS = 250; // within this time, most copies can go with a report that is sent anyway
const LARGEST_BATCH = 50000;
const LONGEST_INPUT = 200000;
const unsent = [];
let unsentSize = 0;
let copyCount = 0; // copies are numbered, so that a loss shows
let requestCount = 0;

export function tellWithCopies(claude, channel, payload) {
  unsentSize = 0;
  return tell(claude, channel, { ...payload, copies: unsent.splice(0) });
}

function sendCopies(claude) {
  if (unsent.length > 0) tellWithCopies(claude, "copies", {});
}

function addCopy(claude, copy, size) {
  if (unsent.push({ ...copy, number: copyCount++ }) === 1) claude.clock.after(COPY_DELAY_MS, () => sendCopies(claude));
  unsentSize += size;
  // A large batch can be refused for its size, so it must not share a message with a report that matters.
  if (unsentSize > LARGEST_BATCH) sendCopies(claude);
}

export function beginReplyCopy() {
  requestCount++;
}

export function endReplyCopy(claude, ended) {
  addCopy(claude, { request: requestCount, ended }, 0);
}

export async function copyRow(claude, e, next) {
  reportRow(e);
  noteRow(e);
  const stored = await next(e);
  if (e.agentId !== undefined || !stored.message || stored.message.type === "attachment") return stored;
  let { message } = stored;
  let size = JSON.stringify(message).length;
  if (size > LONGEST_INPUT && e.door !== "response") {
    message = { ...message, content: message.content.map(({ content, source, ...rest }) => rest) };
    size = JSON.stringify(message).length;
  }
  const copy = { uuid: stored.uuid, door: e.door, origin: e.origin, message, request: requestCount, at: Date.now() };
  addCopy(claude, copy, size);
  return stored;
}
