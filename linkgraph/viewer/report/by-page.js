// The same work by the page to edit, so that each page has to be opened only once.

"use strict";
/* global KINDS, counted, element, findingFacts, findingRow, folded, formatCount, groupBy, linkTo,
   listRow, mapLink, pageLink, pagedList, planWording, report, searchable, sentenceCase,
   shareOfRank, shortUrl, tag, unlisted, urlBeside, viewHeading */
/* exported byPageView */

const PAGE_ROWS = { first: 10, onPaper: 10 };
const EDITS = { first: 5, onPaper: 20 };

function byPageView() {
  const rows = report.work.flatMap((kind) => kind.rows);
  const templates = rows.filter((row) => row.isTemplate);
  // A start page that fails, or an old address, is a matter for the server's settings.
  const elsewhere = rows.filter((row) => !row.edits);
  const pages = pagesToEdit(rows.filter((row) => !row.isTemplate));
  const all = [...templates, ...pages, ...elsewhere];
  const isCut = rows.some((row) => !row.isTemplate && row.where.length < row.edits);
  const heading = viewHeading(
    "Work by page",
    all.length
      ? "Everything to do on a page is listed together. Pages with a fault come first, and then the " +
          "most important. What a template repeats is one job, and is not listed under each page."
      : "There is nothing to edit.",
    isCut && " Where a finding’s list of pages is cut short, so is this one.",
  );
  if (!all.length) return [heading];
  const card = (title, noun, found, drawRow) =>
    found.length > 0 &&
    tag(
      "article",
      "sheet",
      tag(
        "div",
        "sheet-top",
        element("h3", {}, title),
        element("small", {}, counted(found.length, noun)),
      ),
      pagedList(found, drawRow, PAGE_ROWS),
    );
  const withKind = (row) => findingRow(row, { withKind: true });
  const list = searchable({
    name: "work-by-page",
    label: "Search the pages",
    rows: all,
    cut: unlisted(),
    records: recordsOf,
    draw: (matching) => [
      card("In the templates", "job", matching(templates), withKind),
      card("On single pages", "page", matching(pages), pageRow),
      card("On the server", "job", matching(elsewhere), withKind),
    ],
  });
  return [heading, list];
}

/** Each page with its `tasks`: a finding's `row` with its lines and words there, or a `link` to add. */
function pagesToEdit(rows) {
  const tasks = [
    ...rows.flatMap((row) => row.where.map((place) => ({ ...place, row }))),
    ...report.plan.links.map((link) => ({ page: link.source, lines: [], link })),
  ];
  const pages = [...groupBy(tasks, (task) => task.page)].map(([page, itsTasks]) => ({
    page,
    tasks: itsTasks,
    hasFault: itsTasks.some((task) => task.row?.of.isFault),
  }));
  return pages.sort((a, b) => b.hasFault - a.hasFault || (b.page.share ?? 0) - (a.page.share ?? 0));
}

function pageRow({ page, tasks }) {
  const draw = (most, button) => {
    const rest = tasks.length - most;
    const more = rest > 0 ? [tag("li", "rest", button(`and ${formatCount(rest)} more`))] : [];
    return [...tasks.slice(0, most).map(taskLine), ...more];
  };
  const list = folded(tag("ul", "tasks"), draw, EDITS);
  const address = page.file ?? shortUrl(page.url);
  return listRow(
    [tag("p", "subject", pageLink(page)), tag("p", "places", address), list],
    [page.share !== undefined && shareOfRank(page.share), mapLink(page)],
  );
}

function taskLine({ page, row, link, lines, words }) {
  if (link) return element("li", {}, element("b", {}, "New link"), ". ", planWording(link));
  const { kind, isFault, isAboutPages } = row.of;
  return tag(
    "li",
    isFault ? "fault" : "",
    element("b", {}, sentenceCase(KINDS[kind].names[0])),
    lines.length > 0 && ` on line${lines.length > 1 ? "s" : ""} ${lines.join(", ")}`,
    ...(isAboutPages ? [] : [": ", linkTo(row.url, urlBeside(row.url, page.url))]),
    ". ",
    ...findingFacts(row, words),
  );
}

function recordsOf(entry) {
  const tasks = entry.tasks ?? [{ row: entry, lines: [], words: entry.words }];
  return tasks.map(({ page, lines, words, row, link }) => ({
    page: page?.url ?? (row.isTemplate ? "(template)" : "(server)"),
    title: page?.title,
    file: page?.file,
    lines: lines.join(" "),
    rank_share: page ? page.share : row.share,
    finding: link ? "new link" : KINDS[row.of.kind].names[0],
    url: link ? link.href : row.url,
    link_text: link ? link.words : words.join(" | "),
    detail: link ? link.sentence : row.detail,
    suggestion: row?.suggestion,
    what_to_do: link ? planWording(link) : KINDS[row.of.kind].how,
  }));
}
