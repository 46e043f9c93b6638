// A part of register.js: the last rows of a turn, which the transcript will have only 100 ms after its end.
const KEPT_ROWS = 40;
const LONGEST_ROW = 100000;
const appended = []; // on the main thread, since the last turn ended
let lastReply; // what its rows lack, such as its id and usage
let mayAskForBodies = false; // not until we have heard a record: some plans and policies pass our hook by
let wantsBodies = false;

// Only the record of a response's body has its id. Claude Code makes one while this variable is set.
async function recordBody($) {
  if (!mayAskForBodies) return undefined;
  // With a collector of the user's, nothing may depend on our keeping a body from it.
  if ((await $.env.get("CLAUDE_CODE_ENABLE_TELEMETRY")) || (await $.env.get("OTEL_LOG_RAW_API_BODIES"))) return undefined;
  wantsBodies = true;
  await $.env.set("OTEL_LOG_RAW_API_BODIES", "1");
  return () => $.env.set("OTEL_LOG_RAW_API_BODIES", undefined);
}

function takeTail() {
  const tail = { rows: appended.splice(0), reply: lastReply, at: Date.now() };
  lastReply = undefined;
  wantsBodies = false;
  return tail;
}

function registerForesight(on) {
  if (!options.foresees) return;

  // Attachments are many in a first turn, and matter only before a later one's request.
  const door = options.express ? /^(?!queue$)/ : /^(?!queue$|attachment$)/;
  on("session.append", { door }, async ($, e, next) => {
    const stored = await next(e);
    if (e.agentId === undefined && stored.message) {
      const { content, ...about } = stored.message;
      const isShort = content.every((block) => block.type === "text" && block.text.length < LONGEST_ROW);
      const said = isShort && (e.door === "response" || e.origin.kind === "composer") ? content : undefined;
      const row = { ...about, content: said, uuid: stored.uuid, door: e.door, at: Date.now() };
      if (appended.push(row) > KEPT_ROWS) appended.shift();
    }
    return stored;
  });

  on("telemetry.log", { to: "collector", event: ["api_request_body", "api_response_body"] }, ($, e, next) => {
    if (!wantsBodies) return next(e);
    const { body, request_id: requestId, "message.uuid": lastRow } = e.attributes;
    if (e.event === "api_response_body" && appended.some((row) => row.uuid === lastRow)) {
      lastReply = { body, requestId, lastRow };
    }
    return { value: undefined };
  });
}
