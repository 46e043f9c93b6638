// What the session has: its tools, commands, skills, agents, servers and model.
import { options } from "./options.js";
import { isHidden, serverStates } from "./servers.js";

const argumentHints = new Map(); // by command
const agents = new Map(); // descriptions, by name
let skills; // unlike the commands, these include the skills that only the model can run

export const knownSkills = () => skills ?? [];

export function noteCommand(e, next) {
  argumentHints.set(e.command, e.argumentHint);
  return next(e);
}

export function noteAgent(e, next) {
  agents.set(e.agent, e.description);
  return next(e);
}

export async function describe(claude) {
  const [tools, commands, model, usage, settings] = await Promise.all([
    claude.tool.list(),
    claude.command.list(),
    claude.session.model(),
    claude.session.usage(options.lists ? { breakdown: "summary" } : {}),
    options.describes ? claude.config.list().catch(() => []) : [],
  ]);
  const listed = usage.context?.breakdown;
  skills = listed && (listed.skills?.skillFrontmatter ?? []).map((skill) => skill.name);
  // Claude Code offers agents only once a prompt is submitted. The user's own are in this list before that.
  for (const { agentType } of listed?.agents ?? []) agents.set(agentType, agents.get(agentType) ?? "");
  return {
    agents: Object.fromEntries(agents),
    skills,
    tools: tools.map((tool) => tool.name).filter((name) => !isHidden(name)),
    commands: commands.map((command) => ({ ...command, hint: argumentHints.get(command.name) })),
    model,
    cost: usage.cost?.usd ?? null,
    window: usage.context?.window,
    settings: settings.filter((row) => ["model", "outputStyle"].includes(row.key)),
    servers: serverStates(),
  };
}
