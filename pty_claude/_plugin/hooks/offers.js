// Hides the tools of a server that was switched off. Earlier releases lack the event, and get a stub for this file.
import { isHidden } from "./servers.js";

export function registerOffers(on) {
  on("tool.offer", async (_, e, next) => {
    if (!e.tool.startsWith("mcp__")) return next(e);
    const offer = isHidden(e.tool) ? { isOffered: false } : await next(e);
    return { ...offer, breakPromptCache: true };
  });
}
