// A program on the TypeScript Agent SDK that knows nothing of pty-claude: node typescript_sdk_caller.mjs NODE_MODULES EXECUTABLE
const [modules, executable] = process.argv.slice(2);
const { query } = await import(`${modules}/@anthropic-ai/claude-agent-sdk/sdk.mjs`);

const seen = { results: [], actions: [] };
for await (const message of query({ prompt: "go", options: { pathToClaudeCodeExecutable: executable } })) {
  if (message.type === "result") seen.results.push([message.result, message.is_error]);
  if (message.subtype === "pty_claude_intervention") seen.actions.push(message.action);
}
console.log(JSON.stringify(seen));
