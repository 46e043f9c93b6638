// The entry of the hooks module, which runs inside Claude Code, reports to pty-claude and does as it is told.
//
// Claude Code reads the source to list the calls that a module makes, and refuses one that passes `$` across an import.
// So only this file touches `$`. It gives each event to a hook in another file, with plain functions in place of `$`.
import * as agents from "./agents.js";
import * as context from "./context.js";
import * as copies from "./copies.js";
import * as description from "./description.js";
import * as display from "./display.js";
import * as forks from "./forks.js";
import * as memory from "./memory.js";
import { registerOffers } from "./offers.js";
import { options } from "./options.js";
import * as pauses from "./pauses.js";
import * as permissions from "./permissions.js";
import * as plugins from "./plugins.js";
import * as prompts from "./prompts.js";
import * as requests from "./requests.js";
import { registerSchemaEnd } from "./schema.js";
import * as servers from "./servers.js";
import * as start from "./start.js";
import * as turns from "./turns.js";
import * as variables from "./variables.js";

// The other files call this object `claude`. Each hook has a `$` of its own, so the object is made anew for each.
function wrap($) {
  return {
    agent: { list: () => $.agent.list() },
    clock: { after: (ms, work) => $.clock.after(ms, work), sleep: (ms) => $.clock.sleep(ms) },
    command: { list: () => $.command.list() },
    config: { list: () => $.config.list(), set: (setting) => $.config.set(setting) },
    http: { fetch: (url, init) => $.http.fetch(url, init) },
    mcp: { call: (server, tool, input) => $.mcp.call(server, tool, input), connect: (name) => $.mcp.connect(name) },
    prompt: { compose: () => $.prompt.compose() },
    session: {
      append: (row) => $.session.append(row),
      // Claude Code wants a row's name spelled out at the call.
      appendFlushRow: () => $.session.append({ message: { type: "system", content: [], name: "pty-claude.flush" } }),
      cwd: () => $.session.cwd(),
      info: () => $.session.info(),
      load: (conversation) => $.session.load(conversation),
      model: () => $.session.model(),
      root: () => $.session.root(),
      usage: (...detail) => $.session.usage(...detail),
    },
    settings: { read: () => $.settings.read() },
    tool: { call: (call) => $.tool.call(call), check: (call) => $.tool.check(call), list: () => $.tool.list() },
    turn: { abort: (turn) => $.turn.abort(turn) },
    ui: { invalidate: (event) => $.ui.invalidate(event) },
    // Claude Code wants a variable's name spelled out at each call.
    getEnv: {
      ANTHROPIC_LOG: () => $.env.get("ANTHROPIC_LOG"),
      CLAUDE_CODE_DISABLE_AUTO_MEMORY: () => $.env.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY"),
      CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: () => $.env.get("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS"),
      CLAUDE_CODE_DISABLE_CRON: () => $.env.get("CLAUDE_CODE_DISABLE_CRON"),
      CLAUDE_CODE_ENABLE_TELEMETRY: () => $.env.get("CLAUDE_CODE_ENABLE_TELEMETRY"),
      CLAUDE_CODE_FORK_SUBAGENT: () => $.env.get("CLAUDE_CODE_FORK_SUBAGENT"),
      CLAUDE_CODE_SKIP_PROMPT_HISTORY: () => $.env.get("CLAUDE_CODE_SKIP_PROMPT_HISTORY"),
    },
    setEnv: {
      ANTHROPIC_API_KEY: (to) => $.env.set("ANTHROPIC_API_KEY", to),
      ANTHROPIC_DEFAULT_HAIKU_MODEL: (to) => $.env.set("ANTHROPIC_DEFAULT_HAIKU_MODEL", to),
      ANTHROPIC_DEFAULT_OPUS_MODEL: (to) => $.env.set("ANTHROPIC_DEFAULT_OPUS_MODEL", to),
      ANTHROPIC_DEFAULT_SONNET_MODEL: (to) => $.env.set("ANTHROPIC_DEFAULT_SONNET_MODEL", to),
      ANTHROPIC_LOG: (to) => $.env.set("ANTHROPIC_LOG", to),
      CLAUDE_CODE_DISABLE_AUTO_MEMORY: (to) => $.env.set("CLAUDE_CODE_DISABLE_AUTO_MEMORY", to),
      CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: (to) => $.env.set("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", to),
      CLAUDE_CODE_DISABLE_CRON: (to) => $.env.set("CLAUDE_CODE_DISABLE_CRON", to),
      CLAUDE_CODE_FORK_SUBAGENT: (to) => $.env.set("CLAUDE_CODE_FORK_SUBAGENT", to),
      CLAUDE_CODE_SKIP_PROMPT_HISTORY: (to) => $.env.set("CLAUDE_CODE_SKIP_PROMPT_HISTORY", to),
    },
    async setLaunchVariables() {
      // Each launch replaces this line with the calls that set its own variables.
    },
  };
}

