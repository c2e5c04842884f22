// What the reader has chosen. Controls call `update`, and each view `watch`es what it shows.

"use strict";
/* exported state, update, watch */

const state = {
  top: Infinity, // only this many pages are shown
  folded: new Set(), // sections drawn as one node
  siteWide: true, // whether site-wide links are drawn
  scene: null, // what those three put on the map
  colourBy: "section",
  theme: "light",
  hovered: null, // a page or a section
  selected: null, // a page, a section or a list
  missing: null, // a URL that was asked for and is not on the map
  front: "table", // which of the panel and the table shows, where there is room for only one
  matches: null, // the pages that a search found
  spotlight: null, // the pages of the legend's row under the pointer
  step: null, // the iteration on show, with a fraction while it plays
};

const watchers = [];

function update(changes) {
  const changed = Object.keys(changes).filter((key) => state[key] !== changes[key]);
  Object.assign(state, changes);
  for (const { keys, react } of watchers) {
    if (keys.some((key) => changed.includes(key))) react();
  }
}

/** Call `react` now, and whenever one of these keys of the state changes. */
function watch(keys, react, { atOnce = true } = {}) {
  watchers.push({ keys, react });
  if (atOnce) react();
}
