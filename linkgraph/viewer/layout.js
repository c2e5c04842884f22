// Where everything goes. The map is discs within discs: webs, their sections, and the parts of
// large sections. Forces arrange the pages of the innermost ones, when they are first unfolded.
// Each thing has a `home`: its place within its parent, and the room that is kept for it there.
// Site-wide links take no part.

"use strict";
/* global addTo, clamp, distance, encircle, findClusters, greatest, linksAmong, packDiscs,
   partingOf, separateDiscs, simulate, site, stepTowards, sum, sunflower */
/* exported radiusFor, sizePages, layOut, unarranged, foldedRadius, sendHome */

const AVERAGE_RADIUS = 10;
const LEAST_RADIUS = 3.5;
const MANY_PAGES = 1_500;
const SPRINGS_A_PAGE = 3;
const FILL = 0.66; // how much of a section's disc its pages take, with the room around each
const ORIGIN = { x: 0, y: 0 };

// Two shapes only, so that the layout does not change with every size of window.
const wholeMap = { ...ORIGIN, aspect: innerWidth < innerHeight ? 0.65 : 1.55 };

/** Area shows rank. */
function radiusFor(score, averageScore) {
  return Math.max(
    LEAST_RADIUS,
    AVERAGE_RADIUS * Math.sqrt(averageScore ? score / averageScore : 1),
  );
}

function sizePages() {
  const average = sum(site.pages, (page) => page.score) / site.pages.length;
  for (const page of site.pages) page.radius = radiusFor(page.score, average);
  for (const disc of [...site.webs, ...site.allSections]) disc.ties = new Map();
  for (const { source, target, siteWide, strength } of site.links) {
    const [a, b] = (!siteWide && partingOf(source, target)) || [];
    if (!a) continue;
    addTo(a.ties, b, strength);
    addTo(b.ties, a, strength);
  }
  wholeMap.parts = site.webs;
  for (const web of site.webs) web.parent = wholeMap;
}

/** The sections that would be open with these folded, and whose pages have no places yet. */
function unarranged(folded) {
  return site.allSections.filter(
    ({ parts, openRadius, nest }) => !parts && !openRadius && !nest.some((at) => folded.has(at)),
  );
}

/** Everything keeps its place as far as it can, unless the map is packed `afresh`. */
function layOut(folded, { afresh = false } = {}) {
  const fresh = unarranged(folded);
  // Large sections start from their clusters and show little detail, so a few ticks will do.
  const pages = sum(fresh, (section) => section.pages.length);
  const ticks = pages > MANY_PAGES ? 6 : Math.min(Math.round(50_000 / pages), 250);
  for (const section of fresh) arrangeSection(section, ticks);
  if (afresh) for (const disc of [...site.webs, ...site.allSections]) disc.home = null;
  fitDisc(wholeMap, folded);
  site.webs.forEach(sendHome);
  fresh.forEach(faceNeighbours);
  fresh.forEach(sendHome);
}

/** A folded section has the area of all its pages. */
function foldedRadius(pages, radiusOf) {
  return Math.sqrt(sum(pages, (page) => radiusOf(page) ** 2));
}

/** Put something, and all that is in it, where it belongs. */
function sendHome(thing) {
  if (thing.pinned) return;
  thing.x = thing.parent.x + (thing.home?.x ?? 0);
  thing.y = thing.parent.y + (thing.home?.y ?? 0);
  (thing.parts ?? thing.pages)?.forEach(sendHome);
}

/** Give a disc its radius, and its parts their homes. */
function fitDisc(disc, folded) {
  if (folded.has(disc)) {
    disc.radius = foldedRadius(disc.pages, (page) => page.radius);
    return;
  }
  if (disc.parts) {
    for (const part of disc.parts) fitDisc(part, folded);
    if (disc.parts[0].home) makeRoom(disc);
    else packParts(disc, folded);
  }
  disc.radius = disc.openRadius;
}

