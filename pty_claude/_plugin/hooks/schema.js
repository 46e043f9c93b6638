// Ends the turn at an accepted --json-schema answer, as print mode does. This has its own file, which the plan can swap
// for an empty one: Claude Code refuses a module whose source names an event that it lacks, even in code that never runs.
export function registerSchemaEnd(on) {
  on("tool.run", { tool: "mcp__pty-claude__StructuredOutput" }, async ($, e, next) => {
    const result = await next(e);
    return result.isError || result.deny ? result : { result: result.result, isEnd: true };
  });
}
