import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";
import { idle, load, stop } from "./fakes.mjs";

function append(claude, door, { type = "user", content = [], ...rest } = {}) {
  const e = { door, message: { type, content }, ...rest };
  return claude.fire("session.append", e, async ({ message }) => ({ uuid: door, message }));
}

const copies = (claude) => claude.bridge.messages.flatMap(({ payload }) => payload.copies ?? []);

test("copies are numbered without a gap, name their request, and go with the next report", async () => {
  const claude = await load();
  await append(claude, "prompt");
  await claude.step({}, [() => append(claude, "response"), stop("tool_use")]);
  await append(claude, "tool-result");
  await claude.step({}, [stop()]);
  await claude.pass(250);
  const ended = (stopReason) => ({ usage: { output_tokens: 1 }, stopReason });
  deepEqual(
    copies(claude).map((copy) => [copy.number, copy.request, copy.uuid ?? copy.ended]),
    [[0, 0, "prompt"], [1, 1, "response"], [2, 1, ended("tool_use")], [3, 1, "tool-result"], [4, 2, ended("end_turn")]],
  );
  deepEqual(claude.bridge.channels(), ["step", "stepped", "step", "stepped"]);
});

test("copies that no report takes are sent together after a delay", async () => {
  const claude = await load();
  await append(claude, "prompt");
  await append(claude, "note");
  await claude.pass(249);
  deepEqual(claude.bridge.channels(), []);
  await claude.pass(250);
  deepEqual([claude.bridge.channels(), copies(claude).length], [["copies"], 2]);
});

test("a large copy is sent at once, apart from the next report", async () => {
  const claude = await load();
  await append(claude, "prompt", { content: [{ text: "x".repeat(60000) }] });
  await append(claude, "note");
  await claude.fire("turn.complete");
  await idle();
  const sent = claude.bridge.messages.map(({ channel, payload }) => [channel, payload.copies.map((copy) => copy.uuid)]);
  deepEqual(sent, [["copies", ["prompt"]], ["complete", ["note"]]]);
});

test("a huge tool result is copied without its content, and a huge reply whole", async () => {
  const claude = await load();
  const content = [{ tool_use_id: "call", content: "x".repeat(200001) }];
  const stored = await append(claude, "tool-result", { content });
  await append(claude, "response", { content });
  await claude.pass(250);
  deepEqual(copies(claude).map((copy) => copy.message.content), [[{ tool_use_id: "call" }], content]);
  equal(stored.message.content, content);
});

test("attachments and a subagent's work are not copied", async () => {
  const claude = await load();
  await append(claude, "note", { type: "attachment" });
  await claude.step({ agentId: "agent" }, [() => append(claude, "response", { agentId: "agent" }), stop()]);
  await claude.pass(250);
  deepEqual(copies(claude), []);
});

test("a price is reported once, without the attributes that name the user", async () => {
  const claude = await load();
  const attributes = { cost_usd: 1, "user.email": "a@example.com" };
  await claude.fire("telemetry.log", { to: "collector", event: "api_request", attributes });
  await claude.fire("turn.complete");
  await claude.fire("turn.complete");
  await idle();
  deepEqual(claude.bridge.said("complete").map((report) => report.priced), [[{ cost_usd: 1 }], []]);
});
