// The session lives in `esterel debug`. The page holds only what it is looking at.

import { remember } from "./memory.js";

const FIRST_WAVES = 40;
const MAX_WAITING = 3; // a key that is held down must not outrun the program

async function fetched(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The debugger does not answer: is `esterel debug` still running?");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export class Client {
  static async connect(onFailure) {
    return new Client(await fetched("program"), onFailure);
  }

  constructor(program, onFailure) {
    this.program = program;
    this.onFailure = onFailure;
    this.listeners = [];
    this.queue = Promise.resolve();
    this.waiting = 0;
    this.tab = crypto.randomUUID(); // each page has its own cursor
    this.look = { first: 1, script: 1, opened: [], radix: "natural", ...this.recallLook() };
  }

  recallLook() {
    const { parts, watches } = this.program;
    const pathOf = (part) => this.path(part).join("/");
    const keysOf = (numbers) => numbers.map((number) => watches[number].key);
    const last = remember("look", () => ({
      ...this.look,
      part: pathOf(this.look.part),
      watches: keysOf(this.look.watches),
    }));
    if (!last) {
      const ports = watches.filter(({ kind }) => !["signal", "var", "counter"].includes(kind));
      return { part: 0, watches: [...ports.slice(0, FIRST_WAVES).keys()] };
    }
    const rows = last.watches.map((wanted) => watches.findIndex(({ key }) => key === wanted));
    const part = parts.findIndex((_, number) => pathOf(number) === last.part);
    return { ...last, part: Math.max(0, part), watches: rows.filter((number) => number >= 0) };
  }

  get isBehind() {
    return this.waiting >= MAX_WAITING;
  }

  /** Requests go out one at a time. The promise tells whether this one was accepted. */
  send(request) {
    document.body.ariaBusy = true;
    this.waiting += 1;
    const accepted = this.queue.then(() => this.exchange(request)).catch(this.onFailure);
    this.queue = accepted.then(() => {
      this.waiting -= 1;
      document.body.ariaBusy = this.waiting > 0;
    });
    return accepted;
  }

  async exchange(request) {
    const follow = !["look", "break"].includes(request.do) || (this.state?.running ?? true);
    const body = JSON.stringify({
      ...request,
      tab: this.tab,
      build: this.program.build,
      look: { ...this.look, follow },
    });
    const state = await fetched("session", { method: "POST", body });
    if (state.build !== this.program.build) return new Promise(() => location.reload()); // the sources were reloaded
    this.state = state;
    if (follow || this.waiting === 1) this.look.first = state.waveform.first;
    for (const listener of this.listeners) listener(state, follow, request);
    if (state.running && this.waiting === 1) this.send({ do: "look" });
    return !state.problem;
  }

  /** Has a source changed since it was read? */
  isStale() {
    return fetched("stale").catch(() => false);
  }

  lookAt(changes) {
    Object.assign(this.look, changes);
    return this.send({ do: "look" });
  }

  /** The labels from the main module down to an instance. */
  path(part) {
    const labels = [];
    for (let at = part; at !== null; at = this.program.parts[at].parent) labels.push(this.program.parts[at].label);
    return labels.reverse();
  }
}
