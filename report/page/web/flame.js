// SPDX-License-Identifier: GPL-2.0-or-later
// The flame graph section: zoom, search, inversion and the colours of a comparison.
import { byId, counted, element, formatChange, formatCount, formatShare, hideTip } from "./dom.js";
import { inputById, makeSwitch, showTip, swatch } from "./dom.js";
import { calleesFirst, callersFirst, layOut } from "./flame_layout.js";
import { Model } from "./model.js";

/** @typedef {import("./flame_layout.js").Box} Box */

const ROW_PIXELS = 20;
const NARROWEST_PIXELS = 3;
const LABEL_PIXELS = 28;
const KERNEL_HUE = 28;
const HOTTER_HUE = 4;
const COOLER_HUE = 212;
const IMAGE_HUES = [212, 158, 262, 52, 188, 335, 100, 236];
const KEY_IMAGES = 5;

/**
 * Translucent, so it suits both themes: a thousand colours made of CSS variables are slow to style.
 * @param {number} hue
 */
function frameColour(hue, opacity = 0.4, saturation = 66) {
  return `hsl(${hue} ${saturation.toFixed()}% 52% / ${opacity.toFixed(2)})`;
}

/** @param {number} change from -1, all gone, to 1, all new */
function changeColour(change) {
  const size = Math.abs(change);
  return frameColour(change > 0 ? HOTTER_HUE : COOLER_HUE, 0.2 + 0.45 * size, 85 * Math.sqrt(size));
}

export class Flame {
  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    this.isInverted = false;
    /** @type {number[]} The functions down to the frame that was zoomed into. */
    this.path = [];
    /** @type {Map<EventTarget | null, Box>} */
    this.boxes = new Map();
    /** @type {Box | undefined} */
    this.cursor = undefined;
    this.hues = this.chooseHues();

