import { deepEqual, equal, notEqual, rejects } from "node:assert/strict";
import { test } from "node:test";
import { failing, gate, idle, load, started, stop, text, toolCall, typed } from "./fakes.mjs";

// The first requests get these outcomes, and later ones reach the bridge. Gives the list of all requests.
function beginWith(claude, outcomes) {
  const requests = [];
  claude.$.http.fetch = (url, init) => {
    requests.push([url, init]);
    return outcomes.length > 0 ? outcomes.shift()() : claude.bridge.fetch(url, init);
  };
  return requests;
}

const submit = (claude) => claude.fire("prompt.submit", typed("hi"), async (e) => e);

test("the start greets, describes the session, and keeps two requests open", async () => {
  const { bridge } = await started();
  deepEqual(bridge.channels(), ["loaded", "ready", "alive", "order"]);
  const [{ load: id }] = bridge.said("loaded");
  deepEqual([bridge.said("alive"), bridge.said("order")], [[{ load: id }], [{ load: id }]]);
  notEqual((await started()).bridge.said("loaded")[0].load, id);
});

test("each message has the next mark, in its body and in its path", async () => {
  const { bridge } = await started();
  const [{ load: id }] = bridge.said("loaded");
  deepEqual(
    bridge.messages.map(({ url, mark }) => [url, mark]),
    ["loaded", "ready", "alive", "order"].map((channel, n) => [`http://pty-claude/${channel}/${id}-${n}`, [id, n]]),
  );
});

test("a slow report holds back later messages, but not the hook that made it", async () => {
  const claude = await load();
  const slow = gate();
  claude.bridge.answers.stepped = () => slow;
  await claude.step({}, [stop()]);
  await claude.fire("turn.complete");
  const submitted = submit(claude);
  await idle();
  deepEqual(claude.bridge.channels(), ["step", "stepped"]);
  slow.open({});
  await submitted;
  deepEqual(claude.bridge.channels(), ["step", "stepped", "complete", "prompt"]);
});

test("a reply's tools wait until its end has been reported", async () => {
  const claude = await load();
  const slow = gate();
  claude.bridge.answers.stepped = () => slow;
  let hasEnded = false;
  const step = claude.step({}, [toolCall("a"), stop("tool_use")]).then(() => (hasEnded = true));
  await claude.pass(0);
  equal(hasEnded, false);
  slow.open({});
  await step;
});

test("a reply with tool calls gets a row after it, unless a result brings one", async () => {
  const claude = await load();
  await claude.step({}, [toolCall("quick"), stop("tool_use")]);
  await claude.fire("session.append", { door: "tool-result" });
  await claude.pass(100);
  deepEqual(claude.appended, []);
  await claude.step({}, [toolCall("slow"), stop("tool_use")]);
  await claude.pass(100);
  equal(claude.appended[0].message.name, "pty-claude.flush");
});

test("a call that needs permission has its row at once", async () => {
  const claude = await load();
  const check = () => claude.fire("tool.check", { tool_use_id: "a" }, async () => ({ decision: "ask" }));
  await claude.step({}, [toolCall("a"), check, stop("tool_use")]);
  await claude.pass(0);
  await claude.step({}, [toolCall("a"), stop("tool_use")]);
  await check();
  await claude.pass(0);
  equal(claude.appended.length, 2);
  await claude.pass(100);
  equal(claude.appended.length, 2);
});

test("a lost report does not hold back the next", async () => {
  const claude = await load();
  beginWith(claude, [failing(new Error("reset"))]);
  await claude.fire("turn.complete");
  await submit(claude);
  deepEqual(claude.bridge.channels(), ["prompt"]);
});

const batch = ([skipped, ...chunks]) => ({ chunks: chunks.map((chunk) => ({ ...chunk, skipped })) });

test("chunks go out in order and in batches, before the reply's end", async () => {
  const claude = await load({ deltas: true });
  const slow = gate();
  claude.bridge.answers.chunks = () => slow;
  const [a, b, engine] = [text("a"), text("b"), { kind: "engine" }];
  const { chunks } = await claude.step({}, [engine, a, idle, b, stop(), idle, () => slow.open({})]);
  deepEqual(chunks, [engine, a, b, stop()]);
  deepEqual(claude.bridge.said("chunks"), [[1, a], [0, b, stop()]].map(batch));
  equal(claude.bridge.channels().at(-1), "stepped");
});

test("a block's end and the stop go with the reply's end", async () => {
  const claude = await load({ deltas: true });
  const row = { door: "response", origin: {}, message: { content: [{ type: "text", text: "a" }] } };
  await claude.step({}, [text("a"), idle, () => claude.fire("session.append", row), idle, stop()]);
  deepEqual(claude.bridge.channels(), ["step", "chunks", "stepped"]);
  deepEqual(claude.bridge.said("stepped")[0].chunks.map((chunk) => chunk.kind), ["block", "stop"]);
});

test("each whole block and each failure is told in its place, and without its bulk", async () => {
  const claude = await load({ deltas: true });
  const row = (door, message, more) => () => claude.fire("session.append", { door, message, uuid: "id", ...more });
  const block = (each, more) => row("response", { content: [each] }, { origin: { model: "sonnet" }, ...more });
  await claude.step({}, [
    row("notice", { name: "api_error" }),
    block({ type: "tool_use", input: { large: true } }),
    block({ type: "web_fetch_tool_result", content: "x".repeat(2000000) }),
    block({ type: "text" }, { agentId: "agent" }),
    block({ type: "text" }, { origin: { model: "<synthetic>" } }),
  ]);
  const told = claude.bridge.said("chunks").flatMap(({ chunks }) => chunks.map((chunk) => chunk.block ?? chunk.kind));
  deepEqual(told, ["retry", { type: "tool_use", input: {} }, { type: "web_fetch_tool_result" }, "error"]);
});

test("after a 202 the same request is made again, however often", async () => {
  const claude = await load();
  claude.bridge.answers.prompt = { text: "meant" };
  const requests = beginWith(claude, Array(30).fill(async () => ({ status: 202, text: "" })));
  equal((await submit(claude)).text, "meant");
  deepEqual(requests, Array(31).fill(requests[0]));
  equal(requests[0][1].socketPath, "/run/bridge");
});

test("a missing socket is dialled 20 more times", async () => {
  const missing = (times) => Array(times).fill(failing(new Error("connect ENOENT")));
  const claude = await load();
  beginWith(claude, missing(20));
  equal((await submit(claude)).text, "hi");
  beginWith(claude, missing(21));
  await rejects(submit(claude), /ENOENT/);
});

test("a request that may have arrived is not made again", async () => {
  const claude = await load();
  const requests = beginWith(claude, [failing(new Error("ECONNRESET"))]);
  await rejects(submit(claude), /ECONNRESET/);
  equal(requests.length, 1);
});

test("the module gives up at a call that the release lacks, and not at one that fails", async () => {
  const claude = await load();
  claude.$.session.usage = failing(new Error("aborted"));
  await claude.fire("turn.complete");
  delete claude.$.session.usage;
  await claude.fire("turn.complete");
  await idle();
  deepEqual(claude.bridge.channels(), ["complete", "failed", "complete"]);
  equal(claude.bridge.said("complete")[0].cost, null);
});
