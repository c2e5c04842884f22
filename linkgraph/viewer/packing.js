// Placing discs ({x, y, radius}) so that none overlap.

"use strict";
/* global TURN, boundsOf, distance, greatest, sum */
/* exported packDiscs, centreDiscs, separateDiscs, sunflower */

const ANGLES_TRIED = 48;

/**
 * Put each disc against one placed before it, wherever it is nearest the middle and the discs
 * that it is tied to (`disc.ties`, a Map of strengths). The whole is `aspect` times as wide as high.
 */
function packDiscs(discs, gap, aspect) {
  const placed = [];
  for (const disc of discs) {
    const tied = placed.filter((other) => disc.ties.has(other));
    const allTies = sum(tied, (other) => disc.ties.get(other));
    const cost = (spot) =>
      ((Math.abs(spot.x) + disc.radius) ** 4 / aspect ** 2 + (Math.abs(spot.y) + disc.radius) ** 4 * aspect ** 2) ** 0.25 +
      sum(tied, (other) => (0.3 * disc.ties.get(other) * distance(spot, other)) / allTies);
    const isFree = (spot) => placed.every((other) => distance(spot, other) > disc.radius + other.radius + gap * 0.99);
    let best = { x: 0, y: 0, cost: Infinity };
    for (const spot of placed.flatMap((other) => spotsAround(other, disc.radius + gap))) {
      if (isFree(spot) && cost(spot) < best.cost) best = { ...spot, cost: cost(spot) };
    }
    Object.assign(disc, { x: best.x, y: best.y });
    placed.push(disc);
    centreDiscs(placed);
  }
}

function spotsAround(disc, clearance) {
  return Array.from({ length: ANGLES_TRIED }, (_, index) => {
    const angle = (TURN * index) / ANGLES_TRIED;
    const reach = disc.radius + clearance;
    return { x: disc.x + reach * Math.cos(angle), y: disc.y + reach * Math.sin(angle) };
  });
}

/** Move the discs, as one, to the origin. Returns the radius that then holds them all. */
function centreDiscs(discs) {
  const centre = boundsOf(discs);
  for (const disc of discs) {
    disc.x -= centre.x;
    disc.y -= centre.y;
  }
  return greatest(discs, (disc) => Math.hypot(disc.x, disc.y) + disc.radius);
}

/** Push overlapping discs apart, the smaller one further, and keep them near a circle. */
function separateDiscs(discs, limit, rounds) {
  const sorted = [...discs];
  for (let round = 0; round < rounds; round++) {
    if (round < rounds * 0.7) discs.forEach((disc) => keepWithin(disc, limit));
    sorted.sort((a, b) => a.x - a.radius - (b.x - b.radius));
    sorted.forEach((disc, index) => {
      for (let next = index + 1; next < sorted.length; next++) {
        const other = sorted[next];
        if (other.x - other.radius > disc.x + disc.radius) break;
        if (Math.abs(other.y - disc.y) < disc.radius + other.radius) pushApart(disc, other);
      }
    });
  }
}

function keepWithin(disc, limit) {
  const excess = Math.hypot(disc.x, disc.y) / Math.max(limit - disc.radius, 1);
  if (excess > 1) {
    disc.x /= excess;
    disc.y /= excess;
  }
}

function pushApart(a, b) {
  if (a.x === b.x && a.y === b.y) b.x += 0.01;
  const push = (a.radius + b.radius) / distance(a, b) - 1;
  if (push <= 0) return;
  const share = b.radius ** 2 / (a.radius ** 2 + b.radius ** 2);
  const [x, y] = [(b.x - a.x) * push, (b.y - a.y) * push];
  a.x -= x * share;
  a.y -= y * share;
  b.x += x * (1 - share);
  b.y += y * (1 - share);
}

/** The nth seed of a sunflower: an even spread, with about one unit between neighbours. */
function sunflower(index) {
  const [reach, angle] = [0.6 * Math.sqrt(index + 0.5), index * 2.399963];
  return { x: reach * Math.cos(angle), y: reach * Math.sin(angle) };
}
