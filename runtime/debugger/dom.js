// Elements are built, never parsed, so the program's text stays text.

const ROW_HEIGHT = 20;
const SPARE_ROWS = 10;
const MAX_HEIGHT = 8_000_000; // browsers refuse to lay out much more

export const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...children.filter(Boolean));
  return node;
}

export const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const classes = (...names) => names.filter(Boolean).join(" ");

export const matches = (name, filter) => name.toLowerCase().includes(filter.value.trim().toLowerCase());

/** A list that draws only the rows in view. A control with a `data-key` keeps the focus when it is drawn again. */
export class LongList {
  constructor(frame) {
    this.frame = frame;
    this.sheet = frame.appendChild(html("div", {}));
    this.rows = [];
    this.pitch = ROW_HEIGHT;
    frame.onscroll = () => {
      const isCovered = this.pitch === ROW_HEIGHT && Math.abs(this.first - this.drawnAt) < SPARE_ROWS - 1;
      if (!isCovered) this.draw();
    };
    new ResizeObserver(() => this.draw()).observe(frame);
  }

  show(rows, drawRow) {
    Object.assign(this, { rows, drawRow });
    this.pitch = Math.min(ROW_HEIGHT, MAX_HEIGHT / rows.length);
    this.sheet.style.height = `${rows.length * this.pitch}px`;
    this.draw();
  }

  get first() {
    return Math.floor(this.frame.scrollTop / this.pitch);
  }

  get capacity() {
    return Math.floor(this.frame.clientHeight / ROW_HEIGHT);
  }

  shows(index) {
    return this.first <= index && index < this.first + this.capacity;
  }

  scrollTo(index) {
    this.frame.scrollTop = index * this.pitch;
    this.draw();
  }

  reveal(index) {
    if (!this.shows(index)) this.scrollTo(index - Math.floor(this.capacity / 3));
  }

  draw() {
    const focused = this.frame.contains(document.activeElement) && document.activeElement.dataset.key;
    const first = (this.drawnAt = this.first);
    const spare = Math.min(SPARE_ROWS, Math.floor((first * this.pitch) / ROW_HEIGHT));
    const count = Math.min(this.rows.length - first, this.capacity + SPARE_ROWS) + spare;
    const shown = Array.from({ length: count }, (_, offset) => this.rows[first - spare + offset]);
    this.sheet.style.paddingTop = `${first * this.pitch - spare * ROW_HEIGHT}px`;
    this.sheet.replaceChildren(...shown.map((row, offset) => this.drawRow(row, first - spare + offset)));
    if (focused) this.sheet.querySelector(`[data-key="${focused}"]`)?.focus({ preventScroll: true });
  }
}
