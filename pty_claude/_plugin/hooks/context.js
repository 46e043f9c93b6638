// What the model is told in place of options that only print mode has.
import { giveUp } from "./bridge.js";
import { knownSkills } from "./description.js";
import { options } from "./options.js";

const instructedAgents = new Set();

// A skill's description may have lines of its own, so an entry starts only at a name that we know.
function withoutOtherSkills(listing, commands) {
  const names = new Set([...commands.map((command) => command.name), ...knownSkills()]);
  let keeps = true;
  const kept = listing.split("\n").filter((line) => {
    const name = /^- (.+?)(: | \(|$)/.exec(line)?.[1];
    if (names.has(name)) keeps = [name, name.split(":").at(-1)].some((each) => options.skills.includes(each));
    return keeps;
  });
  return kept.some((line) => line.startsWith("- ")) ? kept.join("\n") : null;
}

// The rules before the workflow stay, and so does the last section, which is about handing the plan over.
function withCallersWorkflow(reminder) {
  const heading = "## Plan Workflow\n\n";
  const [start, end] = [reminder.indexOf(heading), reminder.lastIndexOf("\n\n### ")];
  if (start < 0 || end < start) return `${reminder}\n\nFollow this workflow instead:\n\n${options.planInstructions}`;
  return reminder.slice(0, start + heading.length) + options.planInstructions + reminder.slice(end);
}

export async function editAttachment(claude, e, next) {
  const { text } = await next(e);
  if (text && options.skills && e.type === "skill_listing") {
    return { text: withoutOtherSkills(text, await claude.command.list()) };
  }
  const isWorkflow = e.type === "plan_mode" && !e.agentId && e.detail?.reminder !== "sparse";
  return { text: text && isWorkflow && options.planInstructions ? withCallersWorkflow(text) : text };
}

// Gives a subagent its prompt, if that was too long for the command line.
export async function instructAgent(claude, agentId) {
  if (options.agentPrompts.length === 0 || instructedAgents.has(agentId)) return;
  instructedAgents.add(agentId);
  try {
    const type = (await claude.agent.list()).find((agent) => agent.id === agentId)?.type;
    const text = options.agentPrompts.find(([name]) => name === type)?.[1];
    if (!text) return;
    const message = { type: "user", content: [{ type: "text", text }] };
    const { deny } = await claude.session.append({ agentId, message });
    if (deny) throw new Error(deny);
  } catch (error) {
    await giveUp(claude, error);
  }
}
