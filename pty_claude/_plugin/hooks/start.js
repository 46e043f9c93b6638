// The session's start: greet pty-claude, begin to take its orders, and say when a first prompt may come.
import { ask, giveUp, LOAD } from "./bridge.js";
import { tellWithCopies } from "./copies.js";
import { describe } from "./description.js";
import { options } from "./options.js";
import { takeOrders } from "./orders.js";
import { waitForServers } from "./servers.js";
import { prepare, prepareQuietly } from "./variables.js";

export async function greet(claude, e, next) {
  await prepareQuietly(claude);
  // While we wait for the answer, Claude Code has time to name the servers that pty-claude cannot know of.
  // The wait also puts the greeting before the first settings hook, after which pty-claude soon stops expecting it.
  if (options.greetsFirst) await ask(claude, "loaded", { load: LOAD });
  else tellWithCopies(claude, "loaded", { load: LOAD });
  try {
    await prepare(claude);
    // These two outlive this hook. The first is never answered, so its end shows that the module was unloaded.
    claude.clock.after(0, () => ask(claude, "alive", { load: LOAD }));
    claude.clock.after(0, () => takeOrders(claude));
    await waitForServers(claude);
    // A standby has time to load and compile the code that would otherwise slow its first turn.
    if (options.standsBy) await Promise.all([claude.session.usage({ breakdown: "summary" }), claude.prompt.compose()]);
    tellWithCopies(claude, "ready", await describe(claude));
  } catch (error) {
    await giveUp(claude, error);
  }
  return next(e);
}
