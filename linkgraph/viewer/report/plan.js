// The link plan: each sentence that could carry a new link, and what the link would gain.

"use strict";
/* global counted, element, formatRank, linkTo, listRow, mapLink, pageLink, pagedList, report,
   searchable, shareText, shortUrl, tag, viewHeading */
/* exported planView, planWording */

const LEAST_RANK = 0.01; // a gain as a share of less would be huge, and say nothing
const LINK_ROWS = { first: 25, onPaper: 25 };

function planView() {
  const { links, leftOut } = report.plan;
  if (leftOut) return [viewHeading("Link plan", `This report has no link plan, since ${leftOut}.`)];
  if (!links.length) {
    return [viewHeading("Link plan", "No new link was found that is clearly worth adding.")];
  }
  const heading = viewHeading(
    "Link plan",
    "These pages touch on another page’s subject without linking to it. A link would help readers, " +
      "and pass rank to that page. The gain is what that one link would add to the page’s rank, " +
      "where an average page has 1. Read each sentence first: a program chose them.",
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
      },
    ],
    draw(matching) {
      const found = matching(links);
      const title = element("h3", {}, `${counted(found.length, "link")} to add`);
      const rows = pagedList(found, linkRow, LINK_ROWS);
      return [found.length > 0 && tag("article", "sheet", tag("div", "sheet-top", title), rows)];
    },
  });
  return [heading, list];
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
    !gains &&
      !report.isPersonalRank &&
      element("p", {}, "The menu links there already, so this helps readers but gains no rank."),
    tag("p", "places", `From ${source.file ?? shortUrl(source.url)} to ${shortUrl(link.href)}`),
  ];
  return listRow(text, [
    gains ? tag("b", "gain", gainText(before, after)) : element("b", {}, "No gain"),
    gains && element("small", {}, `${formatRank(before)} → ${formatRank(after)}`),
    mapLink(target, source),
  ]);
}

function gainText(before, after) {
  if (before < LEAST_RANK) return `+${formatRank(after - before)}`;
  const share = after / before - 1;
  return share < 0.001 ? shareText(share) : `+${shareText(share)}`;
}

/** The words stand alone if they can: `index` is not marked in `indexes` when it also comes later. */
function marked(sentence, words) {
  const literal = words.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const alone = sentence.search(new RegExp(`(?<![\\p{L}\\d_])${literal}(?![\\p{L}\\d_])`, "u"));
  const at = alone < 0 ? sentence.indexOf(words) : alone;
  if (!words || at < 0) return [sentence];
  return [sentence.slice(0, at), element("mark", {}, words), sentence.slice(at + words.length)];
}
