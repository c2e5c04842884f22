// The report's data as linked objects, and the small parts that every view is made of.

"use strict";
/* global addressOf, byId, element, formatShare, namePages, plainUrl, sentenceCase */
/* exported report, readReport, tag, shortUrl, urlBeside, linkTo, pageLink, mapLink, shareText, meter, badge,
   listRow, shareOfRank, viewHeading */

const report = {};

// The audit's own terms, as its details have them, and what this reader would say.
const PLAINER = [
  [/\ba start URL\b/g, "the start page"],
  [/ in the webs\b/, " of the site"],
  [/^it is no http or https URL that works/, "this is not a valid web address"],
  [/^HTTP (\d+) ?([^;]*)/, (_, status, words) => `${words || "error"} (HTTP ${status})`],
  [/ \(a soft 404\)| from the folder$/, ""],
  [/^it was a page; now: (?=HTTP)/, "it was a page, and now gives "],
  [/^nothing on the page has the id .*/s, "the page has no such place"],
  [/^the meta refresh to (\S+) drops the fragment/, "it redirects to the top of $1"],
  [/^((?:\d+ )?redirects) \([^)]*\)/, "$1"],
  [/"(.*)"/s, "“$1”"],
];

function readReport() {
  Object.assign(report, JSON.parse(byId("report-data").text));
  report.root = report.webs.length === 1 ? report.webs[0] : null;
  report.title = readPages(report.pages);
  readWork(report.work, report.pages);
  if (report.changes) {
    readPages(report.changes.oldPages);
    readWork(report.changes.new, report.pages);
    readWork(report.changes.mended, report.changes.oldPages);
  }
  for (const link of report.plan.links) {
    Object.assign(link, { source: report.pages[link.source], target: report.pages[link.target] });
  }
}

/** Name each page as the map would, and return the name of the site. */
function readPages(pages) {
  const web = { name: plainUrl(report.webs[0] ?? "Site").replace(/\/$/, "") };
  for (const page of pages) {
    page.path = shortUrl(page.url).replace(/^\//, "");
    page.title ??= "";
  }
  namePages(web, pages);
  return web.title;
}

function readWork(kinds, pages) {
  for (const kind of kinds) {
    for (const row of kind.rows) {
      row.of = kind;
      row.page = pages[row.page];
      row.where = row.where.map(([position, ...lines]) => ({ page: pages[position], lines }));
      row.detail = plainDetail(row.detail);
    }
  }
}

function plainDetail(detail) {
  const plain = PLAINER.reduce((text, [term, words]) => text.replace(term, words), detail);
  return sentenceCase(plain.replace(/https?:\/\/\S+/g, shortUrl));
}

/** An address on the site's own host needs only its path. */
function shortUrl(url) {
  const origin = report.root?.match(/^[^/]*\/\/[^/]*/)[0];
  if (!origin || !url.startsWith(`${origin}/`)) return plainUrl(url);
  return plainUrl(url.slice(url.startsWith(report.root) ? report.root.length - 1 : 0));
}

/** An address within the page that `beside` names needs only its fragment. */
function urlBeside(url, beside) {
  const [page, fragment] = url.split(/(?=#)/);
  return fragment && page === beside.split("#")[0]
    ? plainUrl(url.slice(page.length))
    : shortUrl(url);
}

function tag(name, className, ...children) {
  return element(name, { className }, ...children);
}

/** A link, unless the address is unsafe, or was made up for a folder. */
function linkTo(url, text = shortUrl(url)) {
  const href = report.madeUp.some((base) => url.startsWith(base)) ? null : addressOf({ url });
  if (!href) return element("span", { dir: "auto" }, text);
  return element("a", { href, target: "_blank", rel: "noopener noreferrer", dir: "auto" }, text);
}

function pageLink(page) {
  return Object.assign(linkTo(page.url, page.name), { title: shortUrl(page.url) });
}

/** To the first of these pages that is on the map. */
function mapLink(...pages) {
  const page = pages.find((each) => each?.onMap);
  const href = page && `#map=${encodeURIComponent(page.url)}`;
  return page && element("a", { href, className: "to-map" }, "Show on the map");
}

function shareText(share) {
  if (share < 0.001) return share > 0 ? "<0.1%" : "0%";
  return share > 0.99 && share < 0.9995 ? "99%" : formatShare(share);
}

/** A bar that is filled to this share, in the colour that its class gives. */
function meter(share, className = "") {
  const filled = element("i");
  filled.style.width = share > 0 ? `max(2px, ${100 * share}%)` : "0";
  return tag("span", `meter ${className}`, filled);
}

/** A row of any list: its text, and beside that what is at stake. */
function listRow(text, stake) {
  return element("li", {}, element("div", {}, ...text), tag("div", "stake", ...stake));
}

function shareOfRank(share) {
  return element("b", {}, shareText(share), element("small", {}, " of rank"));
}

function badge(text) {
  return tag("span", `badge ${text.toLowerCase()}`, text);
}

function viewHeading(title, ...introduction) {
  return tag("div", "opening", element("h2", {}, title), element("p", {}, ...introduction));
}
