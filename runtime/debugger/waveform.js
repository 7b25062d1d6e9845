// A status is a wire, and a value is a bus that is filled where it is emitted. Changes too close to draw are a band.

import { byId, svg } from "./dom.js";
import { remember } from "./memory.js";

const [NAMES, VALUES, ROW, MARGIN, BEVEL, CHARACTER] = [130, 84, 19, 3, 3, 6.7]; // pixels
const LABELS = NAMES + VALUES;
const [USUAL_COLUMN, WIDEST_COLUMN, NARROWEST_STRETCH] = [34, 400, 3];
const ZOOM = 2;
const SHORT_VALUE = 12; // characters. Until the user zooms, columns widen to show such values whole

function fitted(text, width) {
  const room = Math.floor(width / CHARACTER);
  return text.length <= room ? text : room < 2 ? "" : `${text.slice(0, room - 1)}…`;
}

function label(style, x, y, text, width) {
  return svg("text", { class: style, x, y: y + ROW / 2 }, svg("title", {}, text), fitted(text, width));
}

/** Neighbouring stretches of one value make one shape, unless the later one emits it anew. */
function valueRuns(stretches) {
  const runs = [];
  for (const [start, end, reading] of stretches) {
    if (!reading || reading[0] === "busy") continue;
    const last = runs.at(-1);
    if (last?.end === start && last.value === reading[1] && reading[0] !== "present") last.end = end;
    else runs.push({ start, end, value: reading[1] });
  }
  return runs;
}

export class Waveform {
  constructor(client) {
    this.client = client;
    this.frame = byId("waveform");
    this.chosen = remember("column", () => this.chosen);
    this.column = this.needed = this.chosen ?? USUAL_COLUMN; // the width of one instant
    this.rowCount = Infinity;
    Object.assign(client.look, this.extent);
    client.listeners.push(() => this.draw());
    new ResizeObserver(() => this.extent.stretches !== client.look.stretches && this.zoomTo(this.column)).observe(
      this.frame,
    );
    byId("zoom-in").onclick = () => this.choose(this.column * ZOOM);
    byId("zoom-out").onclick = () => this.choose(this.column / ZOOM);
    byId("fit").onclick = () => this.choose(this.width / Math.max(1, client.state.waveform.recorded), 1);
    byId("radix").value = client.look.radix;
    byId("radix").onchange = ({ target }) => client.lookAt({ radix: target.value });
    this.frame.onpointerdown = this.frame.onpointermove = (event) => this.point(event);
    this.frame.onwheel = (event) => this.turnWheel(event);
  }

  get width() {
    return Math.max(USUAL_COLUMN, this.frame.clientWidth - LABELS);
  }

  get extent() {
    const columns = Math.max(1, Math.round(this.width / this.column));
    return { columns, stretches: Math.floor(this.width / NARROWEST_STRETCH) };
  }

  left(time) {
    return LABELS + ((time - this.client.state.waveform.first) * this.width) / this.client.look.columns;
  }

  timeAt({ clientX }) {
    const across = (clientX - this.frame.getBoundingClientRect().left - LABELS) / this.width;
    return across < 0 ? null : this.client.state.waveform.first + Math.floor(across * this.client.look.columns);
  }

  /** The time `anchor` stays where it is on the screen. */
  zoomTo(column, anchor = this.client.state?.time ?? 1) {
    const { look, state } = this.client;
    const across = Math.min(1, Math.max(0, (anchor - look.first) / look.columns));
    const narrowest = Math.min(USUAL_COLUMN, this.width / (state?.waveform.recorded ?? Infinity));
    this.column = Math.min(WIDEST_COLUMN, Math.max(narrowest, column));
    this.client.lookAt({ ...this.extent, first: Math.round(anchor - across * this.extent.columns) });
  }

  choose(column, anchor) {
    this.zoomTo(column, anchor);
    this.chosen = this.column;
  }

  /** A click or a drag moves the cursor. */
  point(event) {
    const time = event.buttons === 1 && event.target.closest("svg") && this.timeAt(event);
    const isNew = time && time !== this.client.state.time && time <= this.client.state.waveform.recorded;
    if (isNew && !this.client.isBehind) this.client.send({ do: "go", time });
  }

