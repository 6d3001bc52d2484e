// SPDX-License-Identifier: GPL-2.0-or-later
// The table of functions.
import { byId, counted } from "./dom.js";
import { Model } from "./model.js";
import { SortableTable, changeColumn, numberColumn, shareColumn, textColumn } from "./table.js";

/** @typedef {import("./table.js").Column<number>} FunctionColumn */

/**
 * Self and total samples of each event.
 * @param {Model} model
 * @returns {FunctionColumn[]}
 */
function costColumns({ side: { costs, recording: { events } } }) {
  return events.flatMap(({ name, count }, event) => {
    const { self, total, all } = costs[event];
    const prefix = events.length > 1 ? `${name}\n` : "";
    return [
      shareColumn(`${prefix}Self`, (/** @type {number} */ index) => self[index] / count, all / count),
      shareColumn(`${prefix}Total`, (/** @type {number} */ index) => total[index] / count, all / count),
    ];
  });
}

/**
 * @param {Model} model
 * @returns {FunctionColumn[]}
 */
function comparisonColumns(model) {
  return /** @type {const} */ ([["Self", "self"], ["Total", "total"]]).flatMap(([title, kind]) => {
    const [now, before] = model.sides.map((side) => {
      const weights = model.costs(side)[kind];
      const scale = model.scale(side);
      return (/** @type {number} */ index) => weights[index] * scale;
    });
    return [
      changeColumn(`${title}\nchange`, (/** @type {number} */ index) => now(index) - before(index)),
      numberColumn("\nold", before),
      numberColumn("\nnew", now),
    ];
  });
}

/** @param {Model} model */
export function showFunctions(model) {
  const { functions } = model;
  /** @type {SortableTable<number>} */
  const table = new SortableTable(byId("functions"), 2, (index) => model.choose(index));
  const causeColumns = functions.some(({ cause }) => cause)
    ? [textColumn("Cause\nwhole run", "name", (/** @type {number} */ index) => functions[index].cause ?? "")]
    : [];
  const hasManyColumns = model.isComparison || causeColumns.length > 0 || model.side.recording.events.length > 1;
  document.querySelector(".columns")?.classList.toggle("wide", hasManyColumns);
  model.on(["selection", "search"], () => {
    const costs = model.isComparison ? model.sides.map((side) => model.costs(side)) : model.side.costs;
    const rows = [...functions.keys()].filter((index) =>
      functions[index].image && !functions[index].hidden && (!model.search || model.matches[index]) &&
      costs.some(({ total }) => total[index]));
    table.show([
      textColumn("Function", "name", (index) => functions[index].name),
      textColumn("Image", "short", (index) => functions[index].image),
      ...model.isComparison ? comparisonColumns(model) : costColumns(model),
      ...causeColumns,
    ], rows);
    byId("function-count").textContent =
      `${counted(rows.length, model.search ? "matching function" : "function")}; costs in samples`;
  });
  model.on(["function"], () => table.markCurrent(model.chosen));
}
