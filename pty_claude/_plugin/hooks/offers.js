// Keeps the tools of a server that was switched off from the model. The plan leaves this out for releases that lack
// the event.
export function registerOffers(on, isHidden) {
  on("tool.offer", async ($, e, next) => {
    if (!e.tool.startsWith("mcp__")) return next(e);
    const offer = isHidden(e.tool) ? { isOffered: false } : await next(e);
    return { ...offer, breakPromptCache: true };
  });
}
