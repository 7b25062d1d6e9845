// The inputs of the next instant: buttons and fields, or commands in the language of scripts.

import { byId, html, matches } from "./dom.js";
import { remember } from "./memory.js";

const MAX_SHOWN = 200;
const SHORTCUTS = 9;

const quoted = (text) => `"${text.replaceAll('"', '""')}"`;

function valueField(type, label) {
  if (type === "boolean") {
    return html("select", { "aria-label": label }, html("option", {}, "true"), html("option", {}, "false"));
  }
  return html("input", { placeholder: type, title: `${label}: ${type}`, "aria-label": label, spellcheck: false });
}

class Field {
  constructor({ name, type, results }, react, entry) {
    this.name = name;
    this.value = type && valueField(type, `The value of ${name}`);
    this.results = results.map((result, index) => valueField(result, `Result ${index + 1} of ${name}`));
    this.shortcut = html("kbd", {});
    const onclick = (event) => {
      this.choose(event.shiftKey || !this.chosen);
      if (event.shiftKey) react();
      else if (this.chosen) this.editors.find((editor) => !editor.value)?.focus();
    };
    this.button = html("button", { class: "clip", onclick, "aria-pressed": false }, this.shortcut, name);
    this.editors = [this.value, ...this.results].filter(Boolean);
    const oninput = (event) => this.choose(this.chosen || event.target.value !== "");
    this.element = html("div", { class: "field", "data-name": name, oninput }, this.button, ...this.editors);
    this.choose(entry?.chosen ?? false);
    this.editors.forEach((editor, index) => (editor.value = entry?.values?.[index] ?? editor.value));
  }

  get entry() {
    return { chosen: this.chosen, values: this.editors.map(({ value }) => value) };
  }

  get chosen() {
    return this.button.ariaPressed === "true";
  }

  choose(chosen) {
    this.button.ariaPressed = chosen;
  }

  get command() {
    const text = ({ value, placeholder }) => quoted(placeholder === "string" ? value : value.trim());
    const listed = (editors) => `(${editors.map(text).join(", ")})`;
    const results = this.results.length ? ` return${listed(this.results)}` : "";
    return this.name + (this.value ? listed([this.value]) : "") + results;
  }
}

export class Inputs {
  constructor(client) {
    this.client = client;
    this.fields = new Map(); // made when they are first shown
    this.typed = remember("typed", () => this.typed) ?? [];
    this.recalled = this.typed.length;
    this.entered = remember("fields", () => this.entries) ?? {}; // before the page was reloaded
    byId("hold").checked = remember("hold", () => byId("hold").checked) ?? false;
    byId("command").value = remember("command", () => byId("command").value) ?? "";
    byId("react").onclick = () => this.react();
    byId("find-input").hidden = client.program.inputs.length <= 2 * SHORTCUTS;
    byId("find-input").oninput = () => this.draw();
    byId("command").onkeydown = (event) => this.edit(event);
    this.draw();
  }

  get entries() {
    return Object.fromEntries([...this.fields.values()].map((field) => [field.name, field.entry]));
  }

  field(input) {
    if (!this.fields.has(input)) this.fields.set(input, new Field(input, () => this.react(), this.entered[input.name]));
    return this.fields.get(input);
  }

  draw() {
    const found = this.client.program.inputs.filter(({ name }) => matches(name, byId("find-input")));
    this.shown = found.slice(0, MAX_SHOWN).map((input, index) => {
      const field = this.field(input);
      field.shortcut.textContent = index + 1;
      field.shortcut.hidden = index >= SHORTCUTS;
      return field;
    });
    const rest = found.length - this.shown.length;
    const remark = rest ? `and ${rest} more: use the filter` : found.length ? "" : "none";
    byId("inputs").replaceChildren(
      ...this.shown.map(({ element }) => element),
      html("span", { class: "faint" }, remark),
    );
  }

  toggle(index) {
    this.shown[index]?.button.click();
  }

  async react() {
    const chosen = [...this.fields.values()].filter((field) => field.chosen);
    const text = chosen.map((field) => field.command).join(" ");
    if (!byId("hold").checked) chosen.forEach((field) => field.choose(false));
    if (!(await this.client.send({ do: "react", text }))) chosen.forEach((field) => field.choose(true));
  }

  async edit(event) {
    const box = event.target;
    const direction = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (event.key === "Enter" && !event.shiftKey) {
      event.preventDefault();
      const text = box.value;
      box.value = "";
      if (text.trim() && text !== this.typed.at(-1)) this.typed.push(text);
      this.recalled = this.typed.length;
      if (!(await this.client.send({ do: "react", text }))) box.value ||= text;
    } else if (direction && !box.value.includes("\n")) {
      event.preventDefault();
      this.recalled = Math.max(0, Math.min(this.typed.length, this.recalled + direction));
      box.value = this.typed[this.recalled] ?? "";
    }
  }
}
