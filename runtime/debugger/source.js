// The text of one instance. Marks are ranges of tokens, so no character offset crosses from Python.

import { LongList, byId, classes, html } from "./dom.js";
import { describeReading } from "./panels.js";

const STYLES = [null, "ran", "resting", "frozen", "blamed"]; // a later one covers an earlier one
const CONTEXT_ROWS = 2;

/** One file, indexed by token and by line. */
class Text {
  constructor({ name, rows }) {
    Object.assign(this, { name, rows, rowOfToken: [], rowOfLine: [] });
    rows.forEach(([line, pieces], row) => {
      this.rowOfLine[line] ??= row;
      for (const [, , token] of pieces) if (token >= 0) this.rowOfToken[token] = row;
    });
  }
}

export class SourceView {
  constructor(client) {
    this.client = client;
    this.texts = client.program.files.map((file) => new Text(file));
    this.list = new LongList(byId("source"));
    client.listeners.push((state, moved) => this.update(state, moved));
  }

  /** Shows a place, which may lie in another instance, or in a unit that the module extends. */
  async visit(place) {
    await this.client.lookAt({ part: place.part });
    this.file = place.file;
    this.draw();
    this.list.reveal(this.texts[place.file].rowOfToken[place.span[0]]);
  }

  /** Shows a line, in this instance or else the first one whose module holds it. */
  visitLine(file, line) {
    const { parts, modules } = this.client.program;
    const holds = ({ module }) =>
      modules[module][0] === file && modules[module][1] <= line && line <= modules[module][2];
    const part = holds(parts[this.state.part]) ? this.state.part : Math.max(0, parts.findIndex(holds));
    const { rows, rowOfLine } = this.texts[file];
    return this.visit({ part, file, span: [rows[rowOfLine[line]][1].find(([, , token]) => token >= 0)[2]] });
  }

  fileName(file) {
    return this.texts[file].name.split(/[\\/]/).at(-1);
  }

  update(state, moved) {
    const { parts, modules } = this.client.program;
    const entered = state.part !== this.state?.part;
    this.state = state;
    this.module = modules[parts[state.part].module];
    if (entered) this.file = this.module[0];
    this.draw();
    const text = this.texts[this.file];
    if (entered) this.list.scrollTo(text.rowOfLine[this.module[1]] - CONTEXT_ROWS);
    if (entered || moved) this.followControl(text);
  }

  /** Scrolls to all that is coloured if that fits, and otherwise to a pause unless one is in view. */
  followControl(text) {
    const { list } = this;
    const rowsOf = (marks) => marks.filter(([file]) => file === this.file).map(([, first]) => text.rowOfToken[first]);
    const all = rowsOf(Object.values(this.state.marks).flat()).sort((a, b) => a - b);
    if (all.every((row) => list.shows(row))) return;
    const spare = list.capacity - (all.at(-1) - all[0] + 1);
    const resting = rowsOf(this.state.marks.resting);
    const chief = resting.length ? resting : all;
    if (spare >= 0) list.scrollTo(all[0] - Math.floor(spare / 2));
    else if (!chief.some((row) => list.shows(row))) list.reveal(chief[0]);
  }

  draw() {
    const { client, state } = this;
    const text = this.texts[this.file];
    const name = html("span", { class: "faint", title: text.name }, ` — ${this.fileName(this.file)}`);
    byId("where").replaceChildren(client.path(state.part).join(" › "), name);
    this.styles = this.tokenStyles(text);
    this.runs = new Map();
    client.program.parts.forEach(({ run }, part) => {
      if (run?.part === state.part && !this.runs.has(run.span[0])) {
        for (let token = run.span[0]; token < run.span[1]; token++) this.runs.set(token, part);
      }
    });
    this.readings = new Map(); // a name that the instance declares twice tells nothing
    for (const { label, reading } of state.watches) this.readings.set(label, this.readings.has(label) ? null : reading);
    this.list.show(text.rows, (row) => this.drawRow(row));
  }

  tokenStyles(text) {
    const { marks, error, part } = this.state;
    const blamed = (error?.places ?? [])
      .filter((place) => place.part === part)
      .map(({ file, span }) => [file, ...span]);
    const styles = new Uint8Array(text.rowOfToken.length);
    STYLES.forEach((style, level) => {
      for (const [file, first, end] of { ...marks, blamed }[style] ?? []) {
        if (file === this.file) styles.fill(level, first, end);
      }
    });
    return styles;
  }

  drawRow([line, pieces]) {
    const { file } = this;
    const inside = file !== this.module[0] || (this.module[1] <= line && line <= this.module[2]);
    const isBreak = this.state.lineBreaks.some((at) => at[0] === file && at[1] === line);
    const onclick = () => this.client.send({ do: "break", file, line });
    const gutter = html("div", { class: classes("gutter", isBreak && "on"), title: "Breakpoint", onclick }, `${line}`);
    const code = html("code", {}, ...pieces.map((_, index) => this.drawPiece(pieces, index, inside)));
    return html("div", { class: classes("line", !inside && "outside"), "data-line": line }, gutter, code);
  }

  drawPiece(pieces, index, inside) {
    const [text, syntax, token] = pieces[index];
    const styleAt = (at) => STYLES[this.styles[pieces[at]?.[2]]];
    if (token < 0) {
      const between = styleAt(index - 1) === styleAt(index + 1) && styleAt(index - 1);
      return html("span", { class: classes(syntax, between) }, text);
    }
    const reading = inside && syntax === "name" && !this.runs.has(token) && this.readings.get(text);
    const present = reading?.[0] === "present" && "present";
    const span = html(
      "span",
      { class: classes(syntax, styleAt(index), present, this.runs.has(token) && "link") },
      text,
    );
    if (reading) span.title = `${text}: ${describeReading(reading)}`;
    if (this.runs.has(token)) {
      span.title = "Look inside";
      span.onclick = () => this.client.lookAt({ part: this.runs.get(token) });
    }
    return span;
  }
}
