// What is on the map now. A mark is a page or a folded section; an edge joins two marks.

"use strict";
/* global clickPath, groupBy, site, state */
/* exported buildScene, markOf, isShown, findFocus */

function buildScene() {
  const pages = site.pages.slice(0, state.top);
  const members = groupBy(pages, (page) => page.section);
  const sections = [...members.keys()];
  const folded = sections.filter((section) => state.folded.has(section));
  const marks = [
    ...folded.sort((a, b) => b.radius - a.radius),
    ...pages.filter((page) => markOf(page) === page),
  ];
  const links = site.links.filter(
    ({ source, target }) => source.order < state.top && target.order < state.top,
  );
  const edges = joinEdges(state.siteWide ? links : links.filter((link) => !link.siteWide));
  const rings = sections.filter((section) => !state.folded.has(section));
  const webs = site.webs.filter((web) => web.hasRing && isShown(web.pages[0]));
  return { webs, pages, members, marks, rings, edges, linkCount: links.length };
}

function markOf(page) {
  return state.folded.has(page.section) ? page.section : page;
}

function isShown(page) {
  return page.order < state.top;
}

/** Links that share both their marks become one edge, which counts them. */
function joinEdges(links) {
  if (!state.folded.size) return links;
  const edges = [];
  const joined = [new Map(), new Map()]; // by whether site-wide, then by source, then by target
  for (const link of links) {
    const [source, target] = [markOf(link.source), markOf(link.target)];
    if (source === target) continue;
    const bySource = joined[Number(link.siteWide)];
    if (!bySource.has(source)) bySource.set(source, new Map());
    const byTarget = bySource.get(source);
    if (!byTarget.has(target)) {
      edges.push({ ...link, source, target, count: 0, strength: 0 });
      byTarget.set(target, edges.at(-1));
    }
    const edge = byTarget.get(target);
    edge.count++;
    edge.strength += link.strength;
  }
  return edges.sort((a, b) => b.strength - a.strength);
}

/** What stands out: the marks that stay lit (null for all), their edges, and a click path. */
function findFocus() {
  const { hovered, selected, spotlight, matches, scene } = state;
  const path = selected && !selected.isSection ? clickPath(selected) : [];
  const subject = hovered ?? selected;
  const lighting = (pages) => new Set(pages.filter(isShown).map(markOf));
  if (spotlight) return { lit: lighting(spotlight), edges: [], path: [] };
  if (!subject) return { lit: matches && lighting([...matches]), edges: [], path };
  const own = lighting(subject.isSection ? subject.pages : [subject]);
  const edges = scene.edges.filter((edge) => own.has(edge.source) !== own.has(edge.target));
  const lit = new Set([
    ...own,
    ...lighting(path),
    ...edges.flatMap((edge) => [edge.source, edge.target]),
  ]);
  return { lit, own, edges, path };
}
