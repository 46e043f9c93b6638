import { deepEqual, equal, rejects } from "node:assert/strict";
import { test } from "node:test";
import { failing, gate, idle, load, text, typed } from "./fakes.mjs";

const BACKGROUND = "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS";
const CRON = "CLAUDE_CODE_DISABLE_CRON";
const HISTORY = "CLAUDE_CODE_SKIP_PROMPT_HISTORY";

// Gives the history variable's value in the user's hooks, after them, at the prompt's row, and at the end.
async function historyVariable(claude, { isOurs, hasRow = true }) {
  const values = [];
  const look = async () => values.push(claude.env[HISTORY]);
  claude.bridge.answers.prompt = { isOurs };
  await claude.fire("prompt.submit", typed("hi"), async (e) => {
    await claude.fire("classic.UserPromptSubmit", {}, look);
    await look();
    if (hasRow) await claude.fire("session.append", {}, look);
    return e;
  });
  await look();
  return values;
}

test("the history is off only between our prompt's hooks and its row", async () => {
  deepEqual(await historyVariable(await load(), { isOurs: true }), [undefined, "1", undefined, undefined]);
});

test("the history comes back on after a prompt that has no row", async () => {
  deepEqual(await historyVariable(await load(), { isOurs: true, hasRow: false }), [undefined, "1", undefined]);
});

test("the history stays on for a person's prompt", async () => {
  deepEqual(await historyVariable(await load(), { isOurs: false }), Array(4).fill(undefined));
});

test("the history stays off where it was off already", async () => {
  const claude = await load();
  claude.env[HISTORY] = "true";
  deepEqual(await historyVariable(claude, { isOurs: true }), Array(4).fill("true"));
});

test("headers are logged until the reply begins, or fails", async () => {
  const claude = await load({ logsLimits: true });
  claude.env.ANTHROPIC_LOG = "warn";
  const values = [];
  const look = () => values.push(claude.env.ANTHROPIC_LOG);
  await claude.step({}, [{ kind: "engine" }, look, text("a"), look]);
  await rejects(claude.step({}, [look, failing(new Error("overloaded"))]), /overloaded/);
  look();
  deepEqual(values, ["debug", "warn", "debug", "warn"]);
});

test("a skill starts in the foreground, and the variable goes when it fails", async () => {
  const claude = await load({ ownCommands: ["clear"] });
  const run = (command) => claude.fire("command.run", { command }, async () => claude.env[BACKGROUND]);
  deepEqual([await run("review"), await run("clear")], ["1", undefined]);
  await rejects(claude.fire("tool.call", { tool: "Skill" }, failing(new Error("broken"))), /broken/);
  deepEqual(claude.env, {});
});

test("a forked skill's own turn may use the background", async () => {
  const claude = await load();
  const turn = () => claude.fire("turn.start", { agentId: "fork" }, async () => ({ ...claude.env }));
  deepEqual(await claude.fire("tool.call", { tool: "Skill" }, turn), {});
});

test("of two skills that overlap, the first does not take the variable from the second", async () => {
  const claude = await load();
  claude.env[BACKGROUND] = "0";
  const skills = [gate(), gate()];
  for (const skill of skills) {
    claude.fire("tool.call", { tool: "Skill" }, () => skill);
    await idle();
  }
  for (const [skill, value] of [[skills[0], "1"], [skills[1], "0"]]) {
    skill.open();
    await idle();
    equal(claude.env[BACKGROUND], value);
  }
});

test("schedules pause between the main thread's turns, if the verdict says so", async () => {
  const claude = await load();
  const after = async (event, e) => (await claude.fire(event, e), claude.env[CRON]);
  equal(await after("turn.complete"), undefined);
  claude.bridge.answers.step = { pausesSchedules: true };
  await claude.step();
  deepEqual([await after("turn.complete"), await after("turn.complete")], ["1", "1"]);
  deepEqual([await after("turn.start", { agentId: "agent" }), await after("turn.start")], ["1", undefined]);
});

for (const event of ["session.start", "classic.SessionStart", "mcp.connect"]) {
  test(`the key and the cloud's models are back before ${event} goes on`, async () => {
    const cloudModels = { ANTHROPIC_DEFAULT_OPUS_MODEL: "shell", ANTHROPIC_DEFAULT_SONNET_MODEL: "shell" };
    const claude = await load({ restoresKey: true, cloudModels });
    claude.env.ANTHROPIC_DEFAULT_HAIKU_MODEL = "substitute";
    claude.$.settings.read = async () => ({ env: { ANTHROPIC_DEFAULT_OPUS_MODEL: "settings" } });
    claude.bridge.answers.key = { key: "made-up" };
    deepEqual(await claude.fire(event, {}, async () => ({ ...claude.env })), {
      ANTHROPIC_API_KEY: "made-up",
      ANTHROPIC_DEFAULT_OPUS_MODEL: "settings",
      ANTHROPIC_DEFAULT_SONNET_MODEL: "shell",
    });
    await claude.fire("classic.SessionStart");
    equal(claude.bridge.said("key").length, 1);
  });
}

test("a variable that cannot be put back is reported after the greeting", async () => {
  const claude = await load({ restoresKey: true });
  claude.$.env.set = failing(new Error("refused"));
  await claude.start();
  deepEqual(claude.bridge.channels(), ["key", "loaded", "failed"]);
});
