import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";
import { gate, idle, load, started, text, toolCall } from "./fakes.mjs";

function notice(claude, task) {
  const e = { origin: { kind: "task-notification" }, text: `<task-id>${task}</task-id>` };
  return claude.fire("prompt.submit", e, async () => "entered");
}

test("an order that fails is reported, and the next is carried out", async () => {
  const claude = await started();
  claude.$.mcp.call = async (...call) => call;
  deepEqual(await claude.order("dance"), { error: "Error: unknown order dance" });
  deepEqual(await claude.order("call", { server: "s", tool: "t", arguments: { n: 1 } }), ["s", "t", { n: 1 }]);
});

test("a slow order does not hold back the next", async () => {
  const claude = await started();
  const slow = gate();
  claude.$.mcp.call = () => slow;
  claude.$.session.usage = async ({ breakdown }) => ({ context: { breakdown } });
  await claude.order("call");
  await claude.order("context", { detail: "full" });
  slow.open("late");
  await idle();
  deepEqual(claude.bridge.said("done"), [{ id: 2, value: "full" }, { id: 1, value: "late" }]);
});

test("the model is told of a stopped task, and its notice is dropped once", async () => {
  const claude = await started({ taskStopped: "stopped" });
  claude.$.tool.call = async () => ({});
  await claude.order("stop task", { task: "a" });
  equal(claude.appended[0].message.content[0].text, "The user has stopped the background task a.");
  deepEqual([await notice(claude, "a"), await notice(claude, "a")], [{ drop: "stopped" }, "entered"]);
});

test("a task that could not be stopped keeps its notice", async () => {
  const claude = await started();
  claude.$.tool.call = async () => ({ isError: true, text: "no such task" });
  deepEqual(await claude.order("stop task", { task: "a" }), { error: "Error: no such task" });
  deepEqual([await notice(claude, "a"), claude.appended], ["entered", []]);
});

test("only running agents are stopped", async () => {
  const claude = await started();
  const calls = [];
  claude.$.agent.list = async () => [{ id: "a", status: "running" }, { id: "b", status: "completed" }];
  claude.$.tool.call = async (call) => (calls.push(call), {});
  deepEqual(await claude.order("stop agents"), ["a"]);
  deepEqual(calls, [{ tool: "TaskStop", task_id: "a" }]);
});

test("a reply is cut short only while it has no tool call", async () => {
  const claude = await started();
  const counts = [];
  const interrupt = async () => (await claude.order("stop speaking"), counts.push(claude.aborted.length));
  await interrupt();
  await claude.step({}, [text("a"), interrupt, toolCall("call"), interrupt]);
  deepEqual(counts, [0, 1, 1]);
});

test("a shell may go back to its folder only if Claude Code allows the command", async () => {
  const claude = await started();
  const commands = [];
  Object.assign(claude.$.session, { cwd: async () => "/home/it's", root: async () => "/home" });
  for (const [decision, mayEnter] of [["allow", true], ["ask", false]]) {
    claude.$.tool.check = async ({ input }) => (commands.push(input.command), { decision });
    deepEqual(await claude.order("shell", { home: "/home" }), { folder: "/home/it's", mayEnter });
  }
  equal(commands[0], "cd '/home/it'\\''s'");
});

test("a shell that does not reach its folder is an error", async () => {
  const claude = await started();
  claude.$.session.cwd = async () => "/home";
  claude.$.tool.call = async () => ({ deny: "a rule" });
  const error = "Error: the shell could not go back to /a: a rule";
  deepEqual(await claude.order("enter", { folder: "/a" }), { error });
});

test("a standby gets a new conversation only if its servers are as they were", async () => {
  const claude = await load({ awaitsServers: true, servers: ["s"] });
  await claude.fire("mcp.connect", { server: "s" });
  await claude.pass(0);
  await claude.start();
  let loads = 0;
  claude.$.session.load = async () => (loads++, {});
  deepEqual([await claude.order("renew", { servers: { s: "connected" } }), loads], [undefined, 1]);
  deepEqual([await claude.order("renew", { servers: { s: "connected", gone: "connected" } }), loads], ["gone", 1]);
  claude.$.mcp.connect = async () => ({ reason: "crashed" });
  deepEqual([await claude.order("renew", { servers: { s: "failed" } }), loads], ["s", 1]);
});

test("the choice of models names no variable but the models', and counts a plugin's hooks", async () => {
  const claude = await started();
  claude.$.settings.read = async () => ({ env: { ANTHROPIC_DEFAULT_OPUS_MODEL: "o", SECRET: "s" } });
  claude.$.config.list = async () => [{ key: "model", options: ["opus"] }];
  await claude.fire("plugin.register", { provides: { hooks: [{ event: "PreModelSwitch" }], monitors: [] } });
  const settings = { env: { ANTHROPIC_DEFAULT_OPUS_MODEL: "o" } };
  deepEqual(await claude.order("model choice"), { own: "sonnet", aliases: ["opus"], settings, hasHooks: true });
});

test("a switch of model gives Claude Code's refusal", async () => {
  const claude = await started();
  claude.$.config.set = async ({ key, value }) => ({ deny: `no ${key} ${value}` });
  equal(await claude.order("begin switch", { model: "opus" }), "no model opus");
});

test("the main thread is paused after its tools only once that is ordered", async () => {
  const claude = await started();
  await claude.fire("classic.PostToolBatch");
  await claude.order("pause after tools");
  await claude.fire("classic.PostToolBatch", { agent_id: "a" });
  equal(claude.bridge.said("paused").length, 0);
  await claude.fire("classic.PostToolBatch");
  equal(claude.bridge.said("paused").length, 1);
});
