// Talks to the server. The token goes in a header: a cookie would be sent to every port.

/** @import {Replies} from "./types.js" */

/** @type {(route: string, key: string, body: object) => Promise<Response>} */
async function post(route, key, body) {
  try {
    return await fetch(`/api/${route}`, {
      method: "POST",
      headers: { Authorization: `Bearer ${key}`, "Content-Type": "application/json" },
      body: JSON.stringify(body),
    });
  } catch {
    throw new Error("Berm does not answer. Start berm ui again, and open its new link.");
  }
}

/** Trades the link's ticket for the token. A used link works on in the browser that used it. */
export async function enter() {
  const ticket = location.hash.slice(1);
  if (/^[0-9a-f]+$/.test(ticket)) {
    history.replaceState(null, "", "/");
    const reply = await post("enter", ticket, {});
    if (reply.ok) localStorage.setItem("token", (await reply.json()).token);
  }
}

/**
 * @template {keyof Replies} Route
 * @param {Route} route
 * @param {object} body
 * @returns {Promise<Replies[Route]>}
 */
export async function call(route, body) {
  const reply = await post(route, localStorage.getItem("token") ?? "", body);
  const content = await reply.json();
  if (!reply.ok) throw new Error([content.error, ...(content.details ?? [])].join(" "));
  return content;
}
