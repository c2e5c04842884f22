// The report's data as linked objects, and the small parts that every view is made of.

"use strict";
/* global addressOf, byId, element, formatShare, plainUrl, readWebs, readableUrl, sentenceCase,
   webNames */
/* exported report, readReport, tag, shortUrl, urlBeside, linkTo, pageLink, mapLink, mapAddress,
   shareText, meter, badge, listRow, shareOfRank, viewHeading */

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
  pages.forEach((page, order) => {
    page.title ??= "";
    if (page.share !== undefined) page.order = order; // any other is no page of the site
  });
  const titles = new Set(readWebs(report.webs, pages).map((web) => web.title));
  return webNames([...titles]) || plainUrl(report.webs[0] ?? "Site");
}

function readWork(kinds, pages) {
  for (const kind of kinds) {
    for (const row of kind.rows) {
      row.of = kind;
      row.page = pages[row.page];
      row.where = row.where.map(([at, lines, words]) => ({ page: pages[at], lines, words }));
      row.detail = plainDetail(row.detail);
    }
  }
}

function plainDetail(detail) {
  const titled = detail.match(/^(.*? the title )"(.*)"(\)?)$/s);
  if (titled) return `${plainDetail(titled[1])}“${titled[2]}”${titled[3]}`; // the site's own words
  const plain = PLAINER.reduce((text, [term, words]) => text.replace(term, words), detail);
  return sentenceCase(plain.replace(/https?:\/\/\S+/g, urlInSentence));
}

/** A lone slash would read as punctuation. */
function urlInSentence(url) {
  return shortUrl(url).replace(/^\/$/, "the home page");
}

/** Only the site's own addresses are shortened: in any other, `http:` or `www.` may be the point. */
function shortUrl(url) {
  if (!report.webs.some((web) => url.startsWith(web))) return readableUrl(url);
  return plainUrl(report.root ? url.slice(report.root.lastIndexOf("/")) : url);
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
  const href = mapAddress(page?.url);
  return page && element("a", { href, className: "to-map" }, "Show on the map");
}

function mapAddress(url) {
  return url ? `#map=${encodeURIComponent(url)}` : "#map";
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
