// Talking to the server.

const TAB = crypto.randomUUID();
const POLL = 100; // milliseconds
const RETRY = 1500;

export class Unreachable extends Error {}

/** Dispatches "down" when the server stops answering, and "up" when it is back or is a new one. */
export const connection = Object.assign(new EventTarget(), { down: false, serverId: null });

export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

export async function request(what, body = {}, options = {}) {
  let response, answer;
  try {
    response = await fetch(`api/${what}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
      ...options,
    });
    answer = await response.text();
  } catch {
    awaitReturn();
    throw new Unreachable("the server is not responding");
  }
  const isJson = response.headers.get("Content-Type") === "application/json";
  if (!isJson) throw new Error(`the server failed (${response.status}); see its terminal`);
  connection.serverId ??= response.headers.get("X-Server-Id");
  if (connection.down || connection.serverId !== response.headers.get("X-Server-Id")) {
    connection.dispatchEvent(new Event("up"));
  }
  if (!response.ok) throw new Error(JSON.parse(answer).error);
  return JSON.parse(answer);
}

async function awaitReturn() {
  if (connection.down) return;
  connection.down = true;
  connection.dispatchEvent(new Event("down"));
  do await sleep(RETRY);
  while (!(await request("ping").catch(() => false)));
}

/**
 * One kind of slow work on the server. A tab runs one task of each kind at a time.
 *
 * It polls for results. Keeping a connection open would be simpler, but browsers allow only six
 * for all tabs together, and a click must never have to wait for one.
 */
export class Task {
  #ticket = 0;
  #key = null;
  busy = false;

  constructor(kind) {
    this.kind = kind;
    addEventListener("pagehide", () => this.stop());
  }

  /** Replaces the running task with a new one, unless every part of `key` is the same. */
  start(key, body, onResult, onError) {
    if (this.#key?.every((part, index) => part === key[index])) return;
    this.#key = key;
    this.#poll(++this.#ticket, body, onResult, onError);
  }

  stop() {
    if (!this.#key) return;
    const body = { tab: TAB, ticket: ++this.#ticket, kind: this.kind };
    if (this.busy && !connection.down) request("stop", body, { keepalive: true }).catch(() => {});
    this.#key = null;
    this.busy = false;
  }

  async #poll(ticket, body, onResult, onError) {
    this.busy = true;
    try {
      while (ticket === this.#ticket) {
        const result = await request(this.kind, { ...body, tab: TAB, ticket });
        if (ticket !== this.#ticket) return;
        this.busy = !result.done;
        onResult(result);
        if (result.done) return;
        await sleep(POLL);
      }
    } catch (error) {
      if (ticket !== this.#ticket) return;
      this.busy = false;
      if (!(error instanceof Unreachable)) onError(error);
    }
  }
}
