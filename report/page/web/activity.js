// SPDX-License-Identifier: GPL-2.0-or-later
// The activity section: the chart, its marks and losses, and the selection of time.
import { byId, counted, element, formatDuration, hideTip, inputById, makeSwitch, showTip, swatch } from "./dom.js";
import { Legend } from "./legend.js";
import { Model } from "./model.js";
import { Plot } from "./plot.js";

const DRAG_PIXELS = 3;
const KEY_STEPS = 20;
const WAITS_DRAWN = 5;

/** @param {Recording["losses"][number]} loss */
function describeLoss(loss) {
  if (loss.samples) return `${counted(loss.samples, "sample")} lost`;
  return loss.throttled_ms === undefined ? `${formatDuration(loss.unsampled_ms ?? 0)} unsampled`
    : `${formatDuration(loss.throttled_ms)} throttled`;
}

export class Activity {
  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    this.plot = new Plot(model);
    this.legend = new Legend(model, (series) => this.plot.colourOf(series));
    /** @type {{bucket: number, x: number} | null} Where a drag began. */
    this.anchor = null;

    makeSwitch("grouping", model.side.dimensions.map(({ title }) => title), (grouping) => {
      this.legend.grouping = grouping;
      this.legend.filter.value = "";
      this.drawChart();
      this.legend.draw();
    });
    [...byId("grouping").children].forEach((tab, index) =>
      tab.toggleAttribute("hidden", !model.sides.some((side) => side.dimensions[index].isShown)));
    model.on(["series"], () => this.drawChart());
    model.on(["selection"], () => this.drawSelection());
    addEventListener("resize", () => this.drawChart());
    this.listenToPlot();
    this.listenToTools();
  }

  listenToPlot() {
    const plot = byId("plot");
    plot.onpointerdown = (event) => {
      if (event.button) return;
      this.anchor = { bucket: this.bucketAt(event), x: event.clientX };
      plot.setPointerCapture(event.pointerId);
      hideTip();
    };
    plot.onpointermove = (event) => this.anchor ? this.drawOverlay(this.dragged(event)) : this.explain(event);
    plot.onpointerup = (event) => {
      if (this.anchor) this.model.selectTime(this.dragged(event));
    };
    plot.onlostpointercapture = () => {
      this.anchor = null;
      this.drawOverlay(this.model.side.range);
    };
    plot.onpointerleave = hideTip;
    plot.onkeydown = (event) => this.pressKey(event);
  }

  listenToTools() {
    const { model } = this;
    byId("from").onchange = byId("to").onchange = () => {
      const { bucket_ms: size } = model.side.recording;
      const [from, to] = [inputById("from").valueAsNumber, inputById("to").valueAsNumber];
      const first = Math.floor((from || 0) / size);
      model.selectTime({ from: first, to: to / size > first ? Math.ceil(to / size) : Infinity });
    };
    byId("magnify").onclick = () => {
      const { side } = model;
      side.window = side.range && side.window !== side.range ? side.range : side.whole;
      model.tell("series", "selection");
    };
    byId("clear").onclick = () => {
      model.side.range = null;
      model.side.window = model.side.whole;
      for (const dimension of model.side.dimensions) dimension.pick([]);
      model.applyPicks();
    };
  }

  /** @param {MouseEvent} event */
  bucketAt(event) {
    const { left, width } = byId("overlay").getBoundingClientRect();
    const { from, to } = this.model.side.window;
    return from + Math.min(Math.max((event.clientX - left) / width, 0), 1) * (to - from);
  }

  /**
   * A click selects all time again.
   * @param {MouseEvent} event
   */
  dragged(event) {
    if (!this.anchor || Math.abs(event.clientX - this.anchor.x) < DRAG_PIXELS) return null;
    const ends = [this.anchor.bucket, this.bucketAt(event)];
    const from = Math.round(Math.min(...ends));
    return { from, to: Math.max(Math.round(Math.max(...ends)), from + 1) };
  }

  /** @param {KeyboardEvent} event */
  pressKey(event) {
    const { range, window } = this.model.side;
    const size = Math.ceil((window.to - window.from) / KEY_STEPS);
    const step = { ArrowLeft: -size, ArrowRight: size }[event.key];
    if (event.key === "Escape") {
      this.model.selectTime(null);
    } else if (!step) {
      return;
    } else if (!range) {
      this.model.selectTime({ from: window.from, to: window.from + size });
    } else if (event.shiftKey) {
      this.model.selectTime({ from: range.from, to: Math.max(range.to + step, range.from + 1) });
    } else {
      const shift = Math.min(Math.max(step, window.from - range.from), window.to - range.to);
      this.model.selectTime({ from: range.from + shift, to: range.to + shift });
    }
    event.preventDefault();
  }

  /** @param {MouseEvent} event */
  explain(event) {
    const { plot, plot: { bars }, model: { side } } = this;
    const bar = Math.min(Math.floor((this.bucketAt(event) - bars.from) / bars.size), bars.count - 1);
    const [from, to] = [bar, bar + 1].map((edge) => side.toMs(bars.from + edge * bars.size));
    const isHere = (/** @type {{time_ms: number}} */ note) => note.time_ms >= from && note.time_ms < to;
    const layers = [...plot.layers.entries()].filter(([, weights]) => weights[bar]).reverse();
    showTip(event, [
      `${from}–${to} ms`,
      ...layers.map(([layer, weights]) => element("span", "", swatch(plot.colourOf(plot.stacked[layer])),
        ` ${plot.formatHeight(plot.height(weights[bar]))}  ${plot.labels[layer]}`)),
      ...side.recording.marks.filter(isHere).map((mark) => `mark: ${mark.text}`),
      ...side.recording.losses.filter(isHere).slice(0, 4).map(describeLoss),
    ]);
  }

  drawChart() {
    this.plot.draw(this.legend.grouping);
    const { x, y, w, h } = this.plot.area();
    Object.assign(byId("overlay").style, { left: `${x}px`, top: `${y}px`, width: `${w}px`, height: `${h}px` });
    const { recording, waits } = this.model.side;
    byId("unit").title = byId("unit").textContent = this.plot.unit() +
      (recording.losses.length ? "; red ticks: losses" : "") + (waits.length ? "; lines: longest waits" : "");
    this.drawOverlay(this.model.side.range);
  }

  drawSelection() {
    const { side } = this.model;
    const { from, to } = side.span();
    const zoomsOut = side.window !== side.whole && (!side.range || side.window === side.range);
    inputById("from").valueAsNumber = from;
    inputById("to").valueAsNumber = to;
    inputById("magnify").disabled = !side.range && !zoomsOut;
    byId("magnify").textContent = zoomsOut ? "Zoom out" : "Zoom in";
    inputById("clear").disabled = !side.range && side.dimensions.every(({ picked }) => !picked.size);
    this.drawOverlay(side.range);
    this.legend.draw();
  }

  /** @param {Span | null} range */
  drawOverlay(range) {
    const { side, side: { recording } } = this.model;
    const [start, end] = [side.toMs(side.window.from), side.toMs(side.window.to)];
    /** @type {Map<string, HTMLElement>} One of a kind at each place, however many there are. */
    const parts = new Map();
    /** @type {(kind: string, from: number, to?: number, text?: string) => HTMLElement | null} */
    const add = (kind, from, to, text) => {
      const left = 100 * (from - start) / (end - start);
      const key = `${kind} ${left.toFixed(1)}`;
      if (parts.has(key) || left > 100) return null;
      const part = element("div", kind, text ? element("span", "", text) : "");
      part.style.left = to === undefined ? `min(${left}%, 100% - 3px)` : `${left}%`;
      if (to !== undefined) part.style.width = `${100 * (to - from) / (end - start)}%`;
      parts.set(key, part);
      return part;
    };
    if (range) {
      const [from, to] = [side.toMs(range.from), side.toMs(range.to)];
      if (from > start) add("veil before", start, from);
      if (to < end) add("veil after", to, end);
      add("range", from, to);
    }
    side.selectedWaits().filter(({ isOpen }) => !isOpen).slice(0, WAITS_DRAWN).forEach((wait, lane) =>
      add(`wait lane-${lane}`, wait.start, wait.start + wait.length)?.style.setProperty("bottom", `${2 + 5 * lane}px`));
    for (const loss of recording.losses) add("loss", loss.time_ms);
    for (const mark of recording.marks) add("mark", mark.time_ms, undefined, mark.text);
    byId("overlay").replaceChildren(...parts.values());
  }
}
