// Keys. The help dialog in force.html lists them.

"use strict";
/* global byId, clearSearch, openMark, panBy, reveal, state, stepBy, toggleFold, togglePlay,
   toggleTable, update */
/* exported onKey */

const PAN_PIXELS = 80;

const KEYS = {
  ArrowLeft: () => panBy(PAN_PIXELS, 0),
  ArrowRight: () => panBy(-PAN_PIXELS, 0),
  ArrowUp: () => panBy(0, PAN_PIXELS),
  ArrowDown: () => panBy(0, -PAN_PIXELS),
  Enter: () => state.selected && openMark(state.selected),
  " ": () => togglePlay(),
  "+": () => byId("zoom-in").click(),
  "=": () => byId("zoom-in").click(),
  "-": () => byId("zoom-out").click(),
  0: () => byId("fit").click(),
  n: () => selectNext(1),
  p: () => selectNext(-1),
  f: () => state.selected?.nest && toggleFold(state.selected.nest.at(-1)),
  t: () => toggleTable(),
  ",": () => stepBy(-1),
  ".": () => stepBy(1),
  "/": () => byId("search").focus(),
  "?": () => byId("help").showModal(),
};

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented || byId("help").open)
    return;
  if (event.key === "Escape") {
    clearSearch();
    update({ selected: null });
    return byId("map").focus();
  }
  const onMapItself = event.target === byId("map") || event.target === document.body;
  // Buttons, sliders and lists have their own uses for these keys, and text boxes for all.
  const taken = /^(Arrow|Enter| )/.test(event.key)
    ? !onMapItself
    : event.target.matches("#search, select");
  const action = KEYS[event.key] ?? KEYS[event.key.toLowerCase()];
  if (taken || !action) return;
  event.preventDefault();
  action();
}

function selectNext(direction) {
  const { pages } = state.scene;
  const from = state.selected?.order ?? (direction > 0 ? -1 : 0);
  reveal(pages.at((from + direction) % pages.length));
}