    makeSwitch("direction", ["Top down", "Inverted"], (index) => {
      this.isInverted = index === 1;
      this.zoom(null);
    });
    if (model.isComparison) makeSwitch("scaling", ["Samples", "Shares"], (index) => {
      model.comparesShares = index === 1;
      model.tell("series", "selection");
    });
    model.on(["selection", "search"], () => this.draw());
    addEventListener("resize", () => this.draw());
    this.listen();
    this.drawKey();
  }

  listen() {
    const flame = byId("flame");
    flame.onclick = (event) => {
      const box = this.boxes.get(event.target);
      if (box) this.zoom(box);
    };
    flame.onpointermove = (event) => {
      const box = this.boxes.get(event.target);
      if (box) showTip(event, this.describe(box));
      else hideTip();
    };
    flame.onpointerleave = hideTip;
    flame.onkeydown = (event) => this.pressKey(event);
    byId("unzoom").onclick = () => this.zoom(null);
    byId("search").oninput = () => this.model.find(inputById("search").value);
  }

  /** A hue for each image, the costliest first. */
  chooseHues() {
    const { total } = this.model.costs();
    /** @type {Map<string, number>} */
    const weights = new Map();
    this.model.functions.forEach(({ image, kernel }, index) => {
      if (image && !kernel) weights.set(image, (weights.get(image) ?? 0) + total[index]);
    });
    return new Map([...weights].sort((a, b) => b[1] - a[1])
      .map(([image], rank) => [image, IMAGE_HUES[rank % IMAGE_HUES.length]]));
  }

  drawKey() {
    const images = [...this.hues].slice(0, KEY_IMAGES).map(([image, hue]) => [frameColour(hue), image]);
    if (this.model.functions.some(({ kernel }) => kernel)) images.push([frameColour(KERNEL_HUE), "kernel"]);
    const entries = this.model.isComparison
      ? [[changeColour(1), "more in the new profile"], [changeColour(-1), "less"]] : images;
    byId("key").replaceChildren(...entries.flatMap(([colour, label]) => [swatch(colour), label]));
  }

  /**
   * A frame's samples in the new and the old profile.
   * @param {Box} box
   */
  compare({ frame }) {
    const { model, model: { sides } } = this;
    const weights = model.side === sides[0] ? [frame.weight, frame.other] : [frame.other, frame.weight];
    return weights.map((weight, index) => model.samples(weight, sides[index]));
  }

  /** @param {Box} box */
  colour(box) {
    const { image, kernel } = this.model.functions[box.frame.function];
    if (this.model.isComparison) {
      const [now, before] = this.compare(box);
      return changeColour((now - before) / (Math.max(now, before) || 1));
    }
    const hue = kernel ? KERNEL_HUE : this.hues.get(image);
    return hue === undefined ? changeColour(0) : frameColour(hue, 0.34 + box.frame.function * 7 % 5 * 0.03);
  }

  /** @param {Box} box */
  describe(box) {
    const { model } = this;
    const { name, image } = model.functions[box.frame.function];
    const { weight } = box.frame;
    const lines = [name, `${counted(model.samples(weight), "sample")}, ${formatShare(weight, model.costs().all)}`];
    if (model.isComparison) {
      const [now, before] = this.compare(box);
      lines.push(`old ${formatCount(before)}, new ${formatCount(now)}, ${formatChange(now - before)}`);
    }
    return image ? [...lines, image] : lines;
  }

  /** @param {Box | null} box */
  zoom(box) {
    this.path = [];
    for (let above = box; above?.parent; above = above.parent) this.path.unshift(above.frame.function);
    hideTip();
    this.draw();
    if (box?.parent) this.model.choose(box.frame.function);
  }

  /** @param {KeyboardEvent} event */
  pressKey(event) {
    const { cursor } = this;
    if (!cursor) return;
    const row = [...this.boxes.values()].filter((box) => box.depth === cursor.depth).sort((a, b) => a.left - b.left);
    const moves = {
      ArrowUp: cursor.parent,
      ArrowDown: [...cursor.children].sort((a, b) => b.width - a.width)[0],
      ArrowLeft: row[row.indexOf(cursor) - 1],
      ArrowRight: row[row.indexOf(cursor) + 1],
    };
    if (event.key === "Enter") this.zoom(cursor);
    else if (event.key === "Escape") this.zoom(null);
    else if (event.key in moves) this.moveCursor(moves[/** @type {keyof moves} */ (event.key)] ?? cursor);
    else return;
    byId("flame").querySelector(".cursor")?.scrollIntoView({ block: "nearest" });
    event.preventDefault();
  }

  /** @param {Box} cursor */
  moveCursor(cursor) {
    this.cursor = cursor;
    for (const [drawn, box] of this.boxes) /** @type {Element} */ (drawn).classList.toggle("cursor", box === cursor);
    byId("frame").textContent = this.describe(cursor).join(" · ");
  }

  /** The weight of the stacks that hold a match, each once. */
  matchedWeight() {
    const { tree, matches } = this.model;
    const { nodeTotal } = this.model.costs();
    let weight = 0;
    for (let node = 1; node < tree.count;) {
      const isMatch = matches[tree.function[node]];
      if (isMatch) weight += nodeTotal[node];
      node = isMatch || !nodeTotal[node] ? tree.end[node] : node + 1;
    }
    return weight;
  }

  draw() {
    const { model, model: { tree, functions } } = this;
    const costs = model.costs();
    const other = model.costs(model.sides.find((side) => side !== model.side));
    const root = this.isInverted ? calleesFirst(tree, costs, other, functions) : callersFirst(tree, costs, other);
    const pixels = byId("flame").clientWidth || 1;
    const { boxes, zoomed } = layOut(root, this.path, NARROWEST_PIXELS / pixels);
    const graph = element("div", "");

    this.boxes.clear();
    for (const box of boxes) {
      const label = box.width * pixels < LABEL_PIXELS ? "" : functions[box.frame.function].name;
      const drawn = graph.appendChild(label ? element("div", "frame named", label) : element("div", "frame"));
      if (box.depth < zoomed.depth) drawn.classList.add("above");
      if (model.matches[box.frame.function]) drawn.classList.add("match");
      drawn.style.cssText = `top:${box.depth * ROW_PIXELS}px;left:${100 * box.left}%;` +
        `width:${100 * (box.width - 1 / pixels)}%;background:${this.colour(box)}`;
      this.boxes.set(drawn, box);
    }
    graph.style.height = `${(boxes.reduce((depth, box) => Math.max(depth, box.depth), 0) + 1) * ROW_PIXELS}px`;
    byId("flame").replaceChildren(graph);
    this.moveCursor(zoomed);
    inputById("unzoom").disabled = !this.path.length;

    const matched = model.search ? this.matchedWeight() : 0;
    byId("matched").textContent = model.search &&
      `${counted(model.samples(matched), "sample")}, ${formatShare(matched, costs.all)}`;
  }
}
