// SPDX-License-Identifier: GPL-2.0-or-later
// The ways to divide samples: by image, and along each row of report/query/dimension.c.
import { CallTree } from "./data.js";

/**
 * @typedef {object} Series
 * @property {string} label
 * @property {boolean} isIdle
 * @property {boolean} [hasWaits] it can then be picked although it has no samples
 * @property {string[]} values for each tag of its dimension, the value that selects it
 * @property {string} [alias] another value of the last tag that selects it too
 */

export class Dimension {
  /**
   * @param {Axis} axis
   * @param {Series[]} series
   * @param {Uint32Array} seriesOfCell
   * @param {number[]} seriesOfCandidate if several candidates were merged into each series
   */
  constructor({ title, tags, of_task, is_optional }, series, seriesOfCell, seriesOfCandidate = [...series.keys()]) {
    this.title = title;
    this.ofTask = of_task;
    this.isShown = !is_optional || series.length > 1;
    this.seriesOfCandidate = seriesOfCandidate;
    /** Of the specs that select along it. */
    this.tags = tags;
    this.series = series;
    this.seriesOfCell = seriesOfCell;
    /** By series. A thread that only woke another may lie outside what the page was made from. */
    this.isUsed = Uint8Array.from(series, ({ hasWaits }) => hasWaits ? 1 : 0);
    for (let i = 0; i < seriesOfCell.length; i++) this.isUsed[seriesOfCell[i]] = 1;
    /** @type {Set<number>} */
    this.picked = new Set();
    /** By series. Everything is selected while nothing is picked. */
    this.selected = new Uint8Array(series.length).fill(1);
    /** @type {string[]} The specs that select the same. */
    this.words = [];
  }

  /**
   * Specs cannot tell apart all that the chart can, such as a tid reused under one name. Then the
   * page selects what they would, so that its figures stay those of its command line.
   * @param {Iterable<number>} picked
   */
  pick(picked) {
    this.picked = new Set(picked);
    const chosen = [...this.picked].map((index) => this.series[index]);
    const values = this.tags.map((_, tag) => new Set(chosen.map((series) => series.values[tag])));
    const last = this.tags.length - 1;
    const matching = (/** @type {number[]} */ tags) => this.series.map((series) => tags.every((tag) =>
      values[tag].has(series.values[tag]) || (tag === last && values[tag].has(series.alias ?? ""))));
    const size = (/** @type {number[]} */ tags) => matching(tags).filter(Boolean).length;
    const all = [...this.tags.keys()];
    // One tag where it is enough; a name reads better than a number, unless it has a wildcard.
    const isLiteral = ![...values[last]].some((value) => /(^|[^\\])[*?]/.test(value));
    const single = (isLiteral ? [last, 0] : [0]).find((tag) => size([tag]) === size(all));
    const tags = !chosen.length ? [] : single === undefined ? all : [single];

    this.selected = Uint8Array.from(matching(tags), Number);
    this.words = tags.map((tag) => `${this.tags[tag]}:${[...values[tag]].join(",")}`);
  }

  /**
   * Images do not select waits.
   * @param {Wait} wait
   */
  selectsWait({ thread, place }) {
    return this.ofTask === undefined || this.selected[this.seriesOfCandidate[this.ofTask ? thread : place]] === 1;
  }

  /** @param {number} index */
  isPicked(index) {
    return this.picked.size > 0 && this.selected[index] === 1;
  }

  /** @param {number} index */
  toggle(index) {
    const shown = [...this.series.keys()].filter((other) => this.isPicked(other));
    const key = (/** @type {number} */ other) => this.series[other].values.join("\n");
    this.pick(this.isPicked(index) ? shown.filter((other) => key(other) !== key(index))
      : [...this.picked, index]);
  }
}

/**
 * Makes one of the series that the same specs select, and the cells' column of them.
 * @param {Axis} axis
 * @param {Series[]} candidates
 * @param {Uint32Array} candidateOfCell
 */
function merged(axis, candidates, candidateOfCell) {
  /** @type {Map<string, number>} */
  const indexes = new Map();
  /** @type {Series[]} */
  const series = [];
  const indexOf = candidates.map((candidate) => {
    const key = candidate.values.join("\n");
    if (!indexes.has(key)) indexes.set(key, series.push(candidate) - 1);
    return indexes.get(key) ?? 0;
  });
  return new Dimension(axis, series, lookUp(indexOf, candidateOfCell), indexOf);
}

/**
 * @param {ArrayLike<number>} table
 * @param {Uint32Array} keys
 */
function lookUp(table, keys) {
  const values = new Uint32Array(keys.length);
  for (let i = 0; i < keys.length; i++) values[i] = table[keys[i]];
  return values;
}

/**
 * Threads come first, with a series for each, then the other dimensions of tasks, images and places.
 * @param {import("./data.js").SideData} data
 * @param {CallTree} tree
 */
export function makeDimensions({ recording, cells, waits }, tree) {
  const waiters = new Set(waits.map((wait) => wait.thread));
  const [threads, ...tasks] = recording.dimensions.filter((axis) => axis.of_task);
  const images = recording.images.map(({ label, glob }) => ({ label, isIdle: false, values: [glob] }));
  return [
    new Dimension(threads, threads.series.map((series, index) => ({ ...series, hasWaits: waiters.has(index) })),
      cells.thread),
    ...tasks.map((axis) => merged(axis, axis.series, cells.thread)),
    merged({ title: "Image", tags: ["lib-image"] }, images,
      lookUp(lookUp(recording.function_images, tree.function), cells.node)),
    ...recording.dimensions.filter((axis) => !axis.of_task).map((axis) => merged(axis, axis.series, cells.place)),
  ];
}
