// What the session and the model are offered: skills, servers, agents and instructions.
import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";
import { gate, idle, load, never } from "./fakes.mjs";

const LISTING = "Skills:\n- a: First.\n- note: a line of a's\n- p:b (alias): Second.\n- c\n- unlisted: Model only.";

async function attachment(claude, e, text) {
  return (await claude.fire("prompt.attachment", e, async () => ({ text }))).text;
}

async function listing(skills) {
  const claude = await load({ skills, lists: true });
  claude.$.command.list = async () => ["a", "p:b", "c"].map((name) => ({ name }));
  const breakdown = { skills: { skillFrontmatter: [{ name: "unlisted" }] } };
  claude.$.session.usage = async () => ({ context: { breakdown } });
  await claude.start();
  return attachment(claude, { type: "skill_listing" }, LISTING);
}

test("only the chosen skills are listed, each with all its lines", async () => {
  equal(await listing(["a", "c"]), "Skills:\n- a: First.\n- note: a line of a's\n- c");
  equal(await listing(["b", "unlisted"]), "Skills:\n- p:b (alias): Second.\n- unlisted: Model only.");
  equal(await listing([]), null);
});

test("the caller's workflow takes the place of plan mode's, on the main thread", async () => {
  const claude = await load({ planInstructions: "Ours." });
  const around = (workflow) => `Rules.\n## Plan Workflow\n\n${workflow}\n\n### Hand over`;
  equal(await attachment(claude, { type: "plan_mode" }, around("### One\n\n### Two")), around("Ours."));
  equal(await attachment(claude, { type: "plan_mode" }, "New."), "New.\n\nFollow this workflow instead:\n\nOurs.");
  equal(await attachment(claude, { type: "plan_mode", agentId: "agent" }, "Theirs."), "Theirs.");
});

test("a subagent gets its long prompt once", async () => {
  const claude = await load({ agentPrompts: [["writer", "Write."]] });
  claude.$.agent.list = async () => [{ id: "a", type: "writer" }, { id: "b", type: "other" }];
  for (const agentId of ["a", "b", "a"]) await claude.fire("turn.start", { agentId });
  deepEqual(claude.appended.map((row) => [row.agentId, row.message.content[0].text]), [["a", "Write."]]);
});

test("a hidden server's tools are neither offered nor described, until it is shown again", async () => {
  const claude = await load();
  const invalidated = [];
  claude.$.ui.invalidate = async (event) => invalidated.push(event);
  claude.$.tool.list = async () => ["Bash", "mcp__s__t", "mcp__s2__t"].map((name) => ({ name }));
  const offer = () => claude.fire("tool.offer", { tool: "mcp__s__t" }, async () => ({ isOffered: true }));
  await claude.start();
  const { tools, servers } = await claude.order("hide servers", { prefixes: { s: "mcp__s__" } });
  deepEqual([tools, servers, invalidated], [["Bash", "mcp__s2__t"], { s: "disabled" }, ["tool.offer"]]);
  deepEqual(await offer(), { isOffered: false, breakPromptCache: true });
  await claude.order("hide servers", { prefixes: {} });
  deepEqual(await offer(), { isOffered: true, breakPromptCache: true });
});

test("a server that is switched off is not started", async () => {
  const claude = await load({ serversOff: ["off"] });
  const connect = (server) => claude.fire("mcp.connect", { server }, async () => "started");
  deepEqual([(await connect("off")).value.reason, await connect("on")], ["disabled", "started"]);
});

test("the start waits to the end for a named server, and briefly for any other", async () => {
  const claude = await load({ awaitsServers: true, servers: ["named", "slow", "gone"], namedServers: ["named"] });
  const named = gate();
  claude.$.mcp.connect = async (name) => ({ named, slow: never(), gone: { reason: "unlisted" } })[name];
  claude.fire("session.start");
  await claude.pass(500);
  await claude.pass(5000);
  deepEqual(claude.bridge.said("ready"), []);
  named.open({ reason: "auth" });
  await idle();
  deepEqual(claude.bridge.said("ready")[0].servers, { named: "needs-auth", slow: "pending" });
});

test("hidden built-in agents are not described, and a command has its hint", async () => {
  const claude = await load({ hidesBuiltInAgents: true, lists: true });
  claude.$.command.list = async () => [{ name: "review" }];
  deepEqual(await claude.fire("agent.offer", { agent: "Plan", source: "built-in" }), { isOffered: false });
  await claude.fire("agent.offer", { agent: "mine", source: "user", description: "Mine." });
  await claude.fire("command.describe", { command: "review", argumentHint: "<file>" });
  await claude.start();
  const { agents, commands } = await claude.order("describe");
  deepEqual([agents, commands], [{ mine: "Mine." }, [{ name: "review", hint: "<file>" }]]);
});

test("a plugin is loaded without its monitors", async () => {
  const claude = await load();
  const plugin = { provides: { hooks: [], monitors: ["watch"] } };
  deepEqual(await claude.fire("plugin.register", plugin, async (e) => e.provides), { hooks: [], monitors: [] });
});
