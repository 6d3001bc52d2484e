// SPDX-License-Identifier: GPL-2.0-or-later
// A table that sorts by any column, and draws its rows a batch at a time.
import { element, formatChange, formatCount, formatShare } from "./dom.js";

const ROW_BATCH = 50;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {string} className
 * @property {(row: Row) => number | string} value what it sorts by
 * @property {(cell: HTMLElement, row: Row) => void} fill
 */

/**
 * @template Row
 * @param {string} title
 * @param {"name" | "short" | ""} className a name takes the room that is left
 * @param {(row: Row) => string} value
 * @returns {Column<Row>}
 */
export function textColumn(title, className, value) {
  return { title, className, value, fill: (cell, row) => cell.append(cell.title = value(row)) };
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} value
 * @param {(value: number) => string} format
 * @returns {Column<Row>}
 */
export function numberColumn(title, value, format = formatCount) {
  return { title, className: "number", value, fill: (cell, row) => cell.append(format(value(row))) };
}

/**
 * A number with its share of `whole`, as a percentage and a bar.
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} value
 * @param {number} whole
 * @param {(value: number) => string} format
 * @returns {Column<Row>}
 */
export function shareColumn(title, value, whole, format = formatCount) {
  return {
    ...numberColumn(title, value),
    fill(cell, row) {
      const share = formatShare(value(row), whole);
      cell.style.setProperty("--share", share);
      cell.append(format(value(row)), " ", element("small", "", share));
    },
  };
}

/**
 * Sorts by the size of the change, whichever way it went.
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} change
 * @returns {Column<Row>}
 */
export function changeColumn(title, change) {
  return {
    ...numberColumn(title, (/** @type {Row} */ row) => Math.abs(change(row))),
    fill(cell, row) {
      if (Math.abs(change(row)) >= 0.5) cell.classList.add(change(row) > 0 ? "worse" : "better");
      cell.append(formatChange(change(row)));
    },
  };
}

/** @template Row */
export class SortableTable {
  /**
   * @param {HTMLElement} container
   * @param {number} sortedBy the index of a column of numbers
   * @param {(row: Row) => void} [choose]
   */
  constructor(container, sortedBy, choose) {
    this.container = container;
    this.sortedBy = sortedBy;
    this.choose = choose;
    this.descending = true;
    this.limit = ROW_BATCH;
    /** @type {Column<Row>[]} */
    this.columns = [];
    /** @type {Row[]} */
    this.rows = [];
    /** @type {Map<Row, HTMLElement>} */
    this.drawn = new Map();
    /** @type {Row | undefined} */
    this.current = undefined;
  }

  /**
   * @param {Column<Row>[]} columns
   * @param {Row[]} rows
   */
  show(columns, rows) {
    this.columns = columns;
    this.rows = rows;
    this.sortedBy = Math.min(this.sortedBy, columns.length - 1);
    this.limit = ROW_BATCH;
    this.draw();
  }

  /** @param {Row} row */
  markCurrent(row) {
    this.current = row;
    for (const [other, line] of this.drawn) line.ariaCurrent = String(other === row);
  }

  /** The rows to draw, in order. Of many thousands, only those that can be among them are sorted. */
  firstRows() {
    const { value, className } = this.columns[this.sortedBy];
    const tieBreak = (this.columns[this.sortedBy + 1] ?? this.columns[this.sortedBy]).value;
    const sign = this.descending ? -1 : 1;
    /** @type {(a: number | string, b: number | string) => number} */
    const compare = (a, b) => a < b ? -sign : a > b ? sign : 0;
    let { rows } = this;
    if (className === "number" && rows.length > this.limit) {
      const keys = new Float64Array(rows.map((row) => sign * Number(value(row))));
      const last = keys.slice().sort()[this.limit - 1];
      rows = rows.filter((_, index) => keys[index] <= last);
    }
    return rows.map((row) => ({ row, key: value(row), tie: tieBreak(row) }))
      .sort((a, b) => compare(a.key, b.key) || compare(a.tie, b.tie))
      .slice(0, this.limit).map(({ row }) => row);
  }

  draw() {
    const hadFocus = this.container.contains(document.activeElement);
    this.drawn = new Map(this.firstRows().map((row) => [row, this.drawRow(row)]));

    const lines = [...this.drawn.values()];
    const titles = this.columns.map((column, index) => this.drawTitle(column, index));
    if (this.choose && lines.length) lines[0].tabIndex = 0;
    this.container.replaceChildren(element(
      "table", "", element("thead", "", element("tr", "", ...titles)), element("tbody", "", ...lines)));
    if (this.rows.length > this.limit) this.container.append(this.drawMore());
    if (hadFocus) titles[this.sortedBy].querySelector("button")?.focus({ preventScroll: true });
  }

  drawMore() {
    const button = element("button", "more", `Show more (${formatCount(this.rows.length - this.limit)} left)`);
    button.onclick = () => {
      const shown = this.limit;
      this.limit *= 4;
      this.draw();
      [...this.drawn.values()][shown].focus();
    };
    return button;
  }

  /**
   * @param {Column<Row>} column
   * @param {number} index
   */
  drawTitle(column, index) {
    const button = element("button", "", column.title);
    const title = element("th", column.className, button);
    if (index === this.sortedBy) title.ariaSort = this.descending ? "descending" : "ascending";
    button.onclick = () => {
      this.descending = index === this.sortedBy ? !this.descending : column.className === "number";
      this.sortedBy = index;
      this.draw();
    };
    return title;
  }

  /** @param {Row} row */
  drawRow(row) {
    const line = element("tr", "");
    const choose = this.choose;
    for (const column of this.columns) column.fill(line.appendChild(element("td", column.className)), row);
    if (!choose) return line;
    line.tabIndex = -1;
    line.ariaCurrent = String(row === this.current);
    line.onclick = () => choose(row);
    line.onkeydown = (event) => {
      const next = { ArrowDown: line.nextElementSibling, ArrowUp: line.previousElementSibling }[event.key];
      if (next instanceof HTMLElement) next.focus();
      else if (event.key === "Enter" || event.key === " ") choose(row);
      else return;
      event.preventDefault();
    };
    return line;
  }
}
