// Lists that are drawn a few rows at a time, and can be searched and saved as CSV.

"use strict";
/* global counted, element, formatCount, readableUrl, tag */
/* exported searchable, pagedList, folded, lengthenLists */

const MORE_ROWS = 50;

/**
 * A search box and a button to save, over what `draw(matching)` returns.
 *
 * `matching(rows)` keeps the rows that the search finds. `records(row)` gives a row's lines in
 * the CSV file, as objects with a key for each column, and those are what is searched.
 * `cut` counts the findings that the report has no row for.
 */
function searchable({ name, label, rows, records, draw, cut = 0 }) {
  const search = element("input", { type: "search", placeholder: label, spellcheck: false });
  const [results, status] = [tag("div", "results"), tag("p", "status")];
  const texts = new Map();
  const textOf = (row) => {
    if (!texts.has(row)) texts.set(row, searchText(records(row)));
    return texts.get(row);
  };
  const matching = (some) => {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    return some.filter((row) => words.every((word) => textOf(row).includes(word)));
  };
  const save = element("button", {}, "Save CSV");
  save.onclick = () => saveCsv(`${name}.csv`, matching(rows).flatMap(records));
  search.setAttribute("aria-label", label);
  status.setAttribute("role", "status");
  search.oninput = () => {
    const [sought, found] = [search.value.trim(), matching(rows).length];
    const outcome = found ? `${formatCount(found)} of ${counted(rows.length, "row")}` : "Nothing";
    const sentences = [
      sought && `${outcome} found for “${sought}”.`,
      cut &&
        `This report leaves out ${counted(cut, "finding")}, also from a search and a CSV file.`,
    ];
    status.textContent = sentences.filter(Boolean).join(" ");
    save.disabled = !found;
    results.replaceChildren(...draw(matching).filter(Boolean));
  };
  search.oninput();
  return tag("div", "searchable", tag("div", "tools", search, save), status, results);
}

/** An address can be sought as it is shown, or with its escapes. */
function searchText(records) {
  const cells = records.flatMap(Object.values).filter((cell) => typeof cell === "string");
  const shown = cells.filter((cell) => cell.includes("%")).map(readableUrl);
  return [...cells, ...shown].join("\n").toLowerCase();
}

/** The first rows, and a button for more. On paper the count beside it says what is left out. */
function pagedList(rows, drawRow, { first, onPaper }) {
  const [list, count] = [tag("ol", "rows"), element("span")];
  const more = element("button", {}, "Show more");
  const footer = tag("p", "paging", count, more);
  const showUpTo = (end) => {
    while (list.children.length > end) list.lastChild.remove();
    list.append(...rows.slice(list.children.length, end).map(drawRow));
    const shown = list.children.length;
    count.textContent = `The first ${formatCount(shown)} of ${formatCount(rows.length)}.`;
    footer.hidden = shown === rows.length;
  };
  more.onclick = () => {
    const shown = list.children.length;
    showUpTo(shown + MORE_ROWS);
    Object.assign(list.children[shown], { tabIndex: -1 }).focus({ preventScroll: true });
  };
  showUpTo(rows.length <= first + 2 ? rows.length : first);
  const lengthen = () => {
    const shown = list.children.length;
    showUpTo(Math.max(shown, onPaper));
    return () => showUpTo(shown);
  };
  return element("div", { className: "paged", lengthen }, list, footer);
}

/** Fill a node with what `draw(most, button)` gives. `button(text)` makes one that shows the rest. */
function folded(node, draw, { first, onPaper }) {
  let shown;
  const button = (text) =>
    element("button", { className: "more", onclick: () => show(Infinity) }, text);
  const show = (most) => node.replaceChildren(...draw((shown = most), button));
  node.lengthen = () => {
    const before = shown;
    show(Math.max(before, onPaper));
    return () => show(before);
  };
  node.classList.add("folded");
  show(first);
  return node;
}

/** Paper has no button for more, so it gets longer lists. Returns a function that undoes that. */
function lengthenLists() {
  const undoers = [".paged", ".folded"].flatMap((lists) =>
    [...document.querySelectorAll(lists)].map((list) => list.lengthen()),
  );
  return () => undoers.forEach((undo) => undo());
}

function saveCsv(name, records) {
  const lines = [Object.keys(records[0]), ...records.map(Object.values)];
  const text = lines.map((cells) => `${cells.map(csvCell).join(",")}\r\n`).join("");
  // Excel needs the byte order mark to read UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A spreadsheet would run text that starts like a formula, so that gets a leading quote. */
function csvCell(value) {
  if (typeof value === "number") return String(value);
  const text = String(value ?? "").replace(/^(?=\s*[-=+@])/, "'");
  return `"${text.replaceAll('"', '""')}"`;
}