  turnWheel(event) {
    const sideways = event.shiftKey ? event.deltaX + event.deltaY : event.deltaX;
    if (!event.ctrlKey && !event.shiftKey && Math.abs(sideways) <= Math.abs(event.deltaY)) return;
    event.preventDefault();
    if (this.client.waiting) return;
    if (event.ctrlKey)
      return this.choose(this.column * ZOOM ** -Math.sign(event.deltaY), this.timeAt(event) ?? undefined);
    const distance = Math.sign(sideways) * Math.ceil(Math.abs(sideways) / this.column);
    this.client.lookAt({ first: this.client.state.waveform.first + distance });
  }

  band(style, start, end, y, height) {
    const x = this.left(start);
    return svg("rect", { class: style, x, y, width: Math.max(1.5, this.left(end) - x), height });
  }

  wire(stretches, y) {
    const isDrawn = (stretch) => stretch?.[2] && stretch[2][0] !== "busy";
    const moves = stretches.map((stretch, index) => {
      if (!isDrawn(stretch)) return "";
      const [start, end, [status]] = stretch;
      const level = status === "present" ? y + MARGIN : y + ROW - MARGIN;
      return `${isDrawn(stretches[index - 1]) ? "L" : "M"}${this.left(start)} ${level}H${this.left(end)}`;
    });
    return [svg("path", { class: "wire", d: moves.join("") })];
  }

  bus(stretches, y) {
    const [outlines, texts, half] = [[], [], ROW / 2 - MARGIN];
    for (const { start, end, value } of valueRuns(stretches)) {
      const [x, width] = [this.left(start), this.left(end) - this.left(start)];
      const bevel = Math.min(BEVEL, width / 2);
      const side = width - 2 * bevel;
      const outline = `l${bevel} ${-half}h${side}l${bevel} ${half}l${-bevel} ${half}h${-side}z`;
      outlines.push(`M${x} ${y + ROW / 2}${value === null ? `h${width}` : outline}`);
      if (value?.length <= SHORT_VALUE)
        this.needed = Math.max(this.needed, ((value.length + 1) * CHARACTER + 2 * BEVEL) / (end - start));
      if (value !== null && side > CHARACTER) texts.push(label("centred", x + width / 2, y, value, side));
    }
    return [svg("path", { class: "bus", d: outlines.join("") }), ...texts];
  }

  drawRow({ watch, now, stretches }, y) {
    const { name, kind, type, part } = this.client.program.watches[watch];
    const fills = stretches.map(([start, end, reading]) => {
      const style = { present: "high", unknown: "open", busy: "busy" }[reading?.[0]];
      return style && this.band(style, start, end, y + MARGIN, ROW - 2 * MARGIN);
    });
    const title = label("title", 10, y, part ? `${name} (${this.client.path(part).at(-1)})` : name, NAMES - 12);
    const atCursor = now?.[1] ?? { present: "1", absent: "0", unknown: "?" }[!type && now?.[0]] ?? "";
    const shapes = type ? this.bus(stretches, y) : this.wire(stretches, y);
    const value = label("now", LABELS - 6, y, atCursor, VALUES - 6);
    return svg("g", { class: kind, "data-name": name }, title, value, ...fills, ...shapes);
  }

  draw() {
    const { time, waveform } = this.client.state;
    const { first, ticks, errors, rows } = waveform;
    const backdrop = (height) => [
      time >= first && this.band("cursor", time, time + 1, 0, height),
      ...errors.map((failed) => this.band("failed", failed, failed + 1, 0, height)),
      svg("path", { class: "grid", d: ticks.map(([tick]) => `M${this.left(tick)} 0v${height}`).join("") }),
    ];
    const numbers = ticks.map(([tick, instant]) =>
      label("tick", this.left(tick) + 3, 0, `${instant || "↺"}`, Infinity),
    );
    const [heading, height] = [label("", 10, 0, "instant", NAMES), rows.length * ROW];
    const waves = rows.map((row, index) => this.drawRow(row, index * ROW));
    this.frame.replaceChildren(
      svg("svg", { class: "ruler", width: "100%", height: ROW }, ...backdrop(ROW), heading, ...numbers),
      svg("svg", { width: "100%", height }, ...backdrop(height), ...waves),
    );
    if (rows.length > this.rowCount) this.frame.scrollTop = this.frame.scrollHeight; // a row has just been added
    this.rowCount = rows.length;
    if (!this.chosen && this.needed > this.column) this.zoomTo(this.needed);
  }
}
