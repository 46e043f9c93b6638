// The module's end of the bridge to pty-claude.
import { options } from "./options.js";

const STILL_WORKING = 202;
const REDIALS = 20;
const REDIAL_MS = 100;
export const load = Math.random().toString(36).slice(2); // tells this copy from one that a reload puts in its place
let calls = 0;

// A request may last ten minutes at most. The bridge answers 202 before that, and we ask again under the same id.
export async function ask($, name, payload) {
  const url = `http://pty-claude/${name}/${load}-${calls++}`;
  const init = { method: "POST", socketPath: options.socket, timeoutMs: 600000, body: JSON.stringify(payload) };
  for (let redials = 0; ; ) {
    try {
      const response = await $.http.fetch(url, init);
      if (response.status !== STILL_WORKING) return JSON.parse(response.text);
    } catch (error) {
      // pty-claude puts back a socket that was cleaned away.
      if (!/ENOENT|FailedToOpenSocket|typo in the url/i.test(String(error)) || ++redials > REDIALS) throw error;
      await $.clock.sleep(REDIAL_MS);
    }
  }
}
