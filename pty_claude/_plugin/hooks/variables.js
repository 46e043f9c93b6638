// Changes to Claude Code's environment: those that undo an interactive start, and those that last for a moment.
import { ask } from "./bridge.js";
import { options } from "./options.js";

let prepared;

async function restoreVariables(claude) {
  await claude.setLaunchVariables();
  // On a cloud, an interactive start points a family's variable at another model if the account lacks the default.
  if (options.cloudModels) {
    const { env } = await claude.settings.read();
    for (const name of ["OPUS", "SONNET", "HAIKU"].map((family) => `ANTHROPIC_DEFAULT_${family}_MODEL`)) {
      await claude.setEnv[name](env?.[name] ?? options.cloudModels[name] ?? undefined);
    }
  }
  // The key comes over the bridge, so that no file holds it.
  if (options.restoresKey) await claude.setEnv.ANTHROPIC_API_KEY((await ask(claude, "key")).key);
}

// Each hook that can be the first waits for this, so that the user's hooks and servers start with the right variables.
export const prepare = (claude) => (prepared ??= restoreVariables(claude));
export const prepareQuietly = (claude) => prepare(claude).catch(() => {}); // the session's start reports a failure

// By name, the variables that are changed for a moment: the value from before, and how many want the change.
const changed = new Map();

// `set` gives a function that puts the old value back, and `restore` calls the latest one. Each acts only once.
// Where several have set one variable, the old value comes back with the last of them.
export function temporaryVariable(name, value, { unlessSet = false } = {}) {
  let latest;
  async function set(claude) {
    const found = await claude.getEnv[name]();
    if (found && unlessSet) return undefined;
    const change = changed.get(name) ?? { before: found, holders: 0 };
    changed.set(name, change);
    change.holders += 1;
    let isRestored = false;
    const restore = (latest = async () => {
      if (isRestored) return;
      isRestored = true;
      if ((change.holders -= 1) > 0) return;
      try {
        await claude.setEnv[name](change.before);
      } finally {
        if (change.holders === 0) changed.delete(name);
      }
    });
    await claude.setEnv[name](value);
    return restore;
  }
  return { set, restore: () => latest?.() };
}
