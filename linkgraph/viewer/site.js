// spider.js as linked objects. Only `nodes` and `links` are needed; each other field adds detail.

"use strict";
/* global addTo, counted, findSections, groupBy, namePages, shortened */
/* exported site, readSite, readWebs, webNames, plainUrl, readableUrl, clickPath */

const LEAST_SITE_WIDE = 8;
const LEAST_INDEX_LINKS = 40;
const MOST_WEBS = 40;

const site = {};

function readSite(data) {
  const ranked = data.ranked ?? true;
  const [nodes, others] = [data.nodes, data.others ?? []].map((rows) =>
    rows.map((node) => readPage(node, ranked, data.faults ?? [])),
  );
  const pages = [...nodes].sort((a, b) => b.score - a.score);
  pages.forEach((page, order) => (page.order = order));
  const pageById = new Map([...others, ...pages].map((page) => [page.id, page]));
  Object.assign(site, {
    ranked,
    pages,
    others,
    pageById,
    pageByUrl: new Map(pages.map((page) => [page.url, page])),
    links: readLinks(data.links ?? [], nodes),
    webs: readWebs(data.webs ?? [], [...pages, ...others]),
    total: data.pages,
    totals: data.totals ?? {},
    gaps: data.gaps ?? {},
    settled: data.settled, // undefined if the file does not say
    around: pageById.get(data.around ?? NaN),
    match: data.match,
    settings: data.settings,
    changes: data.changes ?? [],
  });
  site.webs.forEach(markSiteWide);
  weighLinks(site.links);
  site.allSections = site.webs.flatMap(findSections);
  const folderSizes = new Map();
  for (const [url, size] of Object.entries(data.folders ?? {}))
    addTo(folderSizes, plainUrl(url), size);
  for (const section of site.allSections.filter(({ folder, isRest }) => folder && !isRest))
    section.total = folderSizes.get(section.web.root + section.folder);
  site.sections = site.webs.flatMap((web) => web.parts);
  for (const row of data.suggestions ?? []) {
    const link = { ...row, source: pageById.get(row.source), target: pageById.get(row.target) };
    link.source.suggestedOut.push(link);
    link.target.suggestedIn.push(link);
  }
}

function readPage(node, ranked, faults) {
  const weight = Number(node.weight) || 0;
  const rank = Number(node.pagerank ?? node.rank) || 0;
  return {
    id: node.id,
    url: String(node.url ?? ""),
    title: String(node.title ?? ""),
    state: node.state ?? "fetched",
    status: node.status,
    error: node.error,
    depth: node.depth, // null if no path leads here, undefined if the file does not say
    via: node.via,
    place: node.place,
    givers: node.givers ?? [],
    base: node.base,
    steps: node.steps,
    outgoing: node.outgoing,
    weight,
    rank,
    score: ranked ? rank : weight,
    orphan: node.weight === 0 && node.depth !== 0,
    faults: (node.faults ?? []).map((position) => faults[position]),
    toMend: node.to_mend ?? 0,
    suggestedIn: [],
    suggestedOut: [],
    linksIn: [],
    linksOut: [],
    x: 0,
    y: 0,
  };
}

function readLinks(rows, nodes) {
  const links = [];
  for (const row of rows) {
    const link = {
      source: nodes[row.source],
      target: nodes[row.target],
      count: 1,
      siteWide: false,
      strength: 0,
    };
    if (!link.source || !link.target || link.source === link.target) continue;
    link.source.linksOut.push(link);
    link.target.linksIn.push(link);
    links.push(link);
  }
  return links;
}

/** Put each page in the longest web that holds it, or else in a web for its host. */
function readWebs(urls, pages) {
  const roots = urls.map(plainUrl).sort((a, b) => b.length - a.length);
  const rootOf = (page) => {
    const url = plainUrl(page.url);
    return roots.find((root) => url.startsWith(root)) ?? url.match(/^[^/]*\/?/)[0];
  };
  const bySize = [...groupBy(pages, rootOf)].sort(
    (a, b) => onMap(b[1]).length - onMap(a[1]).length,
  );
  const smallest = bySize.splice(MOST_WEBS).flatMap(([, members]) => members);
  if (smallest.length) bySize.push(["", smallest]);
  const webs = bySize.map(([root, members]) => {
    const web = { root, name: root.replace(/\/$/, "") || "Other webs", pages: onMap(members) };
    for (const page of members) {
      // An app's hash routes are its paths.
      const path = plainUrl(page.url).slice(root.length);
      Object.assign(page, { web, path: path.replace(/^#!?\//, "") });
    }
    namePages(web, members);
    return web;
  });
  for (const web of webs) {
    const isUnique = webs.every((other) => other === web || other.title !== web.title);
    web.label = isUnique ? shortened(web.title) : web.name;
  }
  return webs.filter((web) => web.pages.length);
}

function webNames(names) {
  const more = names.length > 3 ? ` and ${counted(names.length - 3, "more web")}` : "";
  return names.slice(0, 3).join(" + ") + more;
}

function onMap(pages) {
  return pages.filter((page) => page.order !== undefined);
}

/** A URL with its escapes as letters, but for those that are invisible or turn the text round. */
function readableUrl(url) {
  try {
    return decodeURI(url).replace(/\p{C}/gu, encodeURI);
  } catch {
    return url; // its escapes are not UTF-8
  }
}

/** A readable URL that looks the same as its http, https and www. twins. */
function plainUrl(url) {
  return readableUrl(url).replace(/^https?:\/\/(www\.)?/, "");
}

/** Links to a page that half its web links to, and from an index of half the web, say little. */
function markSiteWide(web) {
  const half = web.pages.filter((page) => page.state === "fetched").length / 2;
  const pages = web.pages.filter((page) => page !== site.around);
  for (const page of pages) {
    const inside = page.linksIn.filter((link) => link.source.web === web);
    page.linkedSiteWide = inside.length >= Math.max(half, LEAST_SITE_WIDE);
    if (page.linkedSiteWide) inside.forEach((link) => (link.siteWide = true));
  }
  for (const page of pages) {
    const inside = page.linksOut.filter((link) => link.target.web === web && !link.siteWide);
    if (inside.length >= Math.max(web.pages.length / 2, LEAST_INDEX_LINKS)) {
      inside.forEach((link) => (link.siteWide = true));
    }
  }
}

/** A link says more the fewer others its two pages have. Sorts the links, strongest first. */
function weighLinks(links) {
  const telling = links.filter((link) => !link.siteWide);
  const [outs, ins] = [new Map(), new Map()];
  for (const link of telling) {
    addTo(outs, link.source, 1);
    addTo(ins, link.target, 1);
  }
  for (const link of telling)
    link.strength = (outs.get(link.source) * ins.get(link.target)) ** -0.5;
  links.sort((a, b) => b.strength - a.strength);
}

/** The pages on a shortest way from the start to this one, as far back as the file tells. */
function clickPath(page) {
  const path = [];
  for (let at = page; at && path.length <= page.depth; at = site.pageById.get(at.via ?? NaN))
    path.push(at);
  return Number.isInteger(page.depth) ? path.reverse() : [];
}
