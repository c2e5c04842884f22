// Each kind of finding, for a reader who owns a site and has never heard of PageRank.

"use strict";
/* global formatCount */
/* exported KINDS, RANK_IN_WORDS, kindCounted, sentenceCase */

const RANK_IN_WORDS =
  "Rank is how much attention a page gets from the site’s own links. A page ranks high when many " +
  "pages link to it, or a few important ones do, and search engines weigh pages in much the same " +
  "way. The rank at stake is the part of the whole site’s rank that lies on the pages to edit.";

/**
 * `names` are for one and for several. With a count, `verb` makes them a thing to do. A note that
 * `losesRank` takes its pages out of search results.
 */
const KINDS = {
  "broken-link": {
    verb: "Mend",
    names: ["broken link", "broken links"],
    why: "A reader who clicks gets an error instead of a page, and may well leave.",
    how: "Point the link at the right address, or remove it. If the page has moved, redirect its old address to the new one.",
  },
  "broken-anchor": {
    verb: "Mend",
    names: ["link to a missing heading", "links to missing headings"],
    why: "The page opens, but not at the place that the link promised, so the reader has to hunt for it.",
    how: "Correct the part of the link after the #, or give the heading its old id back.",
  },
  "broken-asset": {
    verb: "Restore",
    names: ["missing image or file", "missing images or files"],
    why: "A page asks for an image, a style sheet, a script or a font that is not there, so it may look wrong or not work.",
    how: "Put the file back, correct its address, or stop the page from asking for it.",
  },
  "redirect-loop": {
    verb: "Untangle",
    names: ["endless redirect", "endless redirects"],
    why: "The address sends the browser on and on until it gives up, so no one ever sees the page.",
    how: "Change the server’s redirect rules so that the address leads straight to a real page.",
  },
  refused: {
    verb: "Try",
    names: ["link that refused the check", "links that refused the check"],
    why: "The server wanted a login or turned the checker away. A person may well get the page.",
    how: "Open the link yourself. If readers cannot get in either, replace it or say that it needs a login.",
  },
  unreachable: {
    verb: "Try",
    names: ["link with no clear answer", "links with no clear answer"],
    why: "The server was slow or down, or its answer could not be read. That may have passed.",
    how: "Open the link yourself. If it still fails in a few days, replace it or remove it.",
  },
  "redirect-chain": {
    verb: "Shorten",
    names: ["chain of redirects", "chains of redirects"],
    why: "The reader is passed on several times before the page arrives. Each step takes time, and can break.",
    how: "Link to the final address, and have the first redirect go straight there.",
  },
  "link-to-redirect": {
    verb: "Update",
    names: ["link to an old address", "links to old addresses"],
    why: "The link works, but only by way of a redirect. That is slower, and it breaks if the redirect is ever removed.",
    how: "Replace the address in the link with the one that it leads to.",
  },
  "temporary-redirect": {
    verb: "Review",
    names: ["temporary redirect", "temporary redirects"],
    why: "The server says that the move will not last, so search engines may keep listing the old address.",
    how: "If the page has moved for good, make the redirect a permanent one (301 or 308).",
  },
  "redirect-to-home": {
    verb: "Review",
    names: ["redirect to the home page", "redirects to the home page"],
    why: "A reader who asked for one page lands on the home page with no explanation. Search engines take that as a missing page.",
    how: "Redirect the address to the page that is closest in subject.",
  },
  "lost-url": {
    verb: "Redirect",
    losesRank: true,
    names: ["lost address", "lost addresses"],
    why: "This was a page at the earlier check. Bookmarks, search results and other sites’ links to it no longer find it.",
    how: "Redirect the old address to the page that took its place, or put the page back.",
  },
  "link-to-localhost": {
    verb: "Correct",
    names: ["link to the author’s computer", "links to the author’s computer"],
    why: "An address such as localhost works only on the computer where the page was written.",
    how: "Replace it with the public address.",
  },
  orphan: {
    verb: "Link to",
    names: ["page that nothing links to", "pages that nothing links to"],
    why: "No one can reach the page by clicking, and search engines give it little weight.",
    how: "Link to it from a related page or a menu. If it is no longer wanted, remove it.",
  },
  "cut-off": {
    verb: "Connect",
    names: ["cut-off page", "cut-off pages"],
    why: "Other pages link here, but none of them can be reached from the start page.",
    how: "Link to one page of the group from the main part of the site.",
  },
  "deep-page": {
    verb: "Bring up",
    names: ["deeply buried page", "deeply buried pages"],
    why: "The page is many clicks from the start, so readers seldom find it and search engines visit it less.",
    how: "If it matters, link to it from an overview or a popular page. An old archive can stay as it is.",
  },
  "dead-end": {
    verb: "Add links to",
    names: ["dead end", "dead ends"],
    why: "The page links to no other page of the site, so a reader who arrives has nowhere to go next.",
    how: "Add the site’s menu, or a link to a related page.",
  },
  "duplicate-page": {
    verb: "Merge",
    names: ["set of identical pages", "sets of identical pages"],
    why: "The same page has several addresses. They compete in search results, and share the links that one could have had.",
    how: "Keep one address. Redirect the others to it, or have them name it as their canonical address.",
  },
  "duplicate-title": {
    verb: "Reword",
    names: ["shared title", "shared titles"],
    why: "Pages with the same title cannot be told apart in search results, tabs and bookmarks.",
    how: "Give each page a title of its own. For a list that runs over several pages, have its template add the page number.",
  },
  "no-title": {
    verb: "Name",
    names: ["page with no title", "pages with no title"],
    why: "Search results, tabs and bookmarks have only an address to show.",
    how: "Add a short title that says what the page is about.",
  },
  noindex: {
    verb: "Review",
    losesRank: true,
    names: ["page hidden from search", "pages hidden from search"],
    why: "The page asks search engines to leave it out. That is often meant, but costly when it is not.",
    how: "If people should find the page, remove its noindex tag or header.",
  },
  "canonical-elsewhere": {
    verb: "Review",
    names: ["page that defers to another", "pages that defer to another"],
    why: "The page tells search engines to list another address in its place. That is right for a copy, and wrong for an original.",
    how: "If the page should be listed itself, make its canonical tag name its own address. If a preview or a mirror was checked, and the tag names the live site, leave it as it is.",
  },
};

function kindCounted(kind, number) {
  return `${formatCount(number)} ${KINDS[kind].names[number === 1 ? 0 : 1]}`;
}

function sentenceCase(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
