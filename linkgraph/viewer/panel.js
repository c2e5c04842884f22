// The panel that describes the selected page, section or list.

"use strict";
/* global byId, clickPath, countText, counted, element, focusTable, formatCount, formatRank,
   formatShare, isOnShow, listOf, longList, marked, pageIcon, pageName, pageRow, rankShown,
   readableUrl, reveal, site, state, stateName, stepName, sum, swatch, toggleFold, togglePin,
   update, urlLink, watch */
/* exported startPanel, showPanel, gapNotes */

const LIST_ROWS = 50;
const ADVICE_ROWS = 3;
const FAULT_NAMES = {
  "broken-link": "Broken link",
  "broken-anchor": "Link to a missing anchor",
  "broken-asset": "Broken image, script or style",
  "redirect-loop": "Redirect loop",
};

function startPanel() {
  watch(["selected"], () => {
    update({ front: state.selected ? "panel" : "table" });
    showPanel();
    byId("panel").scrollTop = 0;
  });
  watch(["folded", "top", "colourBy", "theme"], showPanel);
  watch(["step"], () => byId("rank-now")?.replaceWith(rankFigure(state.selected)));
}

function showPanel() {
  const [panel, mark, focused] = [byId("panel"), state.selected, document.activeElement];
  panel.hidden = !mark;
  if (mark) {
    const onclick = () => update({ selected: null });
    const close = element("button", { className: "close", ariaLabel: "Close", onclick }, "×");
    const parts = (mark.isList ? listParts : mark.isSection ? sectionParts : pageParts)(mark);
    const heading = element("h2", { tabIndex: -1 }, mark.name);
    panel.replaceChildren(close, heading, ...parts.filter(Boolean));
  } else {
    panel.replaceChildren();
  }
  // The control that had the focus may be gone, or lie behind the panel now.
  if (isOnShow(focused)) return;
  if (mark) panel.querySelector("h2").focus({ preventScroll: true });
  else focusTable();
}

function pageParts(page) {
  const outgoing = page.outgoing ?? page.linksOut.length;
  const own = page.faults.find((fault) => fault.url === page.url && !page.toMend);
  const trouble = own?.detail ?? page.error;
  const notice = [page.state !== "fetched" && stateName(page), trouble].filter(Boolean).join(": ");
  const ends = (links, end) => links.map((link) => link[end]).sort((a, b) => a.order - b.order);
  return [
    element("p", { className: "url" }, urlLink(page, readableUrl(page.url))),
    notice && element("p", { className: `notice ${own ? "error" : page.state}` }, notice),
    figures(
      rankFigure(page),
      figure(formatCount(page.weight), "incoming"),
      figure(formatCount(outgoing), "outgoing"),
    ),
    page.toMend > 0 && faultsPart(page),
    suggestionsPart("Suggested links to here", page.suggestedIn, "source"),
    suggestionsPart("Suggested links from here", page.suggestedOut, "target"),
    page.depth !== undefined && pathPart(page),
    (page.givers.length || page.base) && giversPart(page),
    linksPart("Incoming links", "incoming", ends(page.linksIn, "source"), page.weight),
    linksPart("Outgoing links", "outgoing", ends(page.linksOut, "target"), outgoing),
    ...gapNotes(),
    action(page.pinned ? "Unpin" : "Pin", () => togglePin(page)),
  ];
}

function sectionParts(section) {
  const share =
    sum(section.pages, (page) => page.score) / (sum(site.pages, (page) => page.score) || 1);
  const where = state.top < (site.total ?? site.pages.length) ? " on the map" : "";
  const lists = ["broken", "orphan", "faulty"].map((key) => listOf(key, section));
  const partRow = (inner) =>
    element(
      "li",
      {},
      swatch(inner.colour),
      element("button", { className: "name", onclick: () => reveal(inner) }, inner.label),
      element("small", {}, counted(inner.pages.length, "page")),
    );
  return [
    element("p", { className: "url" }, sectionKind(section)),
    figures(
      figure(countText(section, ""), `pages${where}`),
      figure(formatShare(share), `of the map's ${site.ranked ? "rank" : "links"}`),
      ...lists
        .filter((list) => list.pages.length)
        .map((list) =>
          figure(countText(list, ""), list.name.toLowerCase() + where, () => reveal(list)),
        ),
    ),
    action(state.folded.has(section) ? "Unfold" : "Fold", () => toggleFold(section)),
    section.parts && part("Subfolders", "", longList(section.parts, partRow), "subfolders"),
    part("Top pages", "", longList(section.pages, rankedRow)),
  ];
}

function sectionKind({ isCluster, isRest, isWhole, web }) {
  if (isWhole) return `All of ${web.name} that is on the map.`;
  if (isRest) return `Pages of ${web.name} that are in no other folder or group.`;
  if (!isCluster) return `A folder of ${web.name}.`;
  return "Pages that link mostly to each other, named after their leading page. This is not a folder or a chapter.";
}

