// Ends the turn at an accepted --json-schema answer, as print mode does. The plan leaves this out for releases that
// lack the event.
export function registerSchemaEnd(on) {
  on("tool.run", { tool: "mcp__pty-claude__StructuredOutput" }, async ($, e, next) => {
    const result = await next(e);
    return result.isError || result.deny ? result : { result: result.result, isEnd: true };
  });
}
