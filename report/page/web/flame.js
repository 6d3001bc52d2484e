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
const SVG = "http://www.w3.org/2000/svg";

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
    /** @type {Box[]} */
    this.boxes = [];
    /** @type {Map<EventTarget | null, Box>} */
    this.boxOfElement = new Map();
    this.outline = element("div", "cursor");
    this.pixels = byId("flame").clientWidth || 1;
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
    // Asking for the width at each drawing would have the browser lay the page out twice.
    addEventListener("resize", () => {
      this.pixels = byId("flame").clientWidth || 1;
      this.draw();
    });
    this.listen();
    this.drawKey();
  }

  listen() {
    const flame = byId("flame");
    flame.onclick = (event) => {
      const box = this.boxAt(event);
      if (box) this.zoom(box);
    };
    flame.onpointermove = (event) => {
      const box = this.boxAt(event);
      flame.style.cursor = box ? "pointer" : "";
      if (box) showTip(event, this.describe(box));
      else hideTip();
    };
    flame.onpointerleave = hideTip;
    flame.onkeydown = (event) => this.pressKey(event);
    byId("unzoom").onclick = () => this.zoom(null);
    byId("search").oninput = () => this.model.find(inputById("search").value);
  }

  /** @param {MouseEvent} event */
  boxAt({ target, clientX, clientY }) {
    const graph = byId("flame").children[0].getBoundingClientRect();
    const [depth, x] = [Math.floor((clientY - graph.top) / ROW_PIXELS), (clientX - graph.left) / graph.width];
    return this.boxOfElement.get(target) ??
      this.boxes.find((box) => box.depth === depth && x >= box.left && x < box.left + box.width);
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
    const row = this.boxes.filter((box) => box.depth === cursor.depth).sort((a, b) => a.left - b.left);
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
    this.outline.scrollIntoView({ block: "nearest" });
    event.preventDefault();
  }

  /** @param {Box} cursor */
  moveCursor(cursor) {
    this.cursor = cursor;
    this.outline.style.cssText = this.place(cursor);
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

  /** @param {Box} box */
  place({ depth, left, width }) {
    return `top:${depth * ROW_PIXELS}px;left:${100 * left}%;width:${100 * (width - 1 / this.pixels)}%`;
  }

  /**
   * Most frames are too narrow for a name. A path for each colour is far quicker than an element each.
   * @param {Box[]} boxes
   * @param {number} height
   */
  drawSlivers(boxes, height) {
    const { pixels, model: { matches } } = this;
    const picture = document.createElementNS(SVG, "svg");
    /** @type {Map<string, string>} */
    const paths = new Map();
    for (const box of boxes) {
      const colour = matches[box.frame.function] ? "var(--match)" : this.colour(box);
      const [x, width] = [box.left * pixels, box.width * pixels - 1].map((length) => length.toFixed(1));
      const outline = `M${x} ${box.depth * ROW_PIXELS}h${width}v${ROW_PIXELS - 1}H${x}z`;
      paths.set(colour, (paths.get(colour) ?? "") + outline);
    }
    for (const [colour, outlines] of paths) {
      const path = picture.appendChild(document.createElementNS(SVG, "path"));
      path.setAttribute("d", outlines);
      path.style.fill = colour;
    }
    picture.setAttribute("viewBox", `0 0 ${pixels} ${height}`);
    picture.setAttribute("preserveAspectRatio", "none");
    return picture;
  }

  draw() {
    const { model, model: { tree, functions }, pixels } = this;
    const costs = model.costs();
    const other = model.costs(model.sides.find((side) => side !== model.side));
    const root = this.isInverted ? calleesFirst(tree, costs, other, functions) : callersFirst(tree, costs, other);
    const { boxes, zoomed } = layOut(root, this.path, NARROWEST_PIXELS / pixels);
    const height = (boxes.reduce((depth, box) => Math.max(depth, box.depth), 0) + 1) * ROW_PIXELS;
    const isNamed = (/** @type {Box} */ box) => box.width * pixels >= LABEL_PIXELS;
    const graph = element("div", "");

    this.boxes = boxes;
    this.boxOfElement.clear();
    graph.append(this.drawSlivers(boxes.filter((box) => !isNamed(box)), height));
    for (const box of boxes.filter(isNamed)) {
      const drawn = graph.appendChild(element("div", "frame", functions[box.frame.function].name));
      if (box.depth < zoomed.depth) drawn.classList.add("above");
      if (model.matches[box.frame.function]) drawn.classList.add("match");
      drawn.style.cssText = `${this.place(box)};background:${this.colour(box)}`;
      this.boxOfElement.set(drawn, box);
    }
    graph.append(this.outline);
    graph.style.height = `${height}px`;
    byId("flame").replaceChildren(graph);
    this.moveCursor(zoomed);
    inputById("unzoom").disabled = !this.path.length;

    const matched = model.search ? this.matchedWeight() : 0;
    byId("matched").textContent = model.search &&
      `${counted(model.samples(matched), "sample")}, ${formatShare(matched, costs.all)}`;
  }
}
