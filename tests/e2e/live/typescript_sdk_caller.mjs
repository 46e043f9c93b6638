// A program written against the official TypeScript Agent SDK: node typescript_sdk_caller.mjs NODE_MODULES EXECUTABLE
import { createRequire } from "node:module";

const [modules, executable] = process.argv.slice(2);
const { query, tool, createSdkMcpServer } = await import(`${modules}/@anthropic-ai/claude-agent-sdk/sdk.mjs`);
const { z } = createRequire(`${modules}/`)("zod");

const seen = { asked: [], hooks: [], results: [], deltas: "" };
const add = tool("add", "Add", { a: z.number(), b: z.number() }, async ({ a, b }) => ({
  content: [{ type: "text", text: `sum ${a + b}` }],
}));
let turnEnded;

async function* prompts() {
  for (const content of ["first", "second"]) {
    const ended = new Promise((resolve) => (turnEnded = resolve));
    yield { type: "user", message: { role: "user", content }, parent_tool_use_id: null };
    await ended;
  }
}

const run = query({
  prompt: prompts(),
  options: {
    pathToClaudeCodeExecutable: executable,
    systemPrompt: { type: "preset", preset: "claude_code", append: "APPENDED-RULES" },
    outputFormat: { type: "json_schema", schema: { type: "object", properties: { n: { type: "integer" } } } },
    mcpServers: { calc: createSdkMcpServer({ name: "calc", tools: [add] }), helper: JSON.parse(process.env.HELPER) },
    disallowedTools: ["WebSearch"],
    includePartialMessages: true,
    canUseTool: async (name, input) => (seen.asked.push(name), { behavior: "allow", updatedInput: input }),
    hooks: { PostToolUse: [{ hooks: [async (input) => (seen.hooks.push(input.tool_name), {})] }] },
  },
});
seen.commands = (await run.supportedCommands()).map((command) => command.name);
for await (const message of run) {
  if (message.type === "stream_event") seen.deltas += message.event.delta?.text ?? "";
  if (message.subtype === "init") seen.init = message;
  if (message.type === "result") {
    seen.results.push(message.structured_output);
    await run.setModel("haiku");
    turnEnded();
  }
}
console.log(JSON.stringify(seen));
