// Dividing a web into sections: by folder, or by links where the URLs give no clue.

"use strict";
/* global addTo, findClusters, groupBy, linksAmong, shortened, site, sum */
/* exported findSections */

const LEAST_SECTION = 3;
const MOST_FOLDERS = 30;
const MOST_CLUSTERS = 15;
const LEAST_APART = 9;
const LEAST_TO_CLUSTER = 12;

function findSections(web) {
  const folders = largest(foldersOf(web.pages, "", web.pages.length), MOST_FOLDERS);
  let rest = leftOver(web.pages, folders);
  const flat = rest.length >= LEAST_TO_CLUSTER && rest.length > web.pages.length * 0.6;
  const clusters = flat ? largest(clustersOf(rest), MOST_CLUSTERS) : [];
  rest = leftOver(rest, clusters);
  const sections = [...folders, ...clusters, ...restSections(rest, flat)];
  if (sections.length === 1) Object.assign(sections[0], { name: web.label, isRest: false });
  web.hasRing = sections.length > 1 && site.webs.length > 1;
  for (const section of sections) {
    Object.assign(section, { isSection: true, web, label: shortened(section.name), x: 0, y: 0 });
    section.pages.sort((a, b) => a.order - b.order);
    for (const page of section.pages) page.section = section;
  }
  return sections;
}

/** The pages in no folder, and those whose folder or cluster was too small for a section. */
function restSections(pages, flat) {
  const isAtTop = (page) => !flat && !page.path.includes("/");
  const groups = [...groupBy(pages, isAtTop).values()];
  const apart = groups.every((group) => group.length >= LEAST_APART);
  return (apart ? groups : [pages]).map((members) => {
    const atTop = members.filter(isAtTop).length;
    const starts = members.filter((page) => page.depth === 0).length;
    const [name, named] = atTop > members.length / 2 ? ["Top level", atTop] : ["Start", starts];
    const others = named < members.length ? " and others" : "";
    return { name: named ? name + others : "Other pages", pages: members, isRest: true };
  });
}

/** The folders just below `parent`. One that holds most of the web gives way to its own. */
function foldersOf(pages, parent, webSize) {
  const groups = groupBy(pages, (page) => page.path.slice(parent.length).match(/^[^/?]*\//)?.[0]);
  groups.delete(undefined);
  return [...groups].flatMap(([folder, members]) => {
    const whole = [{ name: (parent + folder).slice(0, -1) || "/", pages: members }];
    if (members.length < webSize * 0.7) return whole;
    const parts = largest(foldersOf(members, parent + folder, webSize), MOST_FOLDERS);
    const divided = sum(parts, (part) => part.pages.length) > members.length / 2;
    return divided || members.length > webSize * 0.9 ? parts : whole;
  });
}

/** Each cluster is named after a page that ranks well and that much of the cluster links to. */
function clustersOf(pages) {
  return findClusters(pages.filter((page) => !page.linkedSiteWide)).map((members) => {
    const ties = new Map();
    for (const link of linksAmong(members)) addTo(ties, link.target, 1);
    const weight = (page) => (ties.get(page) ?? 0) * page.score;
    const hub = members.reduce((a, b) => (weight(b) > weight(a) ? b : a));
    return { name: hub.label, pages: members, isCluster: true };
  });
}

function largest(sections, most) {
  const worthwhile = sections.filter((section) => section.pages.length >= LEAST_SECTION);
  return worthwhile.sort((a, b) => b.pages.length - a.pages.length).slice(0, most);
}

function leftOver(pages, sections) {
  const taken = new Set(sections.flatMap((section) => section.pages));
  return pages.filter((page) => !taken.has(page));
}
