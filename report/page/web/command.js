// SPDX-License-Identifier: GPL-2.0-or-later
// The command line that gives the current selection as text.
import { byId, counted, formatDuration } from "./dom.js";
import { Model, Side } from "./model.js";

/** @param {string} word */
function quoteForShell(word) {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/**
 * The selected time, within what the page was made from.
 * @param {Side} side
 */
function timeWord(side) {
  const { from, to } = side.span();
  const parts = side.recording.ranges
    .map((range) => ({ from: Math.max(range.from, from), to: Math.min(range.to, to) }))
    .filter((range) => range.from < range.to);
  if (side.recording.ranges.length && !parts.length)
    return `time:${side.toMs(side.whole.to)}-${side.toMs(side.whole.to + 1)}`;
  return `time:${(parts.length ? parts : [{ from, to }]).map((part) => `${part.from}-${part.to}`).join(",")}`;
}

/**
 * A pick is among what the page was made from, so it can replace a spec with the same tag.
 * @param {Side} side
 */
function specWords(side) {
  const tagOf = (/** @type {string} */ word) => word.slice(0, word.indexOf(":") + 1);
  const picks = side.dimensions.flatMap((dimension) => dimension.words);
  if (side.range) picks.unshift(timeWord(side));
  const replaced = new Set(picks.map(tagOf));
  return [...picks, ...side.recording.spec.filter((word) => !replaced.has(tagOf(word)))].map(quoteForShell);
}

/** @param {Model} model */
function commandLine(model) {
  const [current, old] = model.sides.map(specWords);
  const specs = old ? ["{", ...old.length ? old : ["session:current"], "}", "{", ...current, "}"] : current;
  const view = old ? ["--compare"] : ["-l", "--inclusive"];
  return ["opreport", ...view, ...specs, ...model.tables.options.map(quoteForShell)].join(" ");
}

/** @param {Model} model */
export function showCommand(model) {
  model.on(["selection"], () => {
    const { from, to } = model.side.span();
    const samples = counted(model.samples(model.costs().all), "sample");
    byId("selected").textContent = `${samples} in ${formatDuration(to - from)}`;
    byId("command").textContent = commandLine(model);
    byId("copy").textContent = "Copy";
  });
  byId("copy").onclick = async () => {
    getSelection()?.selectAllChildren(byId("command"));
    try {
      await navigator.clipboard.writeText(commandLine(model));
      byId("copy").textContent = "Copied";
    } catch {
      byId("copy").textContent = "Press Ctrl+C";
    }
  };
}
