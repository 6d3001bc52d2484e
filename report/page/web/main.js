// SPDX-License-Identifier: GPL-2.0-or-later
// Starts the page.
import { Activity } from "./activity.js";
import { showCalls } from "./calls.js";
import { showCommand } from "./command.js";
import { readProfile } from "./data.js";
import { showDetail } from "./detail.js";
import { byId, element, inputById, makeSwitch } from "./dom.js";
import { Flame } from "./flame.js";
import { showFunctions } from "./functions.js";
import { Model } from "./model.js";
import { showRecording } from "./recording.js";
import { showWaits } from "./waits.js";

function followTheme() {
  const preference = matchMedia("(prefers-color-scheme: dark)");
  const setDark = (/** @type {boolean} */ isDark) => {
    document.documentElement.classList.toggle("dark", isDark);
    byId("theme").ariaPressed = String(isDark);
  };
  setDark(preference.matches);
  preference.onchange = () => setDark(preference.matches);
  byId("theme").onclick = () => setDark(byId("theme").ariaPressed !== "true");
}

/** @param {Model} model */
function showHeader(model) {
  const events = /** @type {HTMLSelectElement} */ (byId("event"));
  events.append(...model.side.recording.events.map(({ name }) => element("option", "", name)));
  events.onchange = () => {
    model.event = events.selectedIndex;
    model.tell("series", "selection");
  };
  if (model.isComparison) makeSwitch("side", ["New profile", "Old profile"], (index) => {
    model.side = model.sides[index];
    model.tell("series", "selection");
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
    inputById("search").select();
    event.preventDefault();
  });
}

/** @param {Model} model */
function showSamples(model) {
  if (!model.side.recording.events.length) {
    for (const part of document.querySelectorAll(".of-samples")) part.toggleAttribute("hidden", true);
    return;
  }
  new Activity(model);
  showCommand(model);
  new Flame(model);
  showFunctions(model);
  showDetail(model);
}

async function start() {
  followTheme();
  const model = new Model(await readProfile());
  byId("notice").hidden = true;
  document.querySelector("main")?.removeAttribute("hidden");
  showHeader(model);
  showRecording(model);
  showSamples(model);
  showWaits(model);
  if (model.tables.calls) showCalls(model, model.tables.calls);
  model.tell("series", "selection", "function");
  requestAnimationFrame(() => setTimeout(() => performance.mark("painted")));
}

start().catch((error) => {
  byId("notice").hidden = false;
  byId("notice").textContent =
    `The profile cannot be shown (${error}). The file may be cut short, or the browser older than 2023.`;
  throw error;
});
