// The bars between the panels. Each sets one size of the page's grid, by dragging or with the arrow keys.

import { byId } from "./dom.js";
import { remember } from "./memory.js";

const SMALLEST = 90; // pixels
const KEY_STEP = 20;

// The panel that each bar resizes, and whether that grows towards the end of its axis.
const BARS = {
  "left-width": { panel: "left", size: "offsetWidth", axis: "clientX", direction: 1 },
  "right-width": { panel: "right", size: "offsetWidth", axis: "clientX", direction: -1 },
  "wave-height": { panel: "wave-panel", size: "offsetHeight", axis: "clientY", direction: -1 },
};
const KEY_DIRECTIONS = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };

export function bindSplitters() {
  const { style } = document.body;
  for (const [name, { panel, size, axis, direction }] of Object.entries(BARS)) {
    const bar = byId(name);
    const resize = (from, moved) => style.setProperty(`--${name}`, `${Math.max(SMALLEST, from + direction * moved)}px`);
    style.setProperty(`--${name}`, remember(name, () => style.getPropertyValue(`--${name}`)) ?? "");
    bar.onpointerdown = (down) => {
      const from = byId(panel)[size];
      bar.setPointerCapture(down.pointerId);
      bar.onpointermove = (move) => resize(from, move[axis] - down[axis]);
    };
    bar.onlostpointercapture = () => (bar.onpointermove = null);
    bar.onkeydown = (event) => {
      if (!KEY_DIRECTIONS[event.key]) return;
      event.stopPropagation();
      resize(byId(panel)[size], KEY_STEP * KEY_DIRECTIONS[event.key]);
    };
  }
}
