// A part of register.js: the user's MessageDisplay hooks.

const KEPT_REPLIES = 8;

const displayed = new Map(); // the pieces of each message that the screen has been given, by its id
const replies = []; // the text blocks of the last few
let rewords = false; // there is such a hook

function newReply() {
  const blocks = [];
  if (replies.push(blocks) > KEPT_REPLIES) replies.shift();
  return blocks;
}

// Interactive mode gives these hooks a few lines at a time, and print mode each text block whole.
// The screen gets nothing until then, since an error or a bug report may quote it.
async function displayWhole($, e, next) {
  const pieces = displayed.get(e.message_id) ?? [];
  pieces[e.index] = e.delta;
  displayed.set(e.message_id, pieces);
  if (!e.final) return { displayContent: "" };
  displayed.delete(e.message_id);
  const whole = pieces.join("");
  const blocks = replies.findLast((each) => each.join("") === whole) ?? [whole];
  const shown = [];
  await ask($, "displaying", {});
  try {
    for (const delta of blocks.filter(Boolean)) {
      shown.push([delta, (await next({ ...e, index: 0, delta })).displayContent ?? delta]);
    }
  } finally {
    await ask($, "displayed", { shown });
  }
  return { displayContent: shown.map(([, text]) => text).join("") };
}

function registerDisplay(on) {
  if (options.rewords) {
    on("classic.MessageDisplay", ($, e, next) => (rewords && !e.agent_id ? displayWhole($, e, next) : next(e)));
  }
}
