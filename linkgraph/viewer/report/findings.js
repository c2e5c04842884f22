// Findings by kind: all of them, and those that are new or mended since a baseline.

"use strict";
/* global KINDS, badge, counted, element, findingsIn, folded, formatCount, linkTo, listRow,
   mapLink, pageLink, pagedList, report, searchable, sentenceCase, shareOfRank, shortUrl, tag,
   unlisted, urlBeside, viewHeading */
/* exported findingsView, changesView, findingRow, findingFacts, fileAndLines */

const FAULT_ROWS = { first: 8, onPaper: 50 };
const NOTE_ROWS = { first: 4, onPaper: 5 };
const FAULT_PLACES = { first: 3, onPaper: 10 };
const EXAMPLE_PLACES = { first: 3, onPaper: 3 };

function findingsView() {
  const heading = viewHeading(
    "Findings",
    report.work.length
      ? "Faults are broken for readers, and come first. Notes work, but could be better. Each list " +
          "starts with the most rank at stake. An address counts once, however many pages link to it."
      : "There are none.",
  );
  if (!report.work.length) return [heading];
  const list = searchable({
    name: "findings",
    label: "Search the findings",
    rows: report.work.flatMap((kind) => kind.rows),
    cut: unlisted(),
    records: (row) => [recordOf(row)],
    draw(matching) {
      const found = report.work.filter((kind) => matching(kind.rows).length);
      const jumps = found.map((kind) =>
        element(
          "a",
          { href: `#findings=${kind.kind}`, className: kind.isFault ? "fault" : "" },
          sentenceCase(KINDS[kind.kind].names[1]),
          element("b", {}, formatCount(kind.findings)),
        ),
      );
      const cards = found.map((kind) => kindCard(kind, matching, { id: `findings=${kind.kind}` }));
      return [jumps.length > 1 && tag("p", "jumps", ...jumps), ...cards];
    },
  });
  return [heading, list];
}

function changesView() {
  const { changes } = report;
  const parts = { New: changes.new, Mended: changes.mended };
  const changeOf = new Map(
    Object.entries(parts).flatMap(([name, kinds]) => kinds.map((kind) => [kind, name])),
  );
  const heading = viewHeading(
    "Changes since the earlier check",
    `${counted(findingsIn(changes.new), "new finding")}, ${formatCount(findingsIn(changes.mended))} ` +
      `mended, and ${formatCount(changes.known)} unchanged.`,
    changes.isPartial &&
      " The earlier check saw less of the site, so what it missed counts as new.",
  );
  if (!changeOf.size) return [heading];
  const list = searchable({
    name: "changes",
    label: "Search the changes",
    rows: [...changeOf.keys()].flatMap((kind) => kind.rows),
    cut: unlisted([...changeOf.keys()]),
    records: (row) => [{ change: changeOf.get(row.of).toLowerCase(), ...recordOf(row) }],
    draw: (matching) =>
      [...changeOf]
        .filter(([kind]) => matching(kind.rows).length)
        .map(([kind, change]) => kindCard(kind, matching, { change })),
  });
  return [heading, list];
}

function kindCard(kind, matching, { id, change }) {
  const { names, why, how } = KINDS[kind.kind];
  const isMended = change === "Mended";
  const advice = (title, text) =>
    element("div", {}, element("h4", {}, title), element("p", {}, text));
  const totals = [
    counted(kind.findings, kind.isFault ? "fault" : "note"),
    kind.jobs < kind.findings && `in ${counted(kind.jobs, "job")}`,
    kind.pages > 0 && `on ${counted(kind.pages, "page")}`,
  ];
  const cut = unlisted([kind]);
  return element(
    "article",
    { className: "sheet", ...(id && { id }) },
    tag(
      "div",
      "sheet-top",
      element("h3", {}, sentenceCase(names[1])),
      badge(change ?? (kind.isFault ? "Fault" : "Note")),
      element("small", {}, totals.filter(Boolean).join(" ")),
    ),
    !isMended && tag("div", "advice", advice("Why it matters", why), advice("How to mend it", how)),
    pagedList(
      matching(kind.rows),
      (row) => findingRow(row, { isMended }),
      kind.isFault ? FAULT_ROWS : NOTE_ROWS,
    ),
    cut > 0 &&
      tag(
        "p",
        "left-out",
        `This report lists the ${formatCount(kind.rows.length)} with the most at stake, and leaves out ` +
          `${formatCount(cut)}. For all of them, ask its author for the audit as a CSV file.`,
      ),
  );
}

