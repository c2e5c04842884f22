// Names for pages: the title without what the whole web repeats, or else the path. However a name
// is shortened, it keeps the part that tells its page from the others.

"use strict";
/* global addTo, groupBy */
/* exported NUMBERING, namePages, shortened */

const SEPARATOR = /\s[-|–—·•»:]+\s|:\s|\s(?=\()/g;
const NUMBERING = /^(?:(?:Chapter|Part|Appendix|Section)\s\w+\.|(?:[A-Z]\.)?(?:\d+\.)+)\s+/;
const WORD = /[\p{LC}\p{M}\p{N}_]+|\p{L}/gu; // in a script with no capitals, each letter
const IDENTIFIER = /^[\w./$-]{1,50}(?=\s|$)/;
const LABEL_LENGTH = 28;
const HEAD_LENGTH = 8;
const TITLE_LENGTH = 300;

/**
 * Give a web its `title`, and each of its pages a full `name`, a short `label` for the map, and
 * `tellingAt`: where in the name the part begins that a narrow row must not cut off.
 */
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
    page.name = name || page.path || web.name;
    page.tellingAt = name ? 0 : page.path.length - lastPart(page.path).length;
    page.label = shortened(name.replace(NUMBERING, "") || lastPart(page.path) || web.name);
  });
  const siteName = (suffix ?? prefix)
    ?.replace(/^[-|–—·•»:\s(]+|[-|–—·•»:\s]+$/g, "")
    .replace(/^([^(]*)\)$/, "$1");
  web.title = siteName || pages.find((page) => page.depth === 0 && page.title)?.name || web.name;
  const titled = pages.filter((page) => page.name !== page.path);
  alike(titled, "label").forEach(labelByName);
  for (const key of ["name", "label"]) alike(pages, key).forEach((group) => addPlaces(group, key));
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

/** The start of a text. An identifier stays whole, since its end often matters most. */
function shortened(text) {
  if (text.length <= LABEL_LENGTH) return text;
  const start = text.split(SEPARATOR)[0] || text;
  const letters = [...start];
  if (letters.length <= LABEL_LENGTH + 4) return start;
  const cut = letters.slice(0, LABEL_LENGTH).join("");
  const identifier = start.match(IDENTIFIER)?.[0] ?? "";
  const kept = identifier.length >= cut.length ? identifier : cut.replace(/(?<=.{8})\s\S*$/, "");
  return kept === start ? kept : `${kept}…`;
}

/** The groups of two or more pages with the same value of a field. */
function alike(pages, key) {
  return [...groupBy(pages, (page) => page[key]).values()].filter((group) => group.length > 1);
}

/** Label each page of a group with the word at which its name parts from all the others. */
function labelByName(group) {
  const names = [...new Set(group.map((page) => page.name))].sort();
  if (names.length < 2) return;
  const parting = new Map(
    names.map((name, index) => [
      name,
      Math.max(...[index - 1, index + 1].map((other) => sharedLength(name, names[other] ?? ""))),
    ]),
  );
  for (const page of group)
    page.tellingAt = wordStarts(page.name).findLast((at) => at <= parting.get(page.name)) ?? 0;
  // Those that are still alike get one more of the words before it.
  for (let extra = 0, left = group; left.length && extra < 4; extra++) {
    for (const page of left) page.label = excerpt(page, extra);
    const differ = (pages) => pages.some((page) => page.name !== pages[0].name);
    left = alike(left, "label").filter(differ).flat();
  }
}

function wordStarts(text) {
  return [...text.matchAll(WORD)].map(({ index }) => index);
}

function sharedLength(a, b) {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

/** A name's first words, and then its telling word, with what fits around that. */
function excerpt({ name, tellingAt: own }, extraWords) {
  const starts = wordStarts(name).filter((at) => at <= own);
  const end = shortened(name.slice(own));
  const fitting = starts.filter((at) => own - at + end.length <= LABEL_LENGTH - HEAD_LENGTH);
  const from = starts.at(-Math.max(fitting.length, 1) - extraWords) ?? 0;
  if (from <= HEAD_LENGTH + 2) return name.slice(0, own) + end;
  const head = name.slice(0, starts.findLast((at) => at <= HEAD_LENGTH) || starts[1]);
  return `${head.replace(/[\s.:]+$/, "")}… ${name.slice(from, own)}${end}`;
}

/** Tell pages apart by the last steps in which their paths differ: "List (util)", "List (awt)". */
function addPlaces(group, key) {
  const paths = group.map((page) => page.path.split(/[/?&]/).filter(Boolean));
  while (paths.every((steps) => steps.length && steps.at(-1) === paths[0].at(-1)))
    paths.forEach((steps) => steps.pop());
  const hasRoot = paths.some((steps) => !steps.length); // that page keeps the bare name
  let left = [...group.keys()];
  for (let count = 1; left.length; count++) {
    const placeOf = (index) => paths[index].slice(-count).join("/");
    const places = groupBy(left, placeOf);
    left = left.filter((index) => {
      const place = placeOf(index);
      const page = group[index];
      const isEcho = place.toLowerCase() === page[key].toLowerCase();
      const isClear = places.get(place).length === 1 && /\p{L}/u.test(place) && !isEcho;
      if (!isClear && count < paths[index].length) return true;
      if (key === "name") page.tellingAt ||= page.name.length;
      const added = key === "label" ? place.replace(/^.+(?=.{40}$)/u, "…") : place;
      if (place && (!isEcho || hasRoot)) page[key] += ` (${added})`;
      return false;
    });
  }
}
