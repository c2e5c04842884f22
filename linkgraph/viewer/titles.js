// Short names for pages: the title without what the whole web repeats, or else the path.

"use strict";
/* global addTo, groupBy */
/* exported namePages, shortened */

const SEPARATOR = /\s[-|–—·•»:]+\s|:\s|\s(?=\()/g;
const NUMBERING = /^(?:(?:Chapter|Part|Appendix|Section)\s\w+\.|(?:[A-Z]\.)?(?:\d+\.)+)\s+/;
const LABEL_LENGTH = 28;
const TITLE_LENGTH = 300;

/** Give a web its `title`, and its pages a `name` for lists and a shorter `label` for the map. */
function namePages(web, pages) {
  const titles = pages.map((page) => page.title.slice(0, TITLE_LENGTH).replace(/\s+/g, " ").trim());
  const suffix = sharedPart(titles, (title, at) => title.slice(at.index));
  const prefix = sharedPart(titles, (title, at) => title.slice(0, at.index + at[0].length));
  const uses = groupBy(titles, (title) => title);
  pages.forEach((page, index) => {
    let name = titles[index];
    // A title that most pages have tells none of them apart.
    if (uses.get(name).length > Math.max(2, pages.length / 2)) name = "";
    if (suffix && name.endsWith(suffix)) name = name.slice(0, -suffix.length);
    if (prefix && name.startsWith(prefix)) name = name.slice(prefix.length);
    const isShared = name && page.path && uses.get(titles[index]).length > 1;
    page.name = isShared ? `${name} (${lastPart(page.path)})` : name || page.path || web.name;
    page.label = shortened(name.replace(NUMBERING, "") || lastPart(page.path) || web.name);
  });
  const siteName = (suffix ?? prefix)
    ?.replace(/^[-|–—·•»:\s(]+|[-|–—·•»:\s]+$/g, "")
    .replace(/^([^(]*)\)$/, "$1");
  web.title = siteName || pages.find((page) => page.depth === 0 && page.title)?.name || web.name;
}

/** The longest start or end of a title, cut at a separator, that most titles have. */
function sharedPart(titles, cut) {
  const titled = titles.filter(Boolean);
  const counts = new Map();
  for (const title of titled) {
    for (const at of title.matchAll(SEPARATOR)) addTo(counts, cut(title, at), 1);
  }
  const shared = [...counts.keys()].filter(
    (part) => counts.get(part) > Math.max(1, titled.length / 2),
  );
  return shared.sort((a, b) => b.length - a.length)[0];
}

function lastPart(path) {
  return path.match(/[^/]+(\/|\/index\.\w+)?$/)?.[0] ?? "";
}

function shortened(text) {
  if (text.length <= LABEL_LENGTH) return text;
  const letters = [...(text.split(SEPARATOR)[0] || text)];
  if (letters.length <= LABEL_LENGTH + 4) return letters.join("");
  return `${letters
    .slice(0, LABEL_LENGTH)
    .join("")
    .replace(/(?<=.{14})\s\S*$/, "")}…`;
}
