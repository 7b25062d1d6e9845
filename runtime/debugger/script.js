// The whole script, of which the server sends the part in view, and the earlier scripts that can be brought back.

import { LongList, byId, classes, html } from "./dom.js";

const FAILURES = { error: "error", stopped: "skipped" };

function drawCommand(client, time) {
  const { script, time: now } = client.state;
  const { text = "…", instant, status, outputs } = script[time - script[0]?.time] ?? {};
  const failure = FAILURES[status];
  const answer = failure || outputs ? `→ ${failure ?? outputs}` : "";
  const style = classes("row link", time === now && "current", time > now && "future");
  return html(
    "div",
    { class: style, title: `${text} ${answer}`, onclick: () => client.send({ do: "go", time }) },
    html("span", { class: "instant" }, instant && `${instant}`),
    html("span", { class: "given clip" }, text),
    html("span", { class: classes("answer clip", failure && "failed") }, answer),
  );
}

function showVersions({ versions }) {
  const options = versions.map((length, version) => html("option", { value: version }, `${length} commands`));
  byId("undo").hidden = !versions.length;
  byId("versions").hidden = versions.length < 2;
  byId("versions").replaceChildren(html("option", { value: "" }, "older…"), ...options.slice(0, -1).reverse());
}

export function showScript(client) {
  const list = new LongList(byId("script"));
  const fetchRowsInView = () => {
    const { script, length } = client.state;
    const [first, last] = [list.first + 1, Math.min(length, list.first + list.capacity)];
    const isMissing = length && (first < script[0]?.time || last > script.at(-1)?.time);
    client.look.script = first;
    if (isMissing && !client.waiting) client.lookAt({});
  };
  byId("script").addEventListener("scroll", fetchRowsInView);
  client.listeners.push((state, moved) => {
    list.show({ length: state.length }, (_, index) => drawCommand(client, index + 1));
    if (moved) list.reveal(Math.max(0, state.time - 1));
    byId("no-script").hidden = state.length > 0;
    showVersions(state);
    client.queue.then(fetchRowsInView);
  });
  byId("undo").onclick = () => client.send({ do: "restore", version: client.state.versions.length - 1 });
  byId("versions").onchange = ({ target }) => client.send({ do: "restore", version: Number(target.value) });
}