// Hooks on the same event run in the order in which they stand here.
export function register(on) {
  on("plugin.register", ($, e, next) => plugins.admit(e, next));
  on("session.start", ($, e, next) => start.greet(wrap($), e, next));
  on("mcp.connect", ($, e, next) => servers.connect(wrap($), e, next));
  registerOffers(on);

  if (options.hidesBuiltInAgents) on("agent.offer", { source: "built-in" }, () => ({ isOffered: false }));
  if (options.lists) on("agent.offer", ($, e, next) => description.noteAgent(e, next));
  if (options.lists) on("command.describe", ($, e, next) => description.noteCommand(e, next));
  if (options.switchesModels) on("agent.spawn", ($, e, next) => agents.noteSpawn(e, next));
  if (options.offersForks) {
    on("tool.describe", { tool: "Agent" }, ($, e, next) => forks.offerFork(e, next));
    on("tool.call", { tool: "Agent" }, ($, e, next) => forks.startAgent(wrap($), e, next));
    on("agent.spawn", { tool_use_id: /./ }, ($, e, next) => forks.noteStarted(e, next));
  }
  if (options.extractsMemories) {
    // An event may have only one hook without a matcher, so these have one that always fits.
    on("turn.step", { turnId: /./ }, async function* ($, e, next) {
      return yield* memory.pauseAfterAnswer(wrap($), e, next);
    });
    on("classic.Stop", { hook_event_name: "Stop" }, ($, e, next) => memory.resume(e, next));
    on("turn.complete", { turnId: /./ }, ($, e, next) => memory.resume(e, next));
  }

  on("prompt.submit", ($, e, next) => prompts.submit(wrap($), e, next));
  if (options.skills || options.planInstructions) {
    on("prompt.attachment", ($, e, next) => context.editAttachment(wrap($), e, next));
  }
  on("session.append", ($, e, next) => prompts.stopSkippingHistory(e, next));
  on("session.append", { door: /^(prompt|command|response|tool-result|note|notice)$/ }, ($, e, next) =>
    copies.copyRow(wrap($), e, next),
  );
  on("session.append", { message: { name: "prompt_as_file" } }, ($, e, next) => prompts.stopExcerpt(wrap($), e, next));

  on("command.run", ($, e, next) =>
    prompts.restoreArguments(wrap($), e, (restored) => turns.runCommand(wrap($), restored, next)),
  );
  on("tool.call", { tool: "Skill" }, ($, e, next) => turns.runInForeground(wrap($), e, next));
  on("turn.start", ($, e, next) => turns.begin(wrap($), e, next));
  on("turn.step", async function* ($, e, next) {
    return yield* requests.send(wrap($), e, next);
  });
  on("tool.check", ($, e, next) => permissions.check(wrap($), e, next)).catch(() => permissions.denyUnchecked());
  registerSchemaEnd(on);
  on("telemetry.log", { to: "collector", event: "api_request" }, ($, e, next) => turns.notePrice(e, next));
  on("turn.complete", ($, e, next) => turns.complete(wrap($), e, next));

  // Some plans and policies never call a module's `classic` hooks. Our settings hooks then stand in where they can.
  on("classic.SessionStart", ($, e, next) => variables.prepareQuietly(wrap($)).then(() => next(e)));
  on("classic.UserPromptSubmit", ($, e, next) => prompts.runUsersHooks(wrap($), e, next));
  on("classic.PermissionRequest", ($, e, next) => permissions.decide(wrap($), e, next));
  on("classic.PostToolBatch", ($, e, next) => pauses.afterTools(wrap($), e, next));
  on("classic.Stop", ($, e, next) => requests.runStopHooks(e, next));
  if (options.rewords) on("classic.MessageDisplay", ($, e, next) => display.show(wrap($), e, next));
}
