// What is on the map now. A mark is a page or a folded section; an edge joins two marks.

"use strict";
/* global clickPath, site, state */
/* exported buildScene, markOf, isShown, findFocus */

function buildScene() {
  const pages = site.pages.slice(0, state.top);
  const members = new Map(); // the pages of each section that is not inside a folded one
  for (const page of pages) {
    page.mark = page.nest.find((section) => state.folded.has(section)) ?? page;
    for (const section of page.mark.nest) {
      if (!members.has(section)) members.set(section, []);
      members.get(section).push(page);
    }
  }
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

/** What stands for a page that is shown: itself, or the outermost folded section around it. */
function markOf(page) {
  return page.mark;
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

/** What stands out: the marks that stay lit (null for all), and the edges drawn over the rest. */
function findFocus() {
  const { hovered, selected, spotlight, matches, scene } = state;
  const subject = hovered ?? selected;
  const lighting = (pages) => new Set(pages.filter(isShown).map(markOf));
  const none = { edges: [], path: [], suggested: [] };
  if (spotlight) return { ...none, lit: lighting(spotlight) };
  if (!subject) return { ...none, lit: matches && lighting([...matches]) };
  const path = selected && !selected.pages ? clickPath(selected) : [];
  const own = lighting(subject.pages ?? [subject]);
  const isLit = (edge) => own.has(edge.source) !== own.has(edge.target);
  const edges = subject.isList ? [] : scene.edges.filter(isLit);
  const suggested = suggestionsFor(subject)
    .filter(({ source, target }) => isShown(source) && isShown(target))
    .map(({ source, target }) => ({ source: markOf(source), target: markOf(target) }));
  const lit = new Set([
    ...own,
    ...lighting(path),
    ...[...edges, ...suggested].flatMap((edge) => [edge.source, edge.target]),
  ]);
  return { lit, own, edges, path, suggested };
}

function suggestionsFor(subject) {
  if (subject.key === "advised") return subject.pages.flatMap((page) => page.suggestedIn);
  return subject.pages ? [] : [...subject.suggestedIn, ...subject.suggestedOut];
}