function packParts(disc, folded) {
  // The part with the top page goes first, and so near the middle.
  const leads = (part) => part.pages[0] === disc.pages?.[0];
  const parts = [...disc.parts].sort((a, b) => leads(b) - leads(a) || b.radius - a.radius);
  const foldedShare = sum(parts, (part) => folded.has(part)) / parts.length;
  const extent = foldedRadius(parts, (part) => part.radius);
  const gap = extent * ((disc.isSection ? 0.05 : 0.085) + 0.2 * foldedShare);
  const fillsStage = disc === wholeMap || (!disc.isSection && site.webs.length === 1);
  packDiscs(parts, gap, fillsStage ? wholeMap.aspect : 1);
  disc.margin = disc.isSection || disc.hasRing ? gap * 0.5 : 0;
  disc.openRadius = encircle(parts) + disc.margin;
  for (const part of parts) part.home = { x: part.x, y: part.y, radius: part.radius };
}

/** A part that outgrows its home pushes the rest straight away from it, so none can collide. */
function makeRoom(disc) {
  for (const { home, radius } of disc.parts.filter((part) => part.radius > part.home.radius)) {
    for (const other of disc.parts.filter((part) => part.home !== home))
      Object.assign(other.home, stepTowards(other.home, home, home.radius - radius));
    home.radius = radius;
    const reach = greatest(disc.parts, (part) => distance(part.home, ORIGIN) + part.home.radius);
    disc.openRadius = reach + disc.margin;
  }
}

function arrangeSection(section, ticks) {
  // A small map has room to label every page.
  const room = clamp(170 / Math.sqrt(site.pages.length), 5, 28);
  findClusters(section.pages).forEach((cluster, index, clusters) => {
    const centre = sunflower(index);
    const apart = Math.sqrt(section.pages.length / clusters.length);
    cluster.forEach((page, place) => {
      const seed = sunflower(place);
      const [x, y] = [
        25 * (centre.x * apart + seed.x * 0.7),
        25 * (centre.y * apart + seed.y * 0.7),
      ];
      page.home = { x, y, radius: page.radius + room };
    });
  });
  const bodies = section.pages.map((page) => page.home);
  simulate(bodies, springsIn(section), ticks);
  const limit = Math.sqrt(sum(bodies, (body) => body.radius ** 2) / FILL);
  spreadOver(bodies, limit - room - AVERAGE_RADIUS);
  separateDiscs(bodies, limit, ticks < 10 ? 24 : 40);
  section.openRadius = encircle(bodies) + Math.max(0, limit * 0.05 + 6 - room / 2);
}

/** Each page's few strongest links. All of them would pull the section into one knot. */
function springsIn(section) {
  const counts = new Map();
  const springs = [];
  for (const { source, target, strength } of linksAmong(section.pages).sort(
    (a, b) => b.strength - a.strength,
  )) {
    if (counts.get(source) >= SPRINGS_A_PAGE && counts.get(target) >= SPRINGS_A_PAGE) continue;
    addTo(counts, source, 1);
    addTo(counts, target, 1);
    springs.push({
      source: source.home,
      target: target.home,
      strength: clamp(3 * strength, 0.1, 1),
    });
  }
  return springs;
}

/** Keep each body's direction from the middle, but even out the distances to fill a disc. */
function spreadOver(bodies, radius) {
  const middle = {
    x: sum(bodies, (body) => body.x) / bodies.length,
    y: sum(bodies, (body) => body.y) / bodies.length,
  };
  const outwards = [...bodies].sort((a, b) => distance(a, middle) - distance(b, middle));
  const area = sum(bodies, (body) => body.radius ** 2);
  let inside = 0;
  for (const body of outwards) {
    const stretch =
      (radius * Math.sqrt((inside + body.radius ** 2 / 2) / area)) / (distance(body, middle) || 1);
    inside += body.radius ** 2;
    body.x = (body.x - middle.x) * stretch;
    body.y = (body.y - middle.y) * stretch;
  }
}

/** Turn a section so that its pages lie towards the other sections that they are linked with. */
function faceNeighbours(section) {
  let [along, across] = [0, 0];
  for (const { home, linksIn, linksOut } of section.pages) {
    for (const { source, target, strength } of [...linksIn, ...linksOut]) {
      const other = source.parent === section ? target.parent : source.parent;
      const [x, y] = [other.x - section.x, other.y - section.y];
      along += strength * (home.x * x + home.y * y);
      across += strength * (home.x * y - home.y * x);
    }
  }
  const angle = Math.atan2(across, along);
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  for (const { home } of section.pages) {
    [home.x, home.y] = [home.x * cos - home.y * sin, home.x * sin + home.y * cos];
  }
}
