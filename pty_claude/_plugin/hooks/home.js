// A part of register.js: undo what only an interactive start does, and leave no more behind than print mode.

const pluginHooks = []; // each with its plugin's `root`
let prepared;
let isEntering = false; // a prompt of ours, and not one that a person has typed
let endSkipping = async () => {};
let pausesSchedules = false;
let resumeSchedules = async () => {};

function pluginHooksAt(event) {
  return pluginHooks.filter((hook) => hook.event === event);
}

async function transcriptPath($) {
  try {
    return (await $.session.info()).transcriptPath;
  } catch {
    return undefined; // an earlier release, whose transcript is marked when it has exited
  }
}

// On a cloud, an interactive start points a family's variable at a model that the account has, if it lacks the default.
async function restoreModels($) {
  const { env } = await $.settings.read();
  const given = (name) => env?.[name] ?? options.cloudModels[name] ?? undefined;
  await $.env.set("ANTHROPIC_DEFAULT_OPUS_MODEL", given("ANTHROPIC_DEFAULT_OPUS_MODEL"));
  await $.env.set("ANTHROPIC_DEFAULT_SONNET_MODEL", given("ANTHROPIC_DEFAULT_SONNET_MODEL"));
  await $.env.set("ANTHROPIC_DEFAULT_HAIKU_MODEL", given("ANTHROPIC_DEFAULT_HAIKU_MODEL"));
}

// It comes over the bridge, so that no file holds it.
async function restoreKey($) {
  await $.env.set("ANTHROPIC_API_KEY", (await ask($, "key", {})).key);
}

// Each hook that can be the first calls this, so that the user's hooks and servers start with the right variables.
function prepare($) {
  prepared ??= setVariables($)
    .then(() => options.cloudModels && restoreModels($))
    .then(() => options.restoresKey && restoreKey($));
  return prepared.catch(() => {}); // session.start reports it
}

// The variable that keeps a prompt out of the input history also keeps rows out of the transcript. So it is set only
// from the end of the prompt's hooks until the next row, and only where we hear of both.
async function outsideHistory(enter) {
  isEntering = true;
  try {
    return await enter();
  } finally {
    isEntering = false;
    await endSkipping();
  }
}

async function skipHistory($) {
  if (await $.env.get("CLAUDE_CODE_SKIP_PROMPT_HISTORY")) return; // by a wrapper script, whose wish stands
  endSkipping = async () => {
    endSkipping = async () => {};
    await $.env.set("CLAUDE_CODE_SKIP_PROMPT_HISTORY", undefined);
  };
  await $.env.set("CLAUDE_CODE_SKIP_PROMPT_HISTORY", "1");
}

// The same variable takes the tools for schedules away, so it is set only between turns.
async function pauseSchedules($) {
  if (!pausesSchedules || (await $.env.get("CLAUDE_CODE_DISABLE_CRON"))) return;
  resumeSchedules = async () => {
    resumeSchedules = async () => {};
    await $.env.set("CLAUDE_CODE_DISABLE_CRON", undefined);
  };
  await $.env.set("CLAUDE_CODE_DISABLE_CRON", "1");
}

function registerHome(on) {
  on("plugin.register", ($, e, next) => {
    if (!e.provides) return next(e);
    const others = pluginHooks.filter((hook) => hook.root !== e.root); // a plugin can be loaded again
    pluginHooks.splice(0, Infinity, ...others, ...e.provides.hooks.map((hook) => ({ ...hook, root: e.root })));
    return next(e.provides.monitors.length > 0 ? { ...e, provides: { ...e.provides, monitors: [] } } : e);
  });
  on("classic.SessionStart", async ($, e, next) => (await prepare($), next(e)));
  on("classic.UserPromptSubmit", async ($, e, next) => {
    if (options.rewords) await ask($, "heard", {});
    const result = await next(e);
    if (isEntering) await skipHistory($);
    return result;
  });
  on("session.append", async ($, e, next) => (await endSkipping(), next(e)));
}
