// SPDX-License-Identifier: GPL-2.0-or-later
// The chosen function: its callers, its callees, and its source or assembly.
import { byId, counted, element, formatCount, formatShare } from "./dom.js";
import { Model } from "./model.js";
import { SortableTable, shareColumn, textColumn } from "./table.js";

const CONTEXT_LINES = 8;
const LONG_LISTING = 600; // of a longer one, only lines near samples are drawn

/** @typedef {[index: number, weight: number]} Arc */

/**
 * As in opreport --callgraph, a call counts each time that it is on a stack.
 * @param {Model} model
 */
function findArcs(model) {
  const { tree, chosen } = model;
  const { nodeTotal } = model.costs();
  /** @type {Map<number, number>[]} */
  const [callers, callees] = [new Map(), new Map()];
  for (let node = 1; node < tree.count; node++) {
    if (!nodeTotal[node] || !tree.parent[node]) continue;
    const caller = tree.function[tree.parent[node]];
    const callee = tree.function[node];
    if (callee === chosen) callers.set(caller, (callers.get(caller) ?? 0) + nodeTotal[node]);
    if (caller === chosen) callees.set(callee, (callees.get(callee) ?? 0) + nodeTotal[node]);
  }
  return [callers, callees];
}

/**
 * Index 0 has the weight that falls on no line.
 * @param {Model} model
 * @param {Listing} listing
 */
function weighLines(model, listing) {
  const { tree, chosen, side, side: { cells, isPicked } } = model;
  const weights = new Float64Array(listing.lines.length + 1);
  const event = model.eventOf();
  const [first, end] = side.bounds();
  for (let i = first; i < end; i++)
    if (tree.function[cells.node[i]] === chosen && isPicked[i] && cells.event[i] === event)
      weights[cells.line[i]] += cells.weight[i];
  return weights;
}

/**
 * @param {Model} model
 * @param {Listing} listing
 */
function drawListing(model, listing) {
  const weights = weighLines(model, listing);
  const hottest = weights.subarray(1).reduce((most, weight) => Math.max(most, weight), 0);
  const isShown = (/** @type {number} */ line) => listing.lines.length <= LONG_LISTING ||
    weights.subarray(Math.max(line - CONTEXT_LINES, 1), line + CONTEXT_LINES + 1).some(Boolean);
  const self = model.costs().self[model.chosen];
  const table = element("table", "");
  let hottestRow = null;

  for (const [index, [place, text]] of listing.lines.entries()) {
    const weight = weights[index + 1];
    if (!isShown(index + 1)) {
      if (!index || isShown(index)) table.append(element("tr", "muted", element("td", "number", "⋯")));
      continue;
    }
    const cost = weight
      ? [formatCount(model.samples(weight)), " ", element("small", "", formatShare(weight, self))] : [];
    const row = table.appendChild(element("tr", weight ? "hot" : "",
      element("td", "number", ...cost), element("td", "number muted", place), element("td", "", text)));
    if (weight) row.style.setProperty("--heat", `${Math.ceil(8 + 42 * weight / hottest)}%`);
    if (weight && weight === hottest) hottestRow = row;
  }
  const stray = weights[0] ? `; ${counted(model.samples(weights[0]), "sample")} on no line here` : "";
  byId("listing-title").textContent =
    `Self samples by ${listing.file ? `line of ${listing.file}` : "instruction"}${stray}`;
  byId("listing").replaceChildren(table);
  if (hottestRow) byId("listing").scrollTop = hottestRow.offsetTop - byId("listing").clientHeight / 2;
}

/** @param {Model} model */
function explainNoListing(model) {
  if (model.side !== model.sides[0]) return "Source and assembly are shown for the new profile.";
  if (!model.costs().self[model.chosen]) return "No selected sample fell in this function itself.";
  return "No listing: its binary was not found (see --root), or it is too cold for the page (see opannotate).";
}

/** @param {Model} model */
export function showDetail(model) {
  const listings = new Map(model.tables.listings.map((listing) => [listing.function, listing]));
  const tables = ["callers", "callees"].map((id) =>
    new SortableTable(byId(id), 1, (/** @type {Arc} */ [index]) => model.choose(index)));

  model.on(["selection", "function"], () => {
    const { name, image } = model.functions[model.chosen];
    const { self, total } = model.costs();
    const [own, all] = [self, total].map((weights) => model.samples(weights[model.chosen]));
    byId("chosen").title = byId("chosen").textContent = name;
    byId("chosen-image").textContent = `${image} · self ${formatCount(own)} · total ${formatCount(all)}`;
    findArcs(model).forEach((arcs, which) => tables[which].show([
      textColumn(which ? "Callees" : "Callers", "name", ([index]) => model.functions[index].name),
      shareColumn("Samples", (/** @type {Arc} */ [, weight]) => model.samples(weight), all),
    ], [...arcs]));

    const listing = model.side === model.sides[0] && listings.get(model.chosen);
    if (listing) {
      drawListing(model, listing);
    } else {
      byId("listing-title").textContent = explainNoListing(model);
      byId("listing").replaceChildren();
    }
    byId("listing-title").title = byId("listing-title").textContent ?? "";
  });
}
