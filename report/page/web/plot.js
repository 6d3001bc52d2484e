// SPDX-License-Identifier: GPL-2.0-or-later
// The stacked chart: sums cells into bars, and has dygraphs draw them.
import { byId, formatCount, formatDuration } from "./dom.js";
import { Model } from "./model.js";

const PALETTE = ["#3d7fe0", "#f0932b", "#27a98b", "#d9536f", "#8d6bd8", "#d8b916", "#35b1d1",
  "#b4744a", "#74b344", "#dd7cc4"];
const OTHERS_COLOUR = "#8e99a8";
const GRID_COLOUR = "#8e99a833";
const BAR_PIXELS = 5;
const BAR_SAMPLES = 12; // fewer in a bar would show chance more than activity
const BARS_MIN = 40;

/**
 * The first of 1, 2, 5, 10... that is large enough.
 * @param {number} least
 */
function roundStep(least) {
  const decade = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return decade * ([1, 2, 5].find((step) => step * decade >= least) ?? 10);
}

export class Plot {
  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    /** @type {number[]} The series that have a colour, from the bottom up. The rest are "others". */
    this.stacked = [];
    /** @type {Map<number, string>} */
    this.colours = new Map();
    /** @type {Float64Array[]} The weights of those series and then of the others, by bar. */
    this.layers = [];
    this.labels = [""];
    /** In buckets. */
    this.bars = { from: 0, size: 1, count: 0 };
    this.isTime = false;
    /** @type {import("dygraphs").default | undefined} */
    this.graph = undefined;
  }

  /**
   * By cell's thread: idle time is drawn only when it is picked.
   * @returns {Uint8Array}
   */
  drawnThreads() {
    const { dimensions, dimensions: [threads] } = this.model.side;
    const showsIdle = dimensions.some(({ ofTask, picked }) => ofTask && picked.size) ||
      threads.series.every(({ isIdle }) => isIdle);
    return Uint8Array.from(threads.series, ({ isIdle }) => showsIdle || !isIdle ? 1 : 0);
  }

  /**
   * The busiest series keep their colours whatever is picked; others take those that are free.
   * @param {number} grouping
   */
  chooseColours(grouping) {
    const { cells, dimensions } = this.model.side;
    const { series, seriesOfCell, selected, picked } = dimensions[grouping];
    const weights = new Float64Array(series.length);
    const drawn = this.drawnThreads();
    const event = this.model.eventOf();
    for (let i = 0; i < cells.count; i++)
      if (cells.event[i] === event && drawn[cells.thread[i]]) weights[seriesOfCell[i]] += cells.weight[i];

    const ranked = [...series.keys()].filter((index) => weights[index]).sort((a, b) => weights[b] - weights[a]);
    const busiest = ranked.filter((index) => !series[index].isIdle).slice(0, PALETTE.length);
    this.stacked = picked.size ? ranked.filter((index) => selected[index]).slice(0, PALETTE.length) : busiest;
    this.colours = new Map(busiest.map((index, rank) => [index, PALETTE[rank]]));
    const free = PALETTE.filter((_, rank) => !this.stacked.includes(busiest[rank]));
    for (const index of this.stacked) if (!this.colours.has(index)) this.colours.set(index, free.pop() ?? "");
    this.labels = [...this.stacked.map((index) => series[index].label), "others"];
  }

  /** @param {number} series */
  colourOf(series) {
    return this.colours.get(series) ?? OTHERS_COLOUR;
  }

  /** @param {number} grouping */
  sumBars(grouping) {
    const { cells, dimensions, window: { from, to }, isPicked, recording } = this.model.side;
    const { series, seriesOfCell } = dimensions[grouping];
    const event = this.model.eventOf();
    const samples = (cells.find(to) - cells.find(from)) / recording.events.length;
    const wanted = Math.min(byId("plot").clientWidth / BAR_PIXELS, Math.max(samples / BAR_SAMPLES, BARS_MIN));
    const size = roundStep((to - from) / wanted);
    const start = Math.floor(from / size) * size;
    const count = Math.ceil((to - start) / size);
    const layerOf = new Uint8Array(series.length).fill(this.stacked.length);
    const layers = this.labels.map(() => new Float64Array(count));
    const drawn = this.drawnThreads();
    this.stacked.forEach((index, layer) => { layerOf[index] = layer; });
    for (let i = cells.find(start), end = cells.find(start + count * size); i < end; i++)
      if (isPicked[i] && cells.event[i] === event && drawn[cells.thread[i]])
        layers[layerOf[seriesOfCell[i]]][Math.floor((cells.bucket[i] - start) / size)] += cells.weight[i];
    this.bars = { from: start, size, count };
    this.layers = layers;
    this.isTime = recording.events[event]?.unit === "nanoseconds";
  }

  /**
   * A bar's height: percent of one CPU, or samples.
   * @param {number} weight
   */
  height(weight) {
    const { side } = this.model;
    const nanoseconds = side.toMs(this.bars.size) * 1e6 * side.recording.sessions.length;
    return this.isTime ? 100 * weight / nanoseconds : this.model.samples(weight);
  }

  /** @param {number} height */
  formatHeight(height) {
    return (height < 10 ? Number(height.toPrecision(2)) : formatCount(height)) + (this.isTime ? "%" : "");
  }

  unit() {
    const { name, count } = this.model.sides[0].recording.events[this.model.event];
    const interval = formatDuration(this.model.side.toMs(this.bars.size));
    return this.isTime ? `% of one CPU, in each ${interval}`
      : `samples of ${formatCount(count)} ${name} (not time), in each ${interval}`;
  }

  /** @param {number} grouping */
  draw(grouping) {
    const { side } = this.model;
    this.graph?.resize();
    this.chooseColours(grouping);
    this.sumBars(grouping);

    // dygraphs puts the last series at the bottom, and ends a step only where the next begins.
    const { from, size, count } = this.bars;
    const layers = [...this.layers].reverse();
    const rows = Array.from({ length: count + 1 }, (_, bar) =>
      [side.toMs(from + bar * size), ...layers.map((layer) => this.height(layer[Math.min(bar, count - 1)]))]);
    const isLong = side.toMs(side.window.to - side.window.from) > 5000;
    /** @type {import("dygraphs").dygraphs.Options} */
    const options = {
      labels: ["time", ...layers.keys()].map(String),
      colors: [...this.stacked.map((index) => this.colourOf(index)), OTHERS_COLOUR].reverse(),
      dateWindow: [side.toMs(side.window.from), side.toMs(side.window.to)],
      axes: {
        x: {
          drawGrid: false,
          pixelsPerLabel: 80,
          axisLabelWidth: 80,
          axisLabelFormatter: (/** @type {number | Date} */ ms) => isLong ? `${Number(ms) / 1000} s` : `${ms} ms`,
        },
        y: {
          pixelsPerLabel: 28,
          axisLabelWidth: 40,
          axisLabelFormatter: (/** @type {number | Date} */ height) => height ? this.formatHeight(Number(height)) : "",
        },
      },
    };
    if (this.graph) this.graph.updateOptions({ ...options, file: rows });
    else this.graph = new Dygraph(byId("chart"), rows, {
      ...options, stackedGraph: true, stepPlot: true, fillAlpha: 1, strokeWidth: 0, includeZero: true,
      legend: "never", interactionModel: {}, highlightCircleSize: 0, axisLabelFontSize: 11,
      gridLineColor: GRID_COLOUR, gridLineWidth: 1, axisLineColor: OTHERS_COLOUR,
    });
  }

  /** Where the bars are, within the chart. */
  area() {
    return this.graph?.getArea() ?? { x: 0, y: 0, w: 1, h: 1 };
  }
}
