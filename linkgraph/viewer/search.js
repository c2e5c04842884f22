// Search by title or URL. Matches light up on the map, and the best are listed under the box.

"use strict";
/* global byId, counted, element, plainUrl, reveal, site, state, update */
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
  box.oninput = box.onfocus = () => {
    const found = findPages(box.value);
    [results, active] = [found?.slice(0, MOST_RESULTS) ?? [], 0];
    update({ matches: found && new Set(found), selected: found ? null : state.selected });
    list();
  };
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

/** The pages that have every word, or null for no words. A page named just that comes first. */
function findPages(query) {
  const sought = simplified(query)
    .trim()
    .replace(/^["“']|["”']$/g, "");
  if (!sought) return null;
  const words = sought.split(/\s+/);
  const found = site.pages.filter((page) => {
    page.searchText ??= simplified(`${page.name} ${page.title} ${page.url} ${plainUrl(page.url)}`);
    return words.every((word) => page.searchText.includes(word));
  });
  const fit = (page) =>
    (simplified(page.label) === sought) + simplified(page.name).includes(sought);
  const fits = new Map(found.map((page) => [page, fit(page)]));
  return found.sort((a, b) => fits.get(b) - fits.get(a));
}

function simplified(text) {
  return text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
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
      element("b", {}, page.name),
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
