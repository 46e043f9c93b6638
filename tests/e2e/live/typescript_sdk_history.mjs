// Stores, resumes and forks through the TypeScript Agent SDK: node typescript_sdk_history.mjs NODE_MODULES EXECUTABLE
import fs from "node:fs";

const [modules, executable] = process.argv.slice(2);
const sdk = await import(`${modules}/@anthropic-ai/claude-agent-sdk/sdk.mjs`);
const idOf = (number) => `0000000${number}-0000-4000-8000-000000000000`;

async function say(number, content, options) {
  async function* prompt() {
    yield { type: "user", message: { role: "user", content }, parent_tool_use_id: null, uuid: idOf(number) };
  }
  let last;
  try {
    for await (last of sdk.query({ prompt: prompt(), options: { pathToClaudeCodeExecutable: executable, ...options } }));
  } catch (error) {
    return { threw: error.message, ...last };
  }
  return last;
}

const sessionStore = new sdk.InMemorySessionStore();
const { session_id: resume } = await say(1, "ONE", { sessionStore });
await say(2, "TWO", { resume });
const prompts = (await sdk.getSessionMessages(resume)).filter((each) => each.type === "user").map((each) => each.uuid);
const fork = await sdk.forkSession(resume, { upToMessageId: idOf(1) });
await say(3, "FORKED", { resume: fork.sessionId });
const rejected = await say(4, "NEVER", { resume, resumeSessionAt: idOf(1), resumeDropsTurn: idOf(9) });
fs.rmSync(`${process.env.HOME}/.claude/projects`, { recursive: true });
const restored = await say(5, "RESTORED", { resume, sessionStore });
const stored = (await sdk.getSessionMessages(resume, { sessionStore })).map((each) => each.type);
const isRejected = rejected.errors?.[0].startsWith("Resume rejected by --resume-drops-turn:");
console.log(JSON.stringify({ prompts, isRejected, stored, sameSession: restored.session_id === resume }));
