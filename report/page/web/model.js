// SPDX-License-Identifier: GPL-2.0-or-later
// What is selected, and what it costs. All sums are of weights, rounded only when they are shown.
import { CallTree } from "./data.js";
import { makeDimensions } from "./dimensions.js";

/** One event's cost in a selection. */
export class Costs {
  /**
   * @param {CallTree} tree
   * @param {number} functionCount
   * @param {Float64Array} nodeSelf
   */
  constructor(tree, functionCount, nodeSelf) {
    const nodeTotal = nodeSelf.slice();
    const self = new Float64Array(functionCount);
    const total = new Float64Array(functionCount);
    for (let node = tree.count - 1; node > 0; node--) {
      if (!nodeTotal[node]) continue;
      nodeTotal[tree.parent[node]] += nodeTotal[node];
      self[tree.function[node]] += nodeSelf[node];
      if (!tree.isRecursive[node]) total[tree.function[node]] += nodeTotal[node];
    }
    this.nodeSelf = nodeSelf;
    this.nodeTotal = nodeTotal;
    this.self = self;
    this.total = total;
    this.all = nodeTotal[0];
  }
}

/** One profile, and its selection. A comparison has two. */
export class Side {
  /**
   * @param {import("./data.js").SideData} data
   * @param {CallTree} tree
   * @param {number} functionCount
   */
  constructor({ recording, cells, waits }, tree, functionCount) {
    this.recording = recording;
    this.cells = cells;
    this.waits = waits;
    this.tree = tree;
    this.functionCount = functionCount;
    this.dimensions = makeDimensions({ recording, cells, waits }, tree);
    /** @type {Span} This and the next two are in buckets. */
    this.whole = {
      from: Math.floor(recording.from_ms / recording.bucket_ms),
      to: Math.ceil(recording.to_ms / recording.bucket_ms),
    };
    /** @type {Span | null} */
    this.range = null;
    /** @type {Span} What the chart shows. */
    this.window = this.whole;
    /** By cell: whether all dimensions select it. */
    this.isPicked = new Uint8Array(cells.count).fill(1);
    /** @type {Costs[]} by event */
    this.costs = [];
    this.sum();
  }

  /** The first selected cell, and the one after the last. */
  bounds() {
    const { from, to } = this.range ?? this.whole;
    return [this.cells.find(from), this.cells.find(to)];
  }

  /** The selected time in milliseconds. */
  span() {
    const { from, to } = this.range ?? this.whole;
    return { from: this.toMs(from), to: this.toMs(to) };
  }

  /** @param {number} bucket */
  toMs(bucket) {
    return Math.round(bucket * this.recording.bucket_ms * 1000) / 1000;
  }

  /** Those that overlap the selected time, as in opreport --waits. */
  selectedWaits() {
    const { from, to } = this.range ? this.span() : { from: 0, to: Infinity };
    return this.waits.filter((wait) => wait.start + wait.length >= from && wait.start < to &&
      this.dimensions.every((dimension) => dimension.selectsWait(wait)));
  }

  applyPicks() {
    const { isPicked } = this;
    isPicked.fill(1);
    for (const { picked, selected, seriesOfCell } of this.dimensions)
      if (picked.size) for (let i = 0; i < isPicked.length; i++) isPicked[i] &= selected[seriesOfCell[i]];
    this.sum();
  }

  sum() {
    const { isPicked, cells: { node, event, weight } } = this;
    const weights = this.recording.events.map(() => new Float64Array(this.tree.count));
    const [first, end] = this.bounds();
    for (let i = first; i < end; i++) if (isPicked[i]) weights[event[i]][node[i]] += weight[i];
    this.costs = weights.map((nodeSelf) => new Costs(this.tree, this.functionCount, nodeSelf));
  }
}

/** The state that all parts of the page show. Each redraws on the changes that concern it. */
export class Model extends EventTarget {
  /** @param {{tables: Tables, tree: CallTree, sides: import("./data.js").SideData[]}} profile */
  constructor({ tables, tree, sides }) {
    super();
    this.tables = tables;
    this.functions = tables.functions;
    this.tree = tree;
    /** The new profile, then the old one of a comparison. */
    this.sides = sides.map((data) => new Side(data, tree, this.functions.length));
    this.nothing = new Costs(tree, this.functions.length, new Float64Array(tree.count));
    this.isComparison = this.sides.length > 1;
    this.side = this.sides[0];
    /** Of the new profile. */
    this.event = 0;
    this.comparesShares = false;
    this.search = "";
    /** By function. */
    this.matches = new Uint8Array(this.functions.length);
    const { self } = this.costs();
    this.chosen = self.reduce((best, weight, index) => weight > self[best] ? index : best, 0);
  }

  /**
   * The chosen event's index in a side, or -1.
   * @param {Side} side
   */
  eventOf(side = this.side) {
    const wanted = this.sides[0].recording.events[this.event];
    return side === this.sides[0] ? this.event
      : side.recording.events.findIndex((event) => event.kind === wanted?.kind);
  }

  /**
   * @param {Side} side
   * @returns {Costs}
   */
  costs(side = this.side) {
    return side.costs[this.eventOf(side)] ?? this.nothing;
  }

  /**
   * Samples for each unit of a side's weights. Those of the old side are made comparable: to the
   * same count and number of sessions, or to the same total.
   * @param {Side} side
   */
  scale(side = this.side) {
    const [current] = this.sides;
    const scale = 1 / current.recording.events[this.event].count;
    if (side === current) return scale;
    if (this.comparesShares) return scale * this.costs(current).all / (this.costs(side).all || 1);
    return scale * current.recording.sessions.length / side.recording.sessions.length;
  }

  /**
   * @param {number} weight
   * @param {Side} side
   */
  samples(weight, side = this.side) {
    const { count } = this.sides[0].recording.events[this.event];
    return side === this.sides[0] ? weight / count : weight * this.scale(side);
  }

  /** @param {Span | null} range in buckets */
  selectTime(range) {
    const { side } = this;
    const from = Math.max(range?.from ?? 0, side.whole.from);
    const to = Math.min(range?.to ?? 0, side.whole.to);
    side.range = from < to ? { from, to } : null;
    side.sum();
    this.tell("selection");
  }

  /** After a change to the picks of a dimension. */
  applyPicks() {
    this.side.applyPicks();
    this.tell("series", "selection");
  }

  /**
   * A name matches if it holds the text, or if the text is a regular expression that matches it.
   * @param {string} text
   */
  find(text) {
    const literal = text.toLowerCase();
    let pattern = /(?!)/;
    try {
      pattern = new RegExp(text, "i");
    } catch {
      // It is only text, then.
    }
    this.search = text;
    this.functions.forEach(({ name }, index) => {
      this.matches[index] = Number(
        index > 0 && text !== "" && (name.toLowerCase().includes(literal) || pattern.test(name)));
    });
    this.tell("search");
  }

  /** @param {number} index of a function */
  choose(index) {
    this.chosen = index;
    this.tell("function");
  }

  /** @typedef {"series" | "selection" | "search" | "function"} Change */

  /** @param {Change[]} changes */
  tell(...changes) {
    for (const change of changes) this.dispatchEvent(new Event(change));
  }

  /**
   * @param {Change[]} changes
   * @param {() => void} redraw
   */
  on(changes, redraw) {
    for (const change of changes) this.addEventListener(change, redraw);
  }
}