function findingRow(row, { isMended = false, withKind = false } = {}) {
  const { isAboutPages, kind } = row.of;
  let title = isAboutPages && row.page ? pageLink(row.page) : linkTo(row.url);
  if (isAboutPages && row.isTemplate) title = counted(row.edits, "page");
  const isOnlyItself = isAboutPages && row.edits === 1;
  const label = withKind && `${sentenceCase(KINDS[kind].names[0])}: `;
  const text = [
    tag(
      "p",
      "subject",
      label,
      title,
      row.isTemplate && badge("Template"),
      row.isNew && badge("New"),
    ),
    element("p", {}, ...findingFacts(row)),
    isOnlyItself
      ? tag("p", "places", fileAndLines(row.where[0]) || shortUrl(row.url))
      : row.edits > 0 && placesOf(row, isMended),
  ];
  const toMap = mapLink(row.page, ...row.where.map((place) => place.page));
  return listRow(text, isMended ? [] : [shareOfRank(row.share), toMap]);
}

/** What is wrong, the words of the link, and what it may have meant. */
function findingFacts(row, words = row.words) {
  const { url, suggestion, addresses } = row;
  return [
    `${row.detail}.`,
    words.length > 0 && ` ${words.length > 1 ? "One" : "The"} link reads “${words[0]}”.`,
    !row.of.isAboutPages &&
      addresses > 1 &&
      ` The same link leads to ${formatCount(addresses)} addresses in all.`,
    ...(suggestion ? [" It may mean ", linkTo(suggestion, urlBeside(suggestion, url)), "."] : []),
  ];
}

function fileAndLines({ page, lines }) {
  const numbers = lines.length ? `, line${lines.length > 1 ? "s" : ""} ${lines.join(", ")}` : "";
  return page.file ? page.file + numbers : "";
}

function placesOf(row, isMended) {
  const pages = counted(row.reach, "page");
  let opening = row.of.isAboutPages ? "Pages: " : isMended ? "Was on: " : "On: ";
  if (row.isTemplate) opening = `In the template of ${pages}, such as `;
  if (row.reach > row.edits) opening = `It reaches ${pages} by way of `;
  const draw = (most, button) => {
    const places = row.where.slice(0, most).map((place, at) => {
      const { page } = place;
      // Pages with one title differ only in their addresses.
      const link =
        (row.of.isAboutPages && !row.isTemplate) || !page.title ? linkTo(page.url) : pageLink(page);
      const address = page.file
        ? ` (${fileAndLines(place)})`
        : link.title && tag("span", "on-paper", ` (${link.title})`);
      return element("span", {}, at > 0 && " · ", link, address);
    });
    const rest = `${formatCount(row.edits - places.length)} more`;
    const more = places.length < row.where.length ? button(rest) : `${rest}, not listed`;
    const hasMore = places.length < row.edits && !row.isTemplate;
    return [opening, ...places, ...(hasMore ? [" and ", more] : [])];
  };
  const areAllWanted = row.of.isFault && !row.isTemplate;
  return folded(tag("p", "places"), draw, areAllWanted ? FAULT_PLACES : EXAMPLE_PLACES);
}

function recordOf(row) {
  const joined = (textOf) => row.where.map(textOf).filter(Boolean).join(" | ");
  return {
    finding: KINDS[row.of.kind].names[0],
    kind: row.of.kind,
    severity: row.of.isFault ? "fault" : "note",
    url: row.url,
    detail: row.detail,
    link_text: row.words.join(" | "),
    suggestion: row.suggestion,
    rank_share: row.share,
    template: row.isTemplate ? "template" : "",
    pages_in_all: row.edits,
    pages: joined((place) => place.page.url),
    titles: joined((place) => place.page.title),
    files: joined(fileAndLines),
  };
}
