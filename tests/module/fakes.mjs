// Loads the real hooks module into a fake Claude Code, which has a fake bridge and a clock that only a test moves.
import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { fileURLToPath, pathToFileURL, URL } from "node:url";

const SOURCE = fileURLToPath(new URL("../../pty_claude/_plugin/hooks", import.meta.url));
const OPTIONS = {
  socket: "/run/bridge",
  ownCommands: [],
  agentPrompts: [],
  servers: [],
  namedServers: [],
  serversOff: [],
};

export const never = () => new Promise(() => {});
export const failing = (error) => () => Promise.reject(error);
export const idle = () => setImmediate(); // resolves once all that waits for neither the clock nor a test has run

// A promise that the test resolves by calling `open`.
export function gate() {
  let open;
  return Object.assign(new Promise((resolve) => (open = resolve)), { open });
}

// Node caches a module by its path, so each load gets a copy of the files and with it a state of its own.
async function importModule(options) {
  const folder = mkdtempSync(join(tmpdir(), "hooks-module-"));
  try {
    cpSync(SOURCE, folder, { recursive: true });
    writeFileSync(join(folder, "package.json"), '{"type": "module"}');
    writeFileSync(join(folder, "options.js"), `export const options = ${JSON.stringify({ ...OPTIONS, ...options })};`);
    return await import(pathToFileURL(join(folder, "register.js")));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

function matches(matcher, value) {
  if (matcher instanceof RegExp) return matcher.test(value);
  if (typeof matcher !== "object") return matcher === value;
  return Object.entries(matcher).every(([key, each]) => matches(each, value?.[key]));
}

class Bridge {
  answers = { alive: never, order: never }; // by channel: an answer, or a function from the payload to one
  messages = [];

  async fetch(url, init) {
    const channel = new URL(url).pathname.split("/")[1];
    const { mark, ...payload } = JSON.parse(init.body);
    this.messages.push({ channel, payload, mark, url });
    const answer = this.answers[channel] ?? {};
    return { status: 200, text: JSON.stringify(typeof answer === "function" ? await answer(payload) : answer) };
  }

  channels() {
    return this.messages.map((message) => message.channel);
  }

  said(channel) {
    return this.messages.filter((message) => message.channel === channel).map((message) => message.payload);
  }
}

class ClaudeCode {
  bridge = new Bridge();
  env = {};
  aborted = []; // the ids of turns
  appended = [];
  hooks = [];
  timers = [];
  orderWanted = gate();

  // A test replaces those calls whose answers matter to it.
  $ = {
    agent: { list: async () => [] },
    clock: { after: (ms, work) => this.timers.push({ ms, work }), sleep: async () => {} },
    command: { list: async () => [] },
    config: { list: async () => [] },
    env: {
      get: async (name) => this.env[name],
      set: async (name, value) => (value === undefined ? delete this.env[name] : (this.env[name] = value)),
    },
    http: { fetch: (url, init) => this.bridge.fetch(url, init) },
    mcp: { connect: async () => ({ isConnected: true }) },
    session: {
      append: async (row) => (this.appended.push(row), {}),
      info: async () => ({ transcriptPath: "/transcript" }),
      model: async () => "sonnet",
      usage: async () => ({ cost: { usd: 0.5 } }),
    },
    settings: { read: async () => ({}) },
    tool: { list: async () => [] },
    turn: { abort: async ({ turnId }) => this.aborted.push(turnId) },
    ui: { invalidate: async () => {} },
  };

  on = (event, ...rest) => {
    const entry = { event, hook: rest.pop(), matcher: rest[0] ?? {} };
    this.hooks.push(entry);
    return { catch: (handler) => (entry.handler = handler) };
  };

  // Sends an event through the module's hooks. `core` stands for what Claude Code and other plugins do with it.
  fire(event, input = {}, core = async () => ({}), signal = undefined) {
    const chain = this.hooks.filter((entry) => entry.event === event && matches(entry.matcher, input));
    const run = (index, e) => {
      if (index === chain.length) return core(e);
      const { hook, handler } = chain[index];
      const next = Object.assign((passed) => run(index + 1, passed), { signal });
      const result = hook(this.$, e, next);
      return handler ? result.catch(() => handler(this.$, e, next)) : result;
    };
    return run(0, input);
  }

  // Runs the timers that were set for `ms` or less.
  async pass(ms) {
    await idle();
    const due = this.timers.filter((timer) => timer.ms <= ms);
    this.timers = this.timers.filter((timer) => timer.ms > ms);
    for (const timer of due) timer.work();
    await idle();
  }

  // One request to the model. A function among the `chunks` is awaited at that point of the reply.
  async step(input = {}, chunks = [], signal = undefined) {
    const seen = { chunks: [] };
    const stopReason = chunks.find((chunk) => chunk.kind === "stop")?.stopReason;
    const toolUses = chunks.filter((chunk) => chunk.kind === "tool");
    async function* reply() {
      for (const chunk of chunks) {
        if (typeof chunk === "function") await chunk();
        else yield chunk;
      }
    }
    const model = (request) => {
      seen.request = request;
      return Object.assign(reply(), { result: { toolUses, stopReason, usage: { output_tokens: 1 } } });
    };
    const stream = this.fire("turn.step", { index: 0, model: "sonnet", ...input }, model, signal);
    for await (const chunk of stream) seen.chunks.push(chunk);
    await idle();
    return seen;
  }

  async start() {
    this.bridge.answers.order = () => (this.orderWanted = gate());
    await this.fire("session.start");
    await this.pass(0);
  }

  // Gives the module's report on the order, or nothing if it is still at work.
  async order(name, details = {}) {
    const id = this.bridge.said("order").length;
    this.orderWanted.open({ id, name, ...details });
    await idle();
    const { value, error } = this.bridge.said("done").find((done) => done.id === id) ?? {};
    return error ? { error } : value;
  }
}

export async function load(options = {}) {
  const claude = new ClaudeCode();
  (await importModule(options)).register(claude.on);
  return claude;
}

export async function started(options = {}) {
  const claude = await load(options);
  await claude.start();
  return claude;
}

export const text = (words, index = 0) => ({ kind: "text", index, text: words });
export const toolCall = (id) => ({ kind: "tool", id });
export const stop = (stopReason = "end_turn") => ({ kind: "stop", stopReason });
export const typed = (words) => ({ origin: { kind: "composer" }, text: words });
