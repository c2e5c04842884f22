// The panel that describes the selected page or section.

"use strict";
/* global addressOf, byId, clickPath, counted, element, formatCount, formatRank, formatShare,
   reveal, site, state, stateName, sum, swatch, toggleFold, togglePin, update */
/* exported showPanel */

const FIRST_ROWS = 8;
const MORE_ROWS = 200;

function showPanel() {
  const [panel, mark] = [byId("panel"), state.selected];
  const hadFocus = panel.contains(document.activeElement);
  panel.hidden = !mark;
  panel.replaceChildren();
  if (mark) {
    const onclick = () => update({ selected: null });
    const close = element("button", { className: "close", ariaLabel: "Close", onclick }, "×");
    const parts = mark.isSection ? sectionParts(mark) : pageParts(mark);
    panel.append(close, element("h2", { tabIndex: -1 }, mark.name), ...parts.filter(Boolean));
    panel.scrollTop = 0;
  }
  if (hadFocus) (panel.querySelector("h2") ?? byId("map")).focus();
}

function pageParts(page) {
  const byRank = (pages) => pages.sort((a, b) => a.order - b.order);
  const outgoing = page.outgoing ?? page.linksOut.length;
  const place = page.place ?? page.order + 1;
  return [
    element("p", { className: "url" }, urlLink(page, page.url)),
    page.state !== "fetched" &&
      element(
        "p",
        { className: `notice ${page.state}` },
        [stateName(page), page.error].filter(Boolean).join(": "),
      ),
    figures([
      site.ranked
        ? [formatRank(page.rank), `rank, no. ${formatCount(place)}`]
        : ["–", "not ranked"],
      [formatCount(page.weight), "incoming"],
      [formatCount(outgoing), "outgoing"],
    ]),
    page.depth !== undefined && pathPart(page),
    (page.givers.length || page.base) && giversPart(page),
    linksPart(
      "Incoming links",
      "incoming",
      byRank(page.linksIn.map((link) => link.source)),
      page.weight,
    ),
    linksPart(
      "Outgoing links",
      "outgoing",
      byRank(page.linksOut.map((link) => link.target)),
      outgoing,
    ),
    element(
      "p",
      {},
      element("button", { onclick: () => togglePin(page) }, page.pinned ? "Unpin" : "Pin"),
    ),
  ];
}

function sectionParts(section) {
  const share =
    sum(section.pages, (page) => page.score) / (sum(site.pages, (page) => page.score) || 1);
  const kind = section.isCluster ? "Pages that link mostly to each other" : "A section";
  return [
    element("p", { className: "url" }, `${kind}, in ${section.web.name}`),
    figures([
      [formatCount(section.pages.length), "pages"],
      [formatShare(share), `of the map's ${site.ranked ? "rank" : "links"}`],
      [formatCount(section.pages.filter((page) => page.state === "error").length), "broken"],
    ]),
    element(
      "p",
      {},
      element(
        "button",
        { onclick: () => toggleFold(section) },
        state.folded.has(section) ? "Unfold" : "Fold",
      ),
    ),
    part("Top pages", "", pageList(section.pages)),
  ];
}

function figures(pairs) {
  const cells = pairs.map(([value, name]) =>
    element("div", {}, element("b", {}, value), element("small", {}, name)),
  );
  return element("div", { className: "figures" }, ...cells);
}

function part(heading, aside, content, className = "") {
  return element(
    "section",
    { className },
    element("h3", {}, heading, element("small", {}, aside)),
    content,
  );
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
  const aside =
    pages.length < total
      ? `${formatCount(pages.length)} of ${formatCount(total)} on the map`
      : formatCount(total);
  return part(heading, aside, pageList(pages), className);
}

function pageList(pages) {
  const list = element("ul");
  const showFrom = (first, count) => {
    list.append(
      ...pages
        .slice(first, first + count)
        .map((page) => pageRow(page, site.ranked ? formatRank(page.rank) : "")),
    );
    const left = pages.length - first - count;
    if (left <= 0) return;
    const onclick = () => {
      list.lastChild.remove();
      showFrom(first + count, MORE_ROWS);
      list.children[first + count].querySelector("button").focus();
    };
    list.append(
      element(
        "li",
        {},
        element("button", { className: "more", onclick }, `${formatCount(left)} more`),
      ),
    );
  };
  showFrom(0, FIRST_ROWS);
  return list;
}

/** A page on the map is selected by a click; one that is not opens in the browser. */
function pageRow(page, value) {
  const name = page.section
    ? element("button", { onclick: () => reveal(page) }, page.name)
    : urlLink(page, page.name);
  Object.assign(name, { className: "name", title: page.url });
  return element("li", {}, swatch(page.colour ?? "none"), name, element("small", {}, value));
}

function urlLink(page, text) {
  const href = addressOf(page);
  return href
    ? element("a", { href, target: "_blank", rel: "noopener noreferrer" }, text)
    : element("span", {}, text);
}
