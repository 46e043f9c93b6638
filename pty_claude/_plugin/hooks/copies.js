// A part of register.js: copies of the main thread's rows, for when the transcript cannot be written.
const COPY_DELAY_MS = 250; // most copies go with a report that is sent anyway
const SMALL_COPY = 50000;
const LONGEST_INPUT = 200000;
const uncopied = [];
let uncopiedSize = 0;
let copies = 0; // they are numbered, so that a loss shows
let requests = 0;

function takeCopies() {
  uncopiedSize = 0;
  return uncopied.splice(0);
}

function sendCopies($) {
  if (uncopied.length > 0) tell($, "copies", {});
}

function addCopy($, copy, size) {
  if (uncopied.push({ ...copy, number: copies++ }) === 1) $.clock.after(COPY_DELAY_MS, () => sendCopies($));
  uncopiedSize += size;
  // A report can be refused for its size, and must not take one with it that we depend on.
  if (uncopiedSize > SMALL_COPY) sendCopies($);
}

function beginReplyCopy() {
  requests++;
}

function endReplyCopy($, usage, stopReason) {
  addCopy($, { request: requests, ended: { usage, stopReason } }, 0);
}

function registerCopies(on) {
  on("session.append", { door: /^(prompt|command|response|tool-result|note|notice)$/ }, async ($, e, next) => {
    const stored = await next(e);
    if (e.agentId !== undefined || !stored.message || stored.message.type === "attachment") return stored;
    let { message } = stored;
    let size = JSON.stringify(message).length;
    if (size > LONGEST_INPUT && e.door !== "response") {
      message = { ...message, content: message.content.map(({ content, source, ...rest }) => rest) };
      size = JSON.stringify(message).length;
    }
    addCopy($, { uuid: stored.uuid, door: e.door, origin: e.origin, message, request: requests, at: Date.now() }, size);
    return stored;
  });
}
