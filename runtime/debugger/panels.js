// The lists around the source: modules, signals and variables, breakpoints, tasks and errors.

import { LongList, byId, classes, html, matches } from "./dom.js";

const MAX_INDENT = 12;
const MAX_WAVES = 100;
const GROUPS = [
  ["Outputs", ["output", "inputoutput"]],
  ["Inputs", ["input", "return", "sensor"]],
  ["Local signals", ["signal"]],
  ["Variables", ["var"]],
  ["Counts left", ["counter"]],
];

const faint = (text) => html("span", { class: "faint clip" }, text);

export function describeReading([status, value]) {
  if (status === "held") return value ?? "undefined";
  return value === null ? status : `${status}, ${value}`;
}

export function showParts(client) {
  const list = new LongList(byId("parts"));
  let revealed;
  client.listeners.push((state) => {
    const [alive, busy] = [new Set(state.alive), new Set(state.busy)];
    list.show(client.program.parts, ({ label, module, depth }, part) => {
      const lamp = html("i", { class: classes("lamp", alive.has(part) && "alive", busy.has(part) && "busy") });
      const row = html(
        "div",
        { class: classes("row link", part === state.part && "current"), onclick: () => client.lookAt({ part }) },
        lamp,
        html("span", { class: "clip" }, label),
        label.split(" ")[0] !== module && faint(module),
      );
      row.style.paddingLeft = `${10 + 14 * Math.min(depth, MAX_INDENT)}px`;
      return row;
    });
    if (revealed !== state.part) list.reveal((revealed = state.part));
  });
}

export function showWatches(client) {
  const list = new LongList(byId("watches"));
  const draw = () => {
    const found = client.state.watches.filter(({ label }) => matches(label, byId("find-watch")));
    const rows = GROUPS.flatMap(([title, kinds]) => {
      const members = found.filter(({ kind }) => kinds.includes(kind)).flatMap((row) => withMembers(row, 0));
      return members.length ? [{ title, kind: kinds[0] }].concat(members) : [];
    });
    list.show(rows, (row) => {
      if (row.title) return html("div", { class: `row heading ${row.kind}` }, row.title);
      return row.depth ? drawMember(client, row) : drawWatch(client, row);
    });
  };
  byId("find-watch").oninput = draw;
  client.listeners.push(draw);
}

const withMembers = (row, depth) => [
  { ...row, depth },
  ...(row.members ?? []).flatMap((member) => withMembers(member, depth + 1)),
];

/** The button that opens an array or a structure. */
function opener(client, { key, label }) {
  if (!key) return null;
  const isOpen = client.look.opened.includes(key);
  const others = client.look.opened.filter((other) => other !== key);
  const onclick = () => client.lookAt({ opened: isOpen ? others : [...others, key] });
  return html(
    "button",
    { class: "opener", "aria-expanded": isOpen, title: `Open ${label}`, onclick },
    isOpen ? "▾" : "▸",
  );
}

function drawMember(client, member) {
  const row = html(
    "div",
    { class: "row member", "data-name": member.label, title: member.text },
    opener(client, member),
    html("span", { class: "label clip" }, member.label),
    html("span", { class: "reading clip" }, member.text),
  );
  row.style.paddingLeft = `${40 + 12 * member.depth}px`;
  return row;
}

function drawWatch(client, row) {
  const { label, kind, watch, reading } = row;
  const { name, type } = client.program.watches[watch];
  const [status, value] = reading ?? ["away", null];
  const traced = client.look.watches.includes(watch);
  const others = client.look.watches.filter((other) => other !== watch);
  const toggle = (role, pressed, title, onclick, symbol) =>
    html("button", { class: role, "aria-pressed": pressed, title, onclick, "data-key": `${role}${watch}` }, symbol);
  const trigger = ["var", "counter", "sensor"].includes(kind) ? "changes" : "is present";
  const setBreak = () => client.send({ do: "break", watch });
  const setTrace = () => client.lookAt({ watches: traced ? others : [...others, watch].slice(-MAX_WAVES) });
  const shown = status === "unknown" ? "unknown" : (value ?? (reading && type ? "undefined" : ""));
  const title = `${kind} ${label}${type ? ` : ${type}` : ""}\n${reading ? describeReading(reading) : "not in scope"}`;
  return html(
    "div",
    { class: `row ${kind} ${status}`, "data-name": label, title },
    toggle("break", client.state.breaks.includes(watch), `Stop when ${label} ${trigger}`, setBreak, "◆"),
    html("i", { class: "lamp" }),
    opener(client, row),
    html("span", { class: "label clip" }, label),
    name !== label && faint(`= ${name}`),
    html("span", { class: classes("reading clip", value === null && "faint") }, shown),
    toggle("trace", traced, `Draw ${label} in the waveform`, setTrace, "∿"),
  );
}

export function showTasks(client) {
  byId("task-panel").hidden = !client.program.hasTasks;
  client.listeners.push(({ tasks }) => {
    const rows = tasks.map(({ call, signal, state }) =>
      html(
        "div",
        { class: "row", title: `${call} return ${signal}` },
        html("span", { class: "clip" }, call),
        faint(state),
      ),
    );
    byId("tasks").replaceChildren(...(rows.length ? rows : [html("div", { class: "row faint" }, "none is running")]));
  });
}

export function showBreakpoints(client, sourceView) {
  const row = (text, request, onclick = null) =>
    html(
      "div",
      { class: "row" },
      html("span", { class: classes("clip", onclick && "link"), onclick }, text),
      html("button", { title: "Remove this breakpoint", onclick: () => client.send({ do: "break", ...request }) }, "×"),
    );
  client.listeners.push(({ breaks, lineBreaks, hit }) => {
    const rows = [
      ...breaks.map((watch) => row(client.program.watches[watch].name, { watch })),
      ...lineBreaks.map(([file, line]) =>
        row(`${sourceView.fileName(file)}:${line}`, { file, line }, () => sourceView.visitLine(file, line)),
      ),
    ];
    byId("breakpoints").replaceChildren(...rows);
    byId("break-panel").hidden = !rows.length;
    if (hit) sourceView.visit(hit);
  });
}

export function showErrors(client, sourceView) {
  let visited; // the time of the error that the source last jumped to
  client.listeners.push(({ error, time }) => {
    byId("error").hidden = !error;
    if (error) {
      const links = error.places.map((place) => {
        const where = `${client.path(place.part).at(-1)}, line ${place.line}`;
        return html("div", { class: "link", onclick: () => sourceView.visit(place) }, `${where}: ${place.label}`);
      });
      byId("error").replaceChildren(html("b", {}, error.message), ...links);
      if (visited !== time && links.length) sourceView.visit(error.places[0]);
    }
    visited = error && time;
  });
}
