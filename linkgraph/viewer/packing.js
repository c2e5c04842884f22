// Placing discs ({x, y, radius}) so that none overlap.

"use strict";
/* global TURN, boundsOf, distance, greatest, partWay, sum */
/* exported packDiscs, encircle, separateDiscs, sunflower */

const ANGLES_TRIED = 36;
const MOST_PACKED_WITH_CARE = 24;
const TIE_PULL = 0.2;

/**
 * Pack discs, `gap` apart, to fill a box `aspect` times as wide as it is high. Of a few packings
 * it keeps the one that can be shown largest.
 */
function packDiscs(discs, gap, aspect) {
  const stretches = discs.length > MOST_PACKED_WITH_CARE ? [1] : [1, 0.85, 1.15, 0.7, 1.35];
  const packings = stretches.map((stretch) => {
    packInTurn(discs, gap, aspect * stretch);
    const { width, height } = boundsOf(discs);
    return { size: Math.max(width / aspect, height), spots: discs.map(({ x, y }) => ({ x, y })) };
  });
  const best = packings.reduce((a, b) => (b.size < a.size ? b : a));
  discs.forEach((disc, index) => Object.assign(disc, best.spots[index]));
}

/**
 * Put each disc against one placed before it, wherever it is nearest the middle and the discs
 * that it is tied to (`disc.ties`, a Map of strengths).
 */
function packInTurn(discs, gap, aspect) {
  const placed = [];
  for (const disc of discs) {
    const tied = placed.filter((other) => disc.ties.has(other));
    const allTies = sum(tied, (other) => disc.ties.get(other));
    const cost = (spot) => {
      const [x, y] = [Math.abs(spot.x) + disc.radius, Math.abs(spot.y) + disc.radius];
      const fromMiddle = (x ** 4 / aspect ** 2 + y ** 4 * aspect ** 2) ** 0.25;
      return (
        fromMiddle +
        (TIE_PULL * sum(tied, (other) => disc.ties.get(other) * distance(spot, other))) /
          (allTies || 1)
      );
    };
    const isFree = (spot) =>
      placed.every((other) => distance(spot, other) > disc.radius + other.radius + gap * 0.99);
    const spots = placed.flatMap((other) => spotsAround(other, disc.radius + gap)).filter(isFree);
    const costs = spots.map(cost);
    Object.assign(disc, spots[costs.indexOf(Math.min(...costs))] ?? { x: 0, y: 0 });
    placed.push(disc);
    centreOn(placed, boundsOf(placed));
  }
}

function spotsAround(disc, clearance) {
  return Array.from({ length: ANGLES_TRIED }, (_, index) => {
    const angle = (TURN * index) / ANGLES_TRIED;
    const reach = disc.radius + clearance;
    return { x: disc.x + reach * Math.cos(angle), y: disc.y + reach * Math.sin(angle) };
  });
}

/** Move the discs, as one, so that this point is the origin. */
function centreOn(discs, { x, y }) {
  for (const disc of discs) {
    disc.x -= x;
    disc.y -= y;
  }
}

/** Centre the discs in nearly the smallest circle that holds them, and return its radius. */
function encircle(discs) {
  let centre = boundsOf(discs);
  const reach = (disc) => distance(disc, centre) + disc.radius;
  for (let step = 8; step < 80; step++) {
    const farthest = discs.reduce((a, b) => (reach(b) > reach(a) ? b : a));
    centre = partWay(centre, farthest, 1 / step);
  }
  const radius = greatest(discs, reach);
  centreOn(discs, centre);
  return radius;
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