function listParts({ key, section, pages, total }) {
  const valueOf = {
    broken: (page) => counted(page.weight, "link"),
    faulty: (page) => counted(page.toMend, "fault"),
    advised: (page) => counted(page.suggestedIn.length, "link"),
  }[key];
  const rowOf = (page) => {
    const row = valueOf ? pageRow(page, valueOf(page)) : rankedRow(page);
    // With no panel of its own to list its links, this is the way to a page that has one.
    const from = key === "broken" && !page.section && site.pageById.get(page.via);
    return from
      ? entry(row.children, element("p", { className: "note from" }, "from ", pageName(from)))
      : row;
  };
  const group = (heading, members, className) =>
    members.length && part(heading, "", longList(members, rowOf, LIST_ROWS), className);
  const [on, off] = [true, false].map((is) => pages.filter((page) => Boolean(page.section) === is));
  const count = countText({ pages, total });
  const isWhole = count === formatCount(total);
  return [
    element(
      "p",
      { className: "url" },
      isWhole ? counted(total, "page") : count,
      section && ` in ${section.name}`,
    ),
    group(isWhole ? "Pages" : "On the map", on, "on-map"),
    group("Not on the map", off, "off-map"),
    total > pages.length &&
      note(
        `${formatCount(total - pages.length)} are not listed here. spjson.py --nodes maps more pages.`,
      ),
  ];
}

/** What spider.js leaves out, and why. */
function gapNotes() {
  const names = { faults: "Faults", suggestions: "Suggested links" };
  return Object.entries(site.gaps).map(([field, reason]) => note(`${names[field]}: ${reason}`));
}

function note(text) {
  return element("p", { className: "note" }, text);
}

function action(text, onclick) {
  return element("p", {}, element("button", { onclick }, text));
}

function figures(...cells) {
  return element("div", { className: "figures" }, ...cells);
}

function figure(value, name, onclick) {
  const lines = [element("b", {}, value), element("small", {}, name)];
  return onclick ? element("button", { onclick }, ...lines) : element("div", {}, ...lines);
}

function rankFigure(page) {
  const place = `no. ${formatCount(page.place ?? page.order + 1)}`;
  const cell =
    site.ranked || state.step !== null
      ? figure(formatRank(rankShown(page)), `rank, ${stepName() || place}`)
      : figure("–", "not ranked");
  return Object.assign(cell, { id: "rank-now", ariaLive: "off" });
}

function part(heading, aside, content, className = "") {
  return element(
    "section",
    { className },
    element("h3", {}, heading, element("small", {}, aside)),
    content,
  );
}

function rankedRow(page) {
  return pageRow(page, site.ranked && page.section ? formatRank(page.rank) : "");
}

/** A row with lines of explanation under it. */
function entry(row, ...lines) {
  const below = lines.filter(Boolean);
  return element("li", { className: "entry" }, element("div", {}, ...row), ...below);
}

function faultsPart(page) {
  const origin = page.url.split("/", 3).join("/");
  const short = (url) => readableUrl(url.startsWith(`${origin}/`) ? url.slice(origin.length) : url);
  const rowOf = ({ kind, url, detail }) => {
    const target = site.pageByUrl.get(url.split("#")[0]);
    const shown = short(url);
    return entry(
      [pageIcon({ state: "error" }), element("b", {}, FAULT_NAMES[kind] ?? kind)],
      target?.section
        ? element("button", { className: "address", onclick: () => reveal(target) }, shown)
        : Object.assign(urlLink({ url }, shown), { className: "address" }),
      note(detail.replace(/https?:\/\/\S+/g, short)),
    );
  };
  const list = longList(page.faults, rowOf, ADVICE_ROWS);
  const left = page.toMend - page.faults.length;
  const rest = left > 0 && note(`spaudit.py lists ${formatCount(left)} more.`);
  return part("Faults", formatCount(page.toMend), element("div", {}, list, rest), "faults");
}

function suggestionsPart(heading, suggestions, end) {
  const rowOf = ({ words, sentence, gain, [end]: page }) =>
    entry(
      [pageIcon(page), pageName(page), gain > 0 && element("small", {}, gainText(gain))],
      sentence
        ? element("q", {}, ...marked(sentence, words))
        : note("A related page. The link needs a new sentence."),
      gain === 0 && note("The navigation has this link already, so it adds no rank."),
    );
  const list = longList(suggestions, rowOf, ADVICE_ROWS);
  return suggestions.length && part(heading, formatCount(suggestions.length), list, "suggested");
}

function gainText(gain) {
  return `${gain < 0.001 ? "under " : ""}+${formatRank(Math.max(gain, 0.001))} rank`;
}

function giversPart(page) {
  const rows = page.givers.map(([id, share]) => [
    pageRow(site.pageById.get(id), formatShare(share)),
    share,
  ]);
  const jumps = element("span", { className: "name" }, "Random jumps, not links");
  if (page.base)
    rows.push([
      element("li", {}, swatch("none"), jumps, element("small", {}, formatShare(page.base))),
      page.base,
    ]);
  for (const [row, share] of rows) row.style.setProperty("--share", `${100 * share}%`);
  return part("Gets most rank from", "", element("ul", {}, ...rows.map(([row]) => row)), "givers");
}

function pathPart(page) {
  const heading = "Path from the start";
  if (page.depth === null)
    return part(heading, "", element("p", {}, "No links lead here from the start."));
  const path = clickPath(page);
  const skipped =
    path[0].depth > 0 && element("li", {}, `… ${counted(path[0].depth, "earlier click")}`);
  const rows = path.map((stop) => pageRow(stop, stop.depth ? String(stop.depth) : "start"));
  return part(heading, counted(page.depth, "click"), element("ol", {}, skipped, ...rows), "path");
}

function linksPart(heading, className, pages, total) {
  return part(heading, countText({ pages, total }), longList(pages, rankedRow), className);
}
