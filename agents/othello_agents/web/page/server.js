// Talking to the server.

const TAB = crypto.randomUUID();
const POLL = 100; // milliseconds
const RETRY = 1500;

export class Unreachable extends Error {}

/** Dispatches "down" when the server stops answering, and "up" when it is back. */
export const connection = Object.assign(new EventTarget(), { down: false });

export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

export async function ask(what, question = {}, options = {}) {
  let response, answer;
  try {
    response = await fetch(`api/${what}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(question),
      ...options,
    });
    answer = await response.text();
  } catch {
    awaitReturn();
    throw new Unreachable("the server does not answer");
  }
  const isJson = response.headers.get("Content-Type") === "application/json";
  if (!isJson) throw new Error(`the server failed (${response.status}); see its terminal`);
  if (!response.ok) throw new Error(JSON.parse(answer).error);
  return JSON.parse(answer);
}

async function awaitReturn() {
  if (connection.down) return;
  connection.down = true;
  connection.dispatchEvent(new Event("down"));
  do await sleep(RETRY);
  while (!(await ask("setup").catch(() => false)));
  connection.down = false;
  connection.dispatchEvent(new Event("up"));
}

/**
 * One kind of slow work on the server, of which a tab has one piece going at a time.
 *
 * It asks for news again and again. A held connection would be quicker to write, but browsers
 * allow six for all tabs together, and a click must never wait for one.
 */
export class Errand {
  #ticket = 0;
  #key = null;
  busy = false;

  constructor(kind) {
    this.kind = kind;
    addEventListener("pagehide", () => this.stop());
  }

  /** Begins this work in place of the last, unless every part of `key` is the same. */
  want(key, question, onNews, onError) {
    if (this.#key?.every((part, index) => part === key[index])) return;
    this.#key = key;
    this.#follow(++this.#ticket, question, onNews, onError);
  }

  stop() {
    if (!this.#key) return;
    const question = { tab: TAB, ticket: ++this.#ticket, kind: this.kind };
    if (this.busy && !connection.down) ask("stop", question, { keepalive: true }).catch(() => {});
    this.#key = null;
    this.busy = false;
  }

  async #follow(ticket, question, onNews, onError) {
    this.busy = true;
    try {
      while (ticket === this.#ticket) {
        const news = await ask(this.kind, { ...question, tab: TAB, ticket });
        if (ticket !== this.#ticket) return;
        this.busy = !news.done;
        onNews(news);
        if (news.done) return;
        await sleep(POLL);
      }
    } catch (error) {
      if (ticket !== this.#ticket) return;
      this.busy = false;
      if (error instanceof Unreachable) this.#key = null;
      else onError(error);
    }
  }
}
