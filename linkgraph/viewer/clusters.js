// Groups of pages that link mostly to each other, by the Louvain method, with no randomness.

"use strict";
/* global addTo, groupBy, sum */
/* exported findClusters, linksAmong */

const MOST_SWEEPS = 8;

function findClusters(pages) {
  const position = new Map(pages.map((page, index) => [page, index]));
  let groups = pages.map((page) => [page]);
  // ties[a].get(b) is the strength of all links between groups a and b.
  let ties = pages.map(() => new Map());
  for (const link of linksAmong(pages)) {
    const [a, b] = [position.get(link.source), position.get(link.target)];
    addTo(ties[a], b, Math.sqrt(link.strength));
    addTo(ties[b], a, Math.sqrt(link.strength));
  }
  for (;;) {
    const homes = bestHomes(ties);
    const merged = [...groupBy(groups.keys(), (group) => homes[group]).values()];
    if (merged.length === groups.length) return groups.sort((a, b) => b.length - a.length);
    ties = mergedTies(ties, merged);
    groups = merged.map((members) => members.flatMap((member) => groups[member]));
  }
}

/** The links that shape the layout: those among these pages that are not site-wide. */
function linksAmong(pages) {
  const members = new Set(pages);
  return pages.flatMap((page) =>
    page.linksOut.filter((link) => !link.siteWide && members.has(link.target)),
  );
}

/** Move each group to the neighbour that it is tied to most, beyond what chance would give. */
function bestHomes(ties) {
  const degrees = ties.map((tie) => sum([...tie.values()], Number));
  const whole = sum(degrees, Number) || 1;
  const homes = [...ties.keys()];
  const totals = [...degrees];
  for (let sweep = 0, moved = true; moved && sweep < MOST_SWEEPS; sweep++) {
    moved = false;
    ties.forEach((tie, group) => {
      const pulls = new Map([[homes[group], 0]]);
      tie.forEach((strength, other) => other !== group && addTo(pulls, homes[other], strength));
      totals[homes[group]] -= degrees[group];
      const gain = (home) => pulls.get(home) - (totals[home] * degrees[group]) / whole;
      const best = [...pulls.keys()].reduce((a, b) => (gain(b) > gain(a) ? b : a));
      moved ||= best !== homes[group];
      homes[group] = best;
      totals[best] += degrees[group];
    });
  }
  return homes;
}

function mergedTies(ties, merged) {
  const newGroup = [];
  merged.forEach((members, group) => members.forEach((member) => (newGroup[member] = group)));
  return merged.map((members) => {
    const tie = new Map();
    for (const member of members) {
      ties[member].forEach((strength, other) => addTo(tie, newGroup[other], strength));
    }
    return tie;
  });
}
