// Whether a tool call may run.
import { endAgent, takeCaller } from "./agents.js";
import { ask, askGuard, UNREACHED } from "./bridge.js";
import { hurryFlush } from "./flush.js";
import { abortTurn } from "./turns.js";

// Claude Code's verdict stands, unless a guard of pty-claude's tightens it.
export async function check(claude, e, next) {
  if (!e.tool_use_id) return next(e);
  const call = { tool_name: e.tool, tool_input: e.input, tool_use_id: e.tool_use_id };
  const agentId = takeCaller(e);
  let verdict, ours;
  do {
    verdict = await next(e);
    const question = { ...call, main: agentId === undefined, verdict, isReadOnly: e.isReadOnly };
    ours = await askGuard(claude, "check", question, next.signal);
  } while (ours.again);
  if (ours.stop) await abortTurn(claude);
  if (ours.endsAgent) endAgent(agentId);
  if (ours.stop || ours.deny) return { decision: "deny", reason: String(ours.stop || ours.deny) };
  if (ours.ask) verdict = { decision: "ask", reason: ours.ask };
  if (verdict.decision === "ask" && agentId === undefined) hurryFlush(claude);
  if (verdict.decision === "ask") await ask(claude, "checked", { ...verdict, ...call });
  return verdict;
}

// Claude Code goes on past a hook that throws, which would let the call run.
export const denyUnchecked = () => ({ decision: "deny", reason: UNREACHED });

// The user's own hooks go first, and pty-claude decides only where they do not.
export async function decide(claude, e, next) {
  await ask(claude, "asking");
  try {
    const theirs = await next(e);
    if (theirs.decision) return theirs;
    const { decision } = await ask(claude, "permission", e);
    return decision ? { ...theirs, decision } : theirs;
  } finally {
    await ask(claude, "asked");
  }
}
