// Starts the page, and binds the buttons of its header and the keys.

import { Client } from "./client.js";
import { byId } from "./dom.js";
import { Inputs } from "./inputs.js";
import { showBreakpoints, showErrors, showParts, showTasks, showWatches } from "./panels.js";
import { showScript } from "./script.js";
import { SourceView } from "./source.js";
import { bindSplitters } from "./splitters.js";
import { Waveform } from "./waveform.js";

const BUTTON_OF_KEY = {
  Home: "start",
  R: "rewind",
  ArrowLeft: "back",
  ArrowRight: "step",
  r: "run",
  End: "end",
  Enter: "react",
  "+": "zoom-in",
  "-": "zoom-out",
  f: "fit",
  "?": "ask",
};
const STATUSES = { error: ": error", stopped: ": stopped by an error", ended: ": the program has ended" };

function showProblem(text) {
  byId("problem").hidden = !text;
  byId("problem").textContent = text;
}

function showStatus(state, moved, request) {
  const { status, instant, time, length, running } = state;
  byId("status").dataset.status = status;
  byId("status").textContent = instant ? `Instant ${instant}${STATUSES[status] ?? ""}` : "Before the first instant";
  if (moved || state.notice) byId("notice").textContent = state.notice;
  if (moved || request.do !== "look") showProblem(state.problem);
  byId("stale").hidden = !state.isStale;
  for (const id of ["start", "rewind", "back"]) byId(id).disabled = time === 0;
  for (const id of ["step", "run", "end"]) byId(id).disabled = time === length && !running;
  byId("clear").disabled = length === 0;
  byId("run").textContent = running ? "Stop ■" : "Run ▸▸";
  byId("scrub").max = length;
  if (!byId("scrub").matches(":active")) byId("scrub").value = time;
}

async function loadScript(client, file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  await client.send({
    do: "load",
    name: file.name,
    bytes: Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join(""),
  });
}

function bindButtons(client) {
  const requests = {
    start: () => ({ do: "go", time: 0 }),
    rewind: () => ({ do: "run", backwards: true }),
    back: () => ({ do: "step", by: -1 }),
    step: () => ({ do: "step", by: 1 }),
    run: () => (client.state.running ? { do: "stop" } : { do: "run", backwards: false }),
    end: () => ({ do: "go", time: client.state.length }),
    reset: () => ({ do: "reset" }),
    clear: () => ({ do: "clear" }),
    reload: () => ({ do: "reload" }),
  };
  for (const [id, request] of Object.entries(requests)) byId(id).onclick = () => client.send(request());
  const scrub = ({ target }) => client.send({ do: "go", time: target.valueAsNumber });
  byId("scrub").oninput = (event) => client.isBehind || scrub(event);
  byId("scrub").onchange = scrub;
  byId("ask").onclick = () => byId("help").showModal();
  byId("save").download = `${client.program.name}.esi`;
  byId("load").onclick = () => byId("file").click();
  byId("file").onchange = async ({ target }) => {
    if (target.files.length) await loadScript(client, target.files[0]);
    target.value = ""; // so that the same file can be loaded again
  };
  document.ondragover = (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  };
  document.ondrop = (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    loadScript(client, event.dataTransfer.files[0]);
  };
}

function keyAction({ key, target }, client, inputs) {
  if (key === "Escape") return () => (client.state.running ? client.send({ do: "stop" }) : target.blur());
  if (key === "Enter" && target.matches(".field input, .field select")) return () => inputs.react();
  if (target.matches("textarea, select, input:not([type=checkbox], [type=range])")) return null;
  if (key === "Enter" && target.matches("button, a")) return null;
  if (key === "/") return () => byId("command").focus();
  if (/^[1-9]$/.test(key)) return () => inputs.toggle(key - 1);
  const part = client.look.part + { "[": -1, "]": 1 }[key];
  if (client.program.parts[part]) return () => client.lookAt({ part });
  return BUTTON_OF_KEY[key] && (() => byId(BUTTON_OF_KEY[key]).click());
}

function bindKeys(client, inputs) {
  document.onkeydown = (event) => {
    const modified = (event.ctrlKey || event.altKey || event.metaKey) && !event.getModifierState("AltGraph");
    const action = !modified && !byId("help").open && keyAction(event, client, inputs);
    if (!action) return;
    event.preventDefault();
    if (!(event.repeat && client.isBehind)) action();
  };
  // A clicked button gives the focus back, so that Enter still means React.
  document.onclick = (event) => {
    if (event.detail && document.activeElement.matches("button, a")) document.activeElement.blur();
  };
}

try {
  const client = await Client.connect((error) => showProblem(error.message));
  byId("name").textContent = client.program.name;
  document.title = `${client.program.name} – Esterel debugger`;
  client.listeners.push(showStatus);
  bindSplitters();
  const sourceView = new SourceView(client);
  for (const show of [showErrors, showBreakpoints, showParts, showWatches, showTasks, showScript])
    show(client, sourceView);
  new Waveform(client);
  bindButtons(client);
  bindKeys(client, new Inputs(client));
  await client.send({ do: "look" });
  window.onfocus = async () => (byId("stale").hidden = !(await client.isStale())); // the user is back from the editor
} catch (error) {
  showProblem(error.message);
}
