// Where everything goes. Forces arrange each section's pages in a disc; then the discs are packed.
// Site-wide links take no part, and a section is arranged only when it is first unfolded.

"use strict";
/* global addTo, clamp, distance, encircle, findClusters, groupBy, linksAmong, packDiscs,
   separateDiscs, simulate, site, state, sum, sunflower */
/* exported radiusFor, sizePages, layOut, foldedRadius, sendHome */

const AVERAGE_RADIUS = 10;
const LEAST_RADIUS = 3.5;
const MANY_PAGES = 1_500;
const SPRINGS_A_PAGE = 3;
const FILL = 0.66; // how much of a section's disc its pages take, with the room around each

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
  for (const section of site.sections) section.ties = new Map();
  for (const { source, target, siteWide, strength } of site.links) {
    if (siteWide || source.section === target.section) continue;
    addTo(source.section.ties, target.section, strength);
    addTo(target.section.ties, source.section, strength);
  }
}

function layOut(aspect) {
  const fresh = site.sections.filter(
    (section) => !state.folded.has(section) && !section.openRadius,
  );
  // Large sections start from their clusters and show little detail, so a few ticks will do.
  const pages = sum(fresh, (section) => section.pages.length);
  const ticks = pages > MANY_PAGES ? 6 : Math.min(Math.round(50_000 / pages), 250);
  for (const section of fresh) arrangeSection(section, ticks);
  for (const section of site.sections) {
    section.radius = state.folded.has(section)
      ? foldedRadius(section.pages, (page) => page.radius)
      : section.openRadius;
  }
  packWebs(aspect);
  fresh.forEach(faceNeighbours);
  site.pages.forEach(sendHome);
}

/** A folded section has the area of all its pages. */
function foldedRadius(pages, radiusOf) {
  return Math.sqrt(sum(pages, (page) => radiusOf(page) ** 2));
}

function sendHome(page) {
  if (page.pinned) return;
  page.x = page.section.x + (page.home?.x ?? 0);
  page.y = page.section.y + (page.home?.y ?? 0);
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

function packWebs(aspect) {
  const extent = foldedRadius(site.sections, (section) => section.radius);
  const gap = extent * (0.085 + (0.2 * state.folded.size) / site.sections.length);
  const webs = [...groupBy(site.sections, (section) => section.web)].map(([web, sections]) => {
    // The section with the web's top page goes first, and so near the middle.
    const leads = (section) => section === web.pages[0].section;
    sections.sort((a, b) => leads(b) - leads(a) || b.radius - a.radius);
    packDiscs(sections, gap, site.webs.length > 1 ? 1 : aspect);
    return Object.assign(web, {
      radius: encircle(sections) + (web.hasRing ? gap * 0.5 : 0),
      ties: new Map(),
    });
  });
  packDiscs(webs, gap, aspect);
  for (const section of site.sections) {
    section.x += section.web.x;
    section.y += section.web.y;
  }
}

/** Turn a section so that its pages lie towards the other sections that they are linked with. */
function faceNeighbours(section) {
  let [along, across] = [0, 0];
  for (const { home, linksIn, linksOut } of section.pages) {
    for (const { source, target, strength } of [...linksIn, ...linksOut]) {
      const other = source.section === section ? target.section : source.section;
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
