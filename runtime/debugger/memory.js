// What this tab keeps across a reload. Things are remembered by name, since their numbers change with the sources.

const KEY = "esterel-debugger";

const readers = new Map();
const stored = JSON.parse(sessionStorage.getItem(KEY)) ?? {};

/** Gives what was stored under a name, if anything. `read` tells what to store when the page is left. */
export function remember(name, read) {
  readers.set(name, read);
  return stored[name];
}

addEventListener("pagehide", () => {
  const current = [...readers].map(([name, read]) => [name, read()]);
  sessionStorage.setItem(KEY, JSON.stringify({ ...stored, ...Object.fromEntries(current) }));
});
