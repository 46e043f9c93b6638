import { deepEqual, equal, match } from "node:assert/strict";
import { test } from "node:test";
import { failing, load, stop, toolCall, typed } from "./fakes.mjs";

const CALL = { tool: "Bash", input: { command: "ls" }, tool_use_id: "call" };
const check = (claude, decision, signal) => claude.fire("tool.check", CALL, async () => ({ decision }), signal);

async function inTurn(answers, options) {
  const claude = await load(options);
  Object.assign(claude.bridge.answers, answers);
  await claude.fire("turn.start", { turnId: "turn" });
  return claude;
}

for (const [what, step, aborted] of [
  ["has no answer", failing(new Error("reset")), ["turn"]],
  ["has an answer that is not JSON", () => undefined, ["turn"]],
  ["says stop", { stop: "limit" }, ["turn"]],
  ["says skip", { skip: true }, []],
]) {
  test(`no request is made if its guard ${what}`, async () => {
    const claude = await inTurn({ step });
    equal((await claude.step()).request, undefined);
    deepEqual(claude.aborted, aborted);
  });
}

test("a call whose guard has no answer is denied, and the turn stops", async () => {
  const claude = await inTurn({ check: failing(new Error("reset")) });
  const { decision, reason } = await check(claude, "allow");
  deepEqual([decision, claude.aborted], ["deny", ["turn"]]);
  match(reason, /could not be reached/);
});

test("a guard that an interrupt cuts off refuses, and aborts nothing more", async () => {
  const claude = await inTurn({ check: failing(new Error("aborted")), step: failing(new Error("aborted")) });
  equal((await check(claude, "allow", { aborted: true })).decision, "deny");
  equal((await claude.step({}, [], { aborted: true })).request, undefined);
  deepEqual(claude.aborted, []);
});

test("a call whose check throws is denied", async () => {
  const claude = await inTurn({});
  equal((await claude.fire("tool.check", CALL, failing(new Error("broken")))).decision, "deny");
});

for (const [theirs, ours, decision] of [
  ["allow", {}, "allow"],
  ["ask", {}, "ask"],
  ["deny", {}, "deny"],
  ["allow", { ask: "why" }, "ask"],
  ["allow", { deny: "why" }, "deny"],
  ["ask", { deny: "why" }, "deny"],
  ["allow", { stop: "why", ask: "why" }, "deny"],
  ["ask", { decision: "allow", allow: true }, "ask"],
  ["deny", { decision: "allow", allow: true }, "deny"],
]) {
  test(`Claude Code's ${theirs} and our ${JSON.stringify(ours)} make ${decision}`, async () => {
    const claude = await inTurn({ check: ours });
    equal((await check(claude, theirs)).decision, decision);
    deepEqual(claude.bridge.channels(), decision === "ask" ? ["check", "checked"] : ["check"]);
  });
}

test("a call is judged anew when the guard asks for that", async () => {
  const claude = await inTurn({ check: ({ verdict }) => ({ again: verdict.decision === "allow" }) });
  const decisions = ["allow", "deny"];
  deepEqual(await claude.fire("tool.check", CALL, async () => ({ decision: decisions.shift() })), { decision: "deny" });
});

test("a subagent's call is known as its own, and can end it without ending the turn", async () => {
  const claude = await inTurn({ check: { deny: "deferred", endsAgent: true } });
  await claude.step({ agentId: "agent" }, [toolCall("call"), stop("tool_use")]);
  await check(claude, "allow");
  equal(claude.bridge.said("check")[0].main, false);
  equal((await claude.step({ agentId: "agent" })).request, undefined);
  await claude.fire("turn.complete", { agentId: "agent" });
  equal((await claude.step({ agentId: "agent" })).request.agentId, "agent");
  deepEqual(claude.aborted, []);
});

test("the user's hooks decide a permission first", async () => {
  const claude = await inTurn({ permission: { decision: "ours" } });
  const decide = (theirs) => claude.fire("classic.PermissionRequest", {}, async () => theirs);
  deepEqual([await decide({ decision: "theirs" }), await decide({})], [{ decision: "theirs" }, { decision: "ours" }]);
  deepEqual(claude.bridge.channels(), ["asking", "asked", "asking", "permission", "asked"]);
});

test("a request goes on from the last after tool calls or a blocked stop", async () => {
  const claude = await inTurn({});
  await claude.step({}, [toolCall("call"), stop("tool_use")]);
  await claude.step({}, [stop()]);
  await claude.fire("classic.Stop", {}, async () => ({ block: "more" }));
  await claude.step({}, [stop()]);
  await claude.fire("classic.Stop");
  await claude.step({}, [stop()]);
  deepEqual(claude.bridge.said("step").map((step) => step.goesOn), [false, true, true, false]);
});

test("the Stop hooks do not run after a skipped request", async () => {
  const claude = await inTurn({ step: { skip: true } });
  await claude.step();
  deepEqual(await claude.fire("classic.Stop", {}, async () => ({ block: "more" })), {});
});

test("a request gets the verdict's model, and its effort if the model takes one", async () => {
  const claude = await inTurn({ step: { model: "opus", effort: "low" } });
  deepEqual((await claude.step({ effort: "high" })).request, { index: 0, model: "opus", effort: "low" });
  deepEqual((await claude.step()).request, { index: 0, model: "opus" });
});

test("a subagent inherits the model once, unless its call names one", async () => {
  const claude = await inTurn({ step: { model: "opus" } }, { switchesModels: true });
  claude.$.agent.list = async () => ["heir", "named"].map((id) => ({ id, description: id, type: "Explore" }));
  await claude.fire("agent.spawn", { description: "named", model: "sonnet" });
  await claude.step({ agentId: "named" });
  await claude.step({ agentId: "heir" });
  claude.bridge.answers.step = { model: "haiku" };
  equal((await claude.step({ agentId: "heir" })).request.model, "opus");
  deepEqual(claude.bridge.said("step").map((step) => step.heir), [undefined, "Explore", undefined]);
});

test("a prompt that is held back does not enter", async () => {
  const claude = await inTurn({ entering: { drop: "later" } }, { guardsOpening: true });
  deepEqual(await claude.fire("prompt.submit", typed("hi"), failing(new Error("entered"))), { drop: "later" });
});

test("a prompt that overflows the context window stops the turn", async () => {
  const claude = await inTurn({});
  await claude.fire("session.append", { message: { name: "prompt_as_file" } });
  deepEqual(claude.aborted, ["turn"]);
});

test("only an accepted answer to the schema ends the turn", async () => {
  const claude = await inTurn({});
  const run = (result) => claude.fire("tool.run", { tool: "mcp__pty-claude__StructuredOutput" }, async () => result);
  deepEqual(await run({ result: "ok" }), { result: "ok", isEnd: true });
  deepEqual(await run({ result: "no", isError: true }), { result: "no", isError: true });
});
