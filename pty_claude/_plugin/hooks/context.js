// A part of register.js: what the model is told in place of options that only print mode has.
const instructed = new Set(); // agents, by id

// A description may have lines of its own, so an entry starts only at a name that we know.
function withoutOtherSkills(listing, commands) {
  const names = new Set([...commands.map((command) => command.name), ...(skills ?? [])]);
  let keeps = true;
  const kept = listing.split("\n").filter((line) => {
    const name = /^- (.+?)(: | \(|$)/.exec(line)?.[1];
    if (names.has(name)) keeps = [name, name.split(":").at(-1)].some((each) => options.skills.includes(each));
    return keeps;
  });
  return kept.some((line) => line.startsWith("- ")) ? kept.join("\n") : null;
}

// The rules before the workflow stay, and so does the last section, on handing the plan over.
function withWorkflow(reminder) {
  const heading = "## Plan Workflow\n\n";
  const [start, end] = [reminder.indexOf(heading), reminder.lastIndexOf("\n\n### ")];
  if (start < 0 || end < start) return `${reminder}\n\nFollow this workflow instead:\n\n${options.planInstructions}`;
  return reminder.slice(0, start + heading.length) + options.planInstructions + reminder.slice(end);
}

// Its prompt was too long for the command line.
async function instructAgent($, agentId) {
  if (options.agentPrompts.length === 0 || instructed.has(agentId)) return;
  instructed.add(agentId);
  try {
    const type = (await $.agent.list()).find((agent) => agent.id === agentId)?.type;
    const text = options.agentPrompts.find(([name]) => name === type)?.[1];
    if (!text) return;
    const { deny } = await $.session.append({ agentId, message: { type: "user", content: [{ type: "text", text }] } });
    if (deny) throw new Error(deny);
  } catch (error) {
    await giveUp($, error);
  }
}

function registerContext(on) {
  if (options.skills || options.planInstructions) {
    on("prompt.attachment", async ($, e, next) => {
      const { text } = await next(e);
      if (text && options.skills && e.type === "skill_listing") {
        return { text: withoutOtherSkills(text, await $.command.list()) };
      }
      const isWorkflow = e.type === "plan_mode" && !e.agentId && e.detail?.reminder !== "sparse";
      return { text: text && isWorkflow && options.planInstructions ? withWorkflow(text) : text };
    });
  }
}
