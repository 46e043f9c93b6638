import { deepEqual, rejects } from "node:assert/strict";
import { test } from "node:test";
import { failing, load, stop, text } from "./fakes.mjs";

const shout = async (e) => ({ displayContent: e.delta.toUpperCase() });

async function afterReply(rewords = true) {
  const claude = await load({ rewords: true });
  claude.bridge.answers.step = { rewords };
  await claude.step({}, [text("on"), text("e\n"), text("two", 2), stop()]);
  return claude;
}

function display(claude, piece, hook = shout) {
  return claude.fire("classic.MessageDisplay", { message_id: "m", index: 0, final: true, ...piece }, hook);
}

test("the hooks get each block whole, and the screen gets nothing before that", async () => {
  const claude = await afterReply();
  deepEqual(await display(claude, { delta: "one\nt", final: false }), { displayContent: "" });
  deepEqual(await display(claude, { delta: "wo", index: 1 }), { displayContent: "ONE\nTWO" });
  deepEqual(claude.bridge.channels().slice(-2), ["displaying", "displayed"]);
  deepEqual(claude.bridge.said("displayed"), [{ shown: [["one\n", "ONE\n"], ["two", "TWO"]] }]);
});

test("a text that is no known reply is one block, and stays as it is if no hook changes it", async () => {
  const claude = await afterReply();
  deepEqual(await display(claude, { delta: "other" }, async () => ({})), { displayContent: "other" });
  deepEqual(claude.bridge.said("displayed"), [{ shown: [["other", "other"]] }]);
});

test("the end is reported even if a hook fails", async () => {
  const claude = await afterReply();
  await rejects(display(claude, { delta: "one\ntwo" }, failing(new Error("broken"))), /broken/);
  deepEqual(claude.bridge.said("displayed"), [{ shown: [] }]);
});

test("pieces pass straight through for a subagent, and where the verdict knows of no hook", async () => {
  const piece = { delta: "a", final: false };
  deepEqual(await display(await afterReply(), { ...piece, agent_id: "agent" }), { displayContent: "A" });
  deepEqual(await display(await afterReply(false), piece), { displayContent: "A" });
});

test("a plugin's display hooks are reported once, however often it is loaded", async () => {
  const claude = await load();
  const plugin = { root: "/p", provides: { hooks: [{ event: "MessageDisplay" }, { event: "Stop" }], monitors: [] } };
  await claude.fire("plugin.register", plugin);
  await claude.fire("plugin.register", plugin);
  await claude.step();
  deepEqual(claude.bridge.said("step")[0].controls.pluginHooks, [{ event: "MessageDisplay", root: "/p" }]);
});
