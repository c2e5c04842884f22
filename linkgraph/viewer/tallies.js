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
    name: "Links suggested",
    totals: ["advised"],
    fits: (page) => page.suggestedIn.length > 0,
  },
};

function isUnfetched(page) {
  return page.state === "queued" || page.state === "blocked";
}

/** The pages of one sort in a section, or else all that spider.js names, on the map or off it. */
function listOf(key, section = null) {
  const { name, sample, totals, fits } = TALLIES[key];
  const pages = (section?.pages ?? [...site.pages, ...site.others]).filter(fits);
  const total = section ? 0 : sum(totals, (field) => site.totals[field] ?? 0);
  return { isList: true, key, name, sample, section, pages, total: Math.max(total, pages.length) };
}

/** "48" if all of them are on the map, and otherwise "1 of 48 on the map". */
function countText(pages, total = pages.length) {
  const shown = pages.filter(isShown).length;
  return shown < total
    ? `${formatCount(shown)} of ${formatCount(total)} on the map`
    : formatCount(shown);
}
