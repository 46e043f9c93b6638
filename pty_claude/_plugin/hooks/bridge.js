// A part of register.js: the way to pty-claude. Whatever is said arrives in its order.
const STILL_WORKING = 202;
const REDIALS = 20;
const REDIAL_MS = 100;
let telling = Promise.resolve();
let calls = 0;

// Claude Code logs the path, so pty-claude can tell by the mark when the log has come this far.
function message(name, payload) {
  const number = calls++;
  return [`/${name}/${load}-${number}`, JSON.stringify({ ...payload, mark: [load, number] })];
}

// A request may last ten minutes at most. The bridge answers 202 before that, and we ask again under the same path.
async function post($, path, body) {
  const init = { method: "POST", socketPath: options.socket, timeoutMs: 600000, body };
  for (let redials = 0; ; ) {
    try {
      const response = await $.http.fetch(`http://pty-claude${path}`, init);
      if (response.status !== STILL_WORKING) return JSON.parse(response.text);
    } catch (error) {
      // pty-claude puts back a socket that was cleaned away.
      if (!/ENOENT|FailedToOpenSocket|typo in the url/i.test(String(error)) || ++redials > REDIALS) throw error;
      await $.clock.sleep(REDIAL_MS);
    }
  }
}

async function ask($, name, payload) {
  await telling;
  const [path, body] = message(name, payload);
  return post($, path, body);
}

// Claude Code paints whenever a hook waits, so a report that needs no answer is not waited for.
function tell($, name, payload) {
  const [path, body] = message(name, { ...payload, copies: takeCopies() });
  telling = telling.then(() => post($, path, body)).catch(() => {}); // the next guard finds out
  return telling;
}
