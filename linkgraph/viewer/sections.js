// Dividing a web into sections: by folder, or by links where the URLs give no clue. A large
// section has its subfolders as `parts`. Each page and section has a `parent`, and a `nest`: the
// sections that it lies in, outermost first. A section's nest ends with itself.

"use strict";
/* global NUMBERING, addTo, findClusters, groupBy, linksAmong, shortened, site, sum */
/* exported findSections, partingOf, groupingName */

const LEAST_SECTION = 3;
const MOST_FOLDERS = 30;
const MOST_CLUSTERS = 15;
const LEAST_APART = 9;
const LEAST_TO_CLUSTER = 12;
const MOST_UNDIVIDED = 150;

/** Give a web its `parts`, and return every section in it, at any depth. */
function findSections(web) {
  const folders = largest(foldersOf(web.pages, "", web.pages.length), MOST_FOLDERS);
  let rest = leftOver(web.pages, folders);
  const flat = rest.length >= LEAST_TO_CLUSTER && rest.length > web.pages.length * 0.6;
  const clusters = flat ? largest(clustersOf(rest), MOST_CLUSTERS) : [];
  rest = leftOver(rest, clusters);
  const sections = [...folders, ...clusters, ...restSections(rest, flat)];
  if (sections.length === 1)
    Object.assign(sections[0], { name: web.label, label: web.label, isRest: false, isWhole: true });
  web.hasRing = sections.length > 1 && site.webs.length > 1;
  web.parts = sections;
  return sections.flatMap((section) => settle(section, web, web));
}

function settle(section, parent, web) {
  const nest = [...(parent.nest ?? []), section];
  const label = section.label ?? shortened(section.name);
  Object.assign(section, { isSection: true, web, parent, nest, label, x: 0, y: 0 });
  section.pages.sort((a, b) => a.order - b.order);
  for (const page of section.pages)
    Object.assign(page, { section: nest[0], parent: section, nest });
  section.parts = subfoldersOf(section);
  return [section, ...(section.parts ?? []).flatMap((part) => settle(part, section, web))];
}

/** Null unless the section is large, and has subfolders that hold a good share of it. */
function subfoldersOf({ name, pages, folder = "", isCluster }) {
  if (isCluster || pages.length <= MOST_UNDIVIDED) return null;
  const parts = largest(foldersOf(pages, folder, pages.length), MOST_FOLDERS);
  const rest = leftOver(pages, parts);
  if (rest.length > pages.length * 0.7) return null;
  for (const part of parts) part.label = shortened(part.name.slice(folder.length) || "/");
  const isOwn = rest.every((page) => !page.path.includes("/", folder.length));
  const label = isOwn ? "top level" : "other pages";
  if (rest.length)
    parts.push({ name: `${name}: ${label}`, label, pages: rest, folder, isRest: true });
  return parts.length > 1 ? parts : null;
}

/** The two sections, side by side in one parent, that hold two marks; null if one holds both. */
function partingOf({ nest: a }, { nest: b }) {
  const depth = a === b ? -1 : a.findIndex((section, index) => section !== b[index]);
  return depth >= 0 && b[depth] ? [a[depth], b[depth]] : null;
}

/** What the sections of this map are. */
function groupingName() {
  const named = site.sections.filter((section) => !section.isRest);
  if (!named.some((section) => section.isCluster)) return "Section";
  return named.every((section) => section.isCluster) ? "Link group" : "Folder or link group";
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
    const path = parent + folder;
    const whole = [{ name: path.slice(0, -1) || "/", folder: path, pages: members }];
    if (members.length < webSize * 0.7) return whole;
    const parts = largest(foldersOf(members, path, webSize), MOST_FOLDERS);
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
    const topic = hub.label.replace(NUMBERING, "");
    return {
      name: `Around ${hub.label}`,
      label: `Around ${topic}`,
      topic,
      pages: members,
      isCluster: true,
    };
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
