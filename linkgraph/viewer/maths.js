// Arithmetic and grouping that JavaScript lacks.

"use strict";
/* exported TURN, clamp, sum, greatest, distance, partWay, stepTowards, addTo, groupBy, boundsOf */

const TURN = 2 * Math.PI;

function clamp(value, least, most) {
  return Math.min(Math.max(value, least), most);
}

function sum(items, valueOf) {
  return items.reduce((total, item) => total + valueOf(item), 0);
}

function greatest(items, valueOf) {
  return items.reduce((most, item) => Math.max(most, valueOf(item)), -Infinity);
}

function distance(a, b) {
  return Math.sqrt((a.x - b.x) ** 2 + (a.y - b.y) ** 2);
}

function partWay(from, to, share) {
  return { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share };
}

function stepTowards(from, to, length) {
  return partWay(from, to, length / (distance(from, to) || 1));
}

function addTo(totals, key, amount) {
  totals.set(key, (totals.get(key) ?? 0) + amount);
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

/** The box around some discs ({x, y, radius}), with its centre. */
function boundsOf(discs) {
  const left = -greatest(discs, (disc) => disc.radius - disc.x);
  const top = -greatest(discs, (disc) => disc.radius - disc.y);
  const width = greatest(discs, (disc) => disc.x + disc.radius) - left;
  const height = greatest(discs, (disc) => disc.y + disc.radius) - top;
  return { left, top, width, height, x: left + width / 2, y: top + height / 2 };
}
