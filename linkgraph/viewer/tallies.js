// The sorts of page that are counted in the legend and in panels. Each count opens as a list.

"use strict";
/* global formatCount, isShown, site, sum */
/* exported TALLIES, listOf, countText, isUnfetched */

/** `totals` are fields of spider.js's totals. A `sample` is a page with the shape that it draws. */
const TALLIES = {
  unfetched: {
    name: "Not fetched",
    sample: { state: "queued" },
    totals: ["queued", "blocked"],
    fits: isUnfetched,
  },
  broken: {
    name: "Broken",
    sample: { state: "error" },
    totals: ["error"],
    fits: (page) => page.state === "error",
  },
  file: {
    name: "Not HTML",
    sample: { state: "file" },
    totals: ["file"],
    fits: (page) => page.state === "file",
  },
  orphan: {
    name: "Nothing links here",
    sample: { orphan: true },
    totals: ["orphan"],
    fits: (page) => page.orphan,
  },
  faulty: { name: "With faults", totals: ["faulty"], fits: (page) => page.toMend > 0 },
  advised: {
    name: "Pages to link to",
    totals: ["advised"],
    fits: (page) => page.suggestedIn.length > 0,
  },
};

function isUnfetched(page) {
  return page.state === "queued" || page.state === "blocked";
}

/** The pages of one sort that spider.js names, on the map or off it: all, or those of a section. */
function listOf(key, section = null) {
  const { name, sample, totals, fits } = TALLIES[key];
  const named = [...site.pages, ...site.others].filter(fits);
  const all = Math.max(
    named.length,
    sum(totals, (field) => site.totals[field] ?? 0),
  );
  // A folder's pages off the map can be counted only if every one is named.
  const isOffMapIn = ({ web, path, nest }) =>
    !nest &&
    all === named.length &&
    section.total &&
    web === section.web &&
    path.startsWith(section.folder);
  const pages = section
    ? named.filter((page) => page.nest?.includes(section) || isOffMapIn(page))
    : named;
  return { isList: true, key, name, sample, section, pages, total: section ? pages.length : all };
}

/** "48" if all of them are on the map, and otherwise "1 of 48" and then `where`. */
function countText({ pages, total = pages.length }, where = " on the map") {
  const shown = pages.filter(isShown).length;
  return shown < total
    ? `${formatCount(shown)} of ${formatCount(total)}${where}`
    : formatCount(shown);
}
