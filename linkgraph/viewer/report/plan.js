// The link plan: each sentence that could carry a new link, and what the link would gain.

"use strict";
/* global counted, element, formatRank, groupBy, linkTo, listRow, mapLink, marked, pageLink,
   pagedList, report, searchable, shareText, shortUrl, tag, viewHeading */
/* exported planView, planWording, gainText */

const LEAST_RANK = 0.01; // a gain as a share of less would be huge, and say nothing
const MOST_LOSERS = 3;
const LINK_ROWS = { first: 25, onPaper: 25 };

function planView() {
  const { links, together, leftOut } = report.plan;
  if (leftOut) return [viewHeading("Link plan", `This report has no link plan, since ${leftOut}.`)];
  if (!links.length) {
    return [viewHeading("Link plan", "No new link was found that is clearly worth adding.")];
  }
  const heading = viewHeading(
    "Link plan",
    "These pages touch on another page’s subject without linking to it. ",
    together &&
      "A link would help readers, and pass rank to that page. The gain is what that one link would " +
        "add to the page’s rank, where an average page has 1. ",
    "Read each sentence first: a program chose them.",
  );
  const list = searchable({
    name: "link-plan",
    label: "Search the plan",
    rows: links,
    records: (link) => [
      {
        source: link.source.url,
        source_title: link.source.title,
        target: link.target.url,
        target_title: link.target.title,
        href: link.href,
        words: link.words,
        sentence: link.sentence,
        rank_before: link.before,
        rank_after: link.after,
        confidence: link.confidence,
      },
    ],
    draw(matching) {
      const found = groupBy(matching(links), (link) => link.after > link.before);
      const why = report.isPersonalRank
        ? "These gain"
        : "The menu links there already, so these gain";
      return [
        linkCard(found.get(true), "to add"),
        linkCard(
          found.get(false),
          "for readers",
          `${why} no rank. They still help at that spot in the text.`,
        ),
      ];
    },
  });
  return [heading, together && jointEffect(together), list].filter(Boolean);
}

function linkCard(links, purpose, remark) {
  if (!links) return null;
  const title = element("h3", {}, `${counted(links.length, "link")} ${purpose}`);
  const top = tag("div", "sheet-top", title, remark && element("small", {}, remark));
  return tag("article", "sheet", top, pagedList(links, linkRow, LINK_ROWS));
}

/** Rank is only ever moved, so the plan says who pays for it too. */
function jointEffect({ links, pages, before, after, losers }) {
  const [ranks, gain] = [`${formatRank(before)} to ${formatRank(after)}`, gainText(before, after)];
  const subject = links > 1 ? `Together, ${counted(links, "link")} raise` : "One link raises";
  const losses = losers
    .slice(0, MOST_LOSERS)
    .flatMap(([page, had, has], at) => [
      at ? ", " : "The rank comes from other pages. Those that lose most: ",
      pageLink(report.pages[page]),
      ` (−${shareText(1 - has / had)})`,
    ]);
  return tag(
    "div",
    "sheet together",
    tag(
      "p",
      "subject",
      `${subject} the rank of ${counted(pages, "page")} from ${ranks} (${gain}).`,
    ),
    losses.length > 0 && tag("p", "places", ...losses, "."),
  );
}

function planWording({ words, target }) {
  return words
    ? `Link the words “${words}” to ${target.name}.`
    : `Add a sentence that links to ${target.name}.`;
}

function linkRow(link) {
  const { source, target, before, after } = link;
  const gains = after > before;
  const text = [
    tag("p", "subject", pageLink(source), " → ", linkTo(link.href, target.name)),
    link.sentence
      ? element("blockquote", { dir: "auto" }, ...marked(link.sentence, link.words))
      : element("p", {}, "A related page. The link needs a new sentence."),
    tag("p", "places", `From ${source.file ?? shortUrl(source.url)} to ${shortUrl(link.href)}`),
  ];
  return listRow(text, [
    gains && tag("b", "gain", gainText(before, after)),
    gains && element("small", {}, `${formatRank(before)} → ${formatRank(after)}`),
    mapLink(target, source),
  ]);
}

function gainText(before, after) {
  if (before < LEAST_RANK) return `+${formatRank(after - before)}`;
  const share = after / before - 1;
  return share < 0.001 ? shareText(share) : `+${shareText(share)}`;
}
