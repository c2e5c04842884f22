// Search by title or URL. Matches light up on the map, and the best are listed under the box.

"use strict";
/* global byId, counted, element, nameText, pageIcon, plainUrl, reveal, site, state, update */
/* exported startSearch, clearSearch */

const MOST_RESULTS = 8;

function startSearch() {
  const box = byId("search");
  let [results, active] = [[], 0];
  const choose = (page) => {
    byId("map").focus();
    reveal(page);
  };
  const list = () => showResults(results, active, choose);
  box.oninput = () => {
    const found = findPages(box.value);
    [results, active] = [found?.slice(0, MOST_RESULTS) ?? [], 0];
    update({ matches: found && new Set(found), selected: found ? null : state.selected });
    list();
  };
  // To search again would clear the selection, and send the table back to its first row.
  box.onfocus = () => (state.matches ? list() : box.oninput());
  box.onblur = list;
  box.onkeydown = (event) => {
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!results.length || !(move || event.key === "Enter")) return;
    event.preventDefault();
    if (!move) return choose(results[active]);
    active = (active + move + results.length) % results.length;
    list();
  };
  // Pressing on the list must not take the focus, which would close it before the click.
  byId("results").onmousedown = (event) => event.preventDefault();
}

/** The pages that have every word, best first, or null for no words. */
function findPages(query) {
  const typed = query.trim().replace(/^["“']|["”']$/g, "");
  if (!typed) return null;
  // A pasted URL can have more than the crawl's: a fragment, a query, or another host.
  const extras = /^\S+[./]\S+$/.test(typed)
    ? [/#.*/, /\?.*/, /index\.\w+$/, /^\w+:\/\/[^/]+(?=\/.)/]
    : [];
  let [text, found] = [typed, pagesWith(typed)];
  for (const extra of extras) {
    if (!found.length && (text = text.replace(extra, ""))) found = pagesWith(text);
  }
  return found;
}

/** A page whose address ends in just that, or that is named just that, comes first. */
function pagesWith(text) {
  const sought = simplified(plainUrl(text));
  const words = sought.split(/\s+/);
  const found = site.pages.filter((page) => {
    page.searchText ??= simplified(`${page.name} ${page.title} ${page.url} ${plainUrl(page.url)}`);
    return words.every((word) => page.searchText.includes(word));
  });
  const ending = `/${stem(plainUrl(text))}`;
  const fit = (page) =>
    4 * (plainUrl(page.url) === plainUrl(text)) +
    2 * (/[./]/.test(text) && `/${stem(plainUrl(page.url))}`.endsWith(ending)) +
    (simplified(page.label.replace(/ \(.*\)$/, "")) === sought) +
    simplified(page.name).includes(sought);
  const fits = new Map(found.map((page) => [page, fit(page)]));
  return found.sort((a, b) => fits.get(b) - fits.get(a));
}

/** A path without what a reader would leave off its ends. */
function stem(path) {
  return simplified(path.replace(/(\/index)?\.html?$/, "")).replace(/^\/|\/$/g, "");
}

/** Without accents or capitals, and with dots as slashes: java.util.Map is at java/util/Map. */
function simplified(text) {
  return text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .replace(/\.|::/g, "/")
    .toLowerCase();
}

function showResults(results, active, choose) {
  const [box, list] = [byId("search"), byId("results")];
  list.hidden = !state.matches || document.activeElement !== box;
  box.ariaExpanded = String(!list.hidden);
  if (list.hidden) return;
  const rows = results.map((page, index) => {
    const properties = {
      id: `result-${index}`,
      role: "option",
      ariaSelected: String(index === active),
      onclick: () => choose(page),
    };
    return element(
      "li",
      properties,
      element("b", {}, pageIcon(page), nameText(page)),
      element("small", {}, plainUrl(page.url)),
    );
  });
  const tally = rows.length
    ? `${counted(state.matches.size, "page")} found`
    : "No page on this map matches";
  list.replaceChildren(
    ...rows,
    element("li", { className: "caption", role: "presentation" }, tally),
  );
  box.setAttribute("aria-activedescendant", rows[active]?.id ?? "");
}

function clearSearch() {
  byId("search").value = "";
  update({ matches: null });
}
