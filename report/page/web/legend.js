// SPDX-License-Identifier: GPL-2.0-or-later
// The list of threads, processes, images or CPUs beside the chart, where they are picked.
import { byId, element, formatCount, formatShare, inputById, swatch } from "./dom.js";
import { Model } from "./model.js";

const LEGEND_ROWS = 40;

/**
 * Each series' weight in the selected time, whatever is picked in its own dimension.
 * @param {Model} model
 * @param {number} grouping
 */
function weighSeries(model, grouping) {
  const { side, side: { cells: { event, weight } } } = model;
  const { series, seriesOfCell } = side.dimensions[grouping];
  const others = side.dimensions.filter((other, index) => index !== grouping && other.picked.size);
  const weights = new Float64Array(series.length);
  const wanted = model.eventOf();
  const [first, end] = side.bounds();
  for (let i = first; i < end; i++) {
    let counts = event[i] === wanted;
    for (let k = 0; counts && k < others.length; k++) counts = others[k].selected[others[k].seriesOfCell[i]] === 1;
    if (counts) weights[seriesOfCell[i]] += weight[i];
  }
  return weights;
}

export class Legend {
  /**
   * @param {Model} model
   * @param {(series: number) => string} colourOf
   */
  constructor(model, colourOf) {
    this.model = model;
    this.colourOf = colourOf;
    this.grouping = 0;
    this.filter = inputById("legend-filter");
    this.filter.oninput = () => this.draw();
    this.filter.onkeydown = (event) => {
      if (event.key !== "Enter") return;
      model.side.dimensions[this.grouping].pick(this.filter.value ? this.matching() : []);
      model.applyPicks();
    };
  }

  /** The series whose label holds the filter's text, in which * stands for anything. */
  matching() {
    const parts = this.filter.value.split("*").map((part) => part.replace(/\W/g, "\\$&"));
    const pattern = new RegExp(parts.join(".*"), "i");
    const { series, isUsed } = this.model.side.dimensions[this.grouping];
    return [...series.keys()].filter((index) => isUsed[index] && pattern.test(series[index].label));
  }

  draw() {
    const dimension = this.model.side.dimensions[this.grouping];
    const weights = weighSeries(this.model, this.grouping);
    const all = weights.reduce((sum, weight) => sum + weight, 0);
    const listed = this.matching()
      .filter((index) => weights[index] || dimension.series[index].hasWaits || dimension.isPicked(index));
    const focused = byId("series").contains(document.activeElement) ? document.activeElement?.id : null;
    listed.sort((a, b) => weights[b] - weights[a]);
    byId("series").replaceChildren(
      ...listed.slice(0, LEGEND_ROWS).map((index) => this.drawRow(index, weights[index], all)));
    if (listed.length > LEGEND_ROWS)
      byId("series").append(element("p", "muted", `${formatCount(listed.length - LEGEND_ROWS)} more: use the filter`));
    if (focused) document.getElementById(focused)?.focus();
  }

  /**
   * @param {number} index
   * @param {number} weight
   * @param {number} all
   */
  drawRow(index, weight, all) {
    const dimension = this.model.side.dimensions[this.grouping];
    const { label } = dimension.series[index];
    const box = element("input", "");
    box.type = "checkbox";
    box.id = `series-${index}`;
    box.checked = dimension.isPicked(index);
    box.onchange = () => {
      dimension.toggle(index);
      this.model.applyPicks();
    };
    const row = element("label", "", box, swatch(this.colourOf(index)), element("span", "label", label),
      element("span", "number", formatCount(this.model.samples(weight)),
        element("small", "", formatShare(weight, all))));
    row.title = label;
    return row;
  }
}
