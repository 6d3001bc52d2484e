// SPDX-License-Identifier: GPL-2.0-or-later
// Elements and numbers. Names reach the document only as text nodes, never as markup.

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
export function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} colour */
export function swatch(colour) {
  const made = element("span", "swatch");
  made.style.background = colour;
  return made;
}

/**
 * Buttons of which one is pressed, at first the first.
 * @param {string} id
 * @param {string[]} labels
 * @param {(index: number) => void} choose
 */
export function makeSwitch(id, labels, choose) {
  const buttons = labels.map((label) => element("button", "", label));
  buttons.forEach((button, index) => {
    button.ariaPressed = String(index === 0);
    button.onclick = () => {
      for (const other of buttons) other.ariaPressed = String(other === button);
      choose(index);
    };
  });
  byId(id).replaceChildren(...buttons);
  byId(id).hidden = false;
}

/**
 * @param {MouseEvent} at
 * @param {(Node | string)[]} lines
 */
export function showTip(at, lines) {
  const tip = byId("tip");
  tip.replaceChildren(...lines.map((line) => element("div", "", line)));
  tip.hidden = false;
  tip.style.left = `${Math.max(0, Math.min(at.clientX + 14, innerWidth - tip.offsetWidth - 24))}px`;
  const below = at.clientY + 18;
  const fits = below + tip.offsetHeight < innerHeight;
  tip.style.top = `${fits ? below : at.clientY - tip.offsetHeight - 10}px`;
}

export function hideTip() {
  byId("tip").hidden = true;
}

const WHOLE_NUMBERS = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {number} value */
export function formatCount(value) {
  return WHOLE_NUMBERS.format(value);
}

/** @param {number} value */
export function formatChange(value) {
  const size = formatCount(Math.abs(value));
  return size === "0" ? size : (value > 0 ? "+" : "−") + size;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
  return `${(whole ? 100 * part / whole : 0).toFixed(1)}%`;
}

/** @param {number} ms */
export function formatDuration(ms) {
  if (ms >= 1000) return `${Number((ms / 1000).toFixed(2))} s`;
  if (ms >= 1) return `${Number(ms.toPrecision(3))} ms`;
  return `${Number((ms * 1000).toPrecision(3))} µs`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${formatCount(count)} ${noun}${Math.round(count) === 1 ? "" : "s"}`;
}
