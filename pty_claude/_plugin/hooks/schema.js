// Ends the turn at an accepted --json-schema answer, as print mode does. Earlier releases lack the event, and get a
// stub for this file.
export function registerSchemaEnd(on) {
  on("tool.run", { tool: "mcp__pty-claude__StructuredOutput" }, async (_, e, next) => {
    const result = await next(e);
    return result.isError || result.deny ? result : { result: result.result, isEnd: true };
  });
}
