// The sortable table. It lists the pages that the slider and the search leave, a screenful or
// two at a time, and shares its selection with the map.

"use strict";
/* global byId, element, formatCount, formatRank, reveal, state, stateName, swatch, update, watch */
/* exported startTable, toggleTable */

const ROWS_AT_ONCE = 100;
const COLUMNS = [
  { name: "Page", valueOf: (page) => page.name, isText: true },
  { name: "Rank", valueOf: (page) => page.rank, format: (rank) => formatRank(rank) },
  { name: "In", valueOf: (page) => page.weight },
  { name: "Out", valueOf: (page) => page.outgoing ?? page.linksOut.length },
  {
    name: "Depth",
    valueOf: (page) => page.depth ?? Infinity,
    format: (depth) => (depth === Infinity ? "–" : depth),
  },
  {
    name: "Status",
    valueOf: (page) => stateName(page) + (page.status >= 400 ? ` (${page.status})` : ""),
    isText: true,
  },
  { name: "Section", valueOf: (page) => page.section.name, isText: true },
  { name: "URL", valueOf: (page) => page.url, isText: true },
];

const listing = { column: COLUMNS[1], descending: true, pages: [], first: 0 };

function startTable() {
  const headers = COLUMNS.map((column) => {
    const button = element("button", { onclick: () => sortTable(column) }, column.name);
    return element("th", { scope: "col", className: column.isText ? "" : "number" }, button);
  });
  document.querySelector("#rows thead tr").append(...headers);
  byId("show-table").onclick = toggleTable;
  byId("earlier-rows").onclick = () => showRows(listing.first - ROWS_AT_ONCE);
  byId("later-rows").onclick = () => showRows(listing.first + ROWS_AT_ONCE);
  watch(["top", "matches", "colourBy", "theme"], fillTable);
  watch(["selected"], showSelectedRow);
}

function toggleTable() {
  byId("listing").hidden = !byId("listing").hidden;
  byId("show-table").ariaPressed = String(!byId("listing").hidden);
  fillTable();
  showSelectedRow();
}

function sortTable(column) {
  listing.descending = column === listing.column ? !listing.descending : !column.isText;
  listing.column = column;
  fillTable();
}

function fillTable() {
  if (byId("listing").hidden) return;
  const { column, descending } = listing;
  const compare = column.isText
    ? new Intl.Collator("en", { numeric: true }).compare
    : (a, b) => (a > b) - (a < b);
  listing.pages = state.scene.pages.filter((page) => state.matches?.has(page) ?? true);
  listing.pages.sort(
    (a, b) => (descending ? -1 : 1) * compare(column.valueOf(a), column.valueOf(b)),
  );
  document.querySelectorAll("#rows th").forEach((header, index) => {
    header.ariaSort = COLUMNS[index] !== column ? null : descending ? "descending" : "ascending";
  });
  showRows(0);
}

function showRows(first) {
  const pages = listing.pages.slice(first, first + ROWS_AT_ONCE);
  const [last, total] = [first + pages.length, listing.pages.length];
  listing.first = first;
  document.querySelector("#rows tbody").replaceChildren(...pages.map(tableRow));
  byId("rows").scrollTop = 0;
  byId("row-range").textContent =
    `${formatCount(first + 1)}–${formatCount(last)} of ${formatCount(total)}`;
  byId("paging").hidden = total <= ROWS_AT_ONCE;
  byId("earlier-rows").disabled = first === 0;
  byId("later-rows").disabled = last === total;
}

function tableRow(page) {
  const cells = COLUMNS.slice(1).map(
    ({ valueOf, isText, format = isText ? String : formatCount }) =>
      element("td", { className: isText ? "" : "number" }, format(valueOf(page))),
  );
  const properties = {
    page,
    className: page === state.selected ? "selected" : "",
    onclick: () => reveal(page),
    onpointerenter: () => update({ hovered: page }),
    onpointerleave: () => update({ hovered: null }),
  };
  return element(
    "tr",
    properties,
    element("td", {}, swatch(page.colour), element("button", {}, page.name)),
    ...cells,
  );
}

function showSelectedRow() {
  if (byId("listing").hidden) return;
  const index = listing.pages.indexOf(state.selected);
  const first = index - (index % ROWS_AT_ONCE);
  if (index >= 0 && first !== listing.first) showRows(first);
  for (const row of document.querySelectorAll("#rows tbody tr")) {
    if (row.classList.toggle("selected", row.page === state.selected))
      row.scrollIntoView({ block: "nearest" });
  }
}
