// The sortable table. It lists the pages that the slider and the search leave, a screenful or
// two at a time, and shares its selection with the map.

"use strict";
/* global byId, clamp, element, formatCount, formatRank, groupingName, isOnShow, nameText, pageIcon,
   readableUrl, reveal, state, stateName, update, watch */
/* exported startTable, toggleTable, focusTable */

const ROWS_AT_ONCE = 100;
const ROW_KEYS = {
  ArrowUp: -1,
  ArrowDown: 1,
  PageUp: -10,
  PageDown: 10,
  Home: -Infinity,
  End: Infinity,
};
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
  { valueOf: (page) => page.parent.name, isText: true },
  { name: "URL", valueOf: (page) => (page.readableUrl ??= readableUrl(page.url)), isText: true },
];

// `current` is the position of the one row that Tab stops at.
const listing = { column: COLUMNS[1], descending: true, pages: [], first: 0, current: 0 };

function startTable() {
  const headers = COLUMNS.map((column) => {
    const name = column.name ?? groupingName();
    const button = element("button", { onclick: () => sortTable(column) }, name);
    return element("th", { scope: "col", className: column.isText ? "" : "number" }, button);
  });
  document.querySelector("#rows thead tr").append(...headers);
  document.querySelector("#rows tbody").onkeydown = (event) => {
    if (!Object.hasOwn(ROW_KEYS, event.key)) return;
    event.preventDefault();
    goToRow(listing.current + ROW_KEYS[event.key]);
    focusTable();
  };
  byId("show-table").onclick = toggleTable;
  byId("earlier-rows").onclick = () => turnRows(-1);
  byId("later-rows").onclick = () => turnRows(1);
  watch(["matches"], () => {
    fillTable();
    goToRow(0);
  });
  watch(["top", "colourBy", "theme"], fillTable);
  watch(["selected"], showSelectedRow);
}

/** On a small screen an open table can lie behind the panel. It then comes to the front. */
function toggleTable() {
  const open = !isOnShow(byId("listing"));
  byId("listing").hidden = !open;
  byId("show-table").ariaPressed = String(open);
  update({ front: open ? "table" : "panel", hovered: null });
  fillTable();
  showSelectedRow();
  focusTable();
}

/** Focus the current row or, if there is none on show, the map. */
function focusTable() {
  const row = isOnShow(byId("listing")) && currentRow();
  (row ? row.querySelector("button") : byId("map")).focus({ preventScroll: true });
}

function currentRow() {
  return document.querySelector("#rows tbody").rows[listing.current - listing.first];
}

function sortTable(column) {
  listing.descending = column === listing.column ? !listing.descending : !column.isText;
  listing.column = column;
  fillTable();
}

function turnRows(direction) {
  goToRow(listing.first + direction * ROWS_AT_ONCE);
  byId("rows").scrollTop = 0;
  if (document.activeElement.matches("body, :disabled")) focusTable();
}

/** List the pages again, and keep to the same positions in the list. */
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
  const hadFocus = document.activeElement.matches("#rows tbody *");
  setCurrent(listing.current, { refill: true });
  if (hadFocus) focusTable();
}

function setCurrent(position, { refill = false } = {}) {
  listing.current = clamp(position, 0, Math.max(listing.pages.length - 1, 0));
  const first = listing.current - (listing.current % ROWS_AT_ONCE);
  if (refill || first !== listing.first) showRows(first);
  for (const row of document.querySelectorAll("#rows tbody tr")) {
    row.classList.toggle("selected", row.page === state.selected);
    row.querySelector("button").tabIndex = row.page === listing.pages[listing.current] ? 0 : -1;
  }
}

function goToRow(position) {
  if (byId("listing").hidden) return;
  setCurrent(position);
  currentRow()?.scrollIntoView({ block: "nearest" });
}

function showRows(first) {
  const pages = listing.pages.slice(first, first + ROWS_AT_ONCE);
  const [last, total] = [first + pages.length, listing.pages.length];
  listing.first = first;
  document.querySelector("#rows tbody").replaceChildren(...pages.map(tableRow));
  byId("no-rows").hidden = total > 0;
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
  const light = () => update({ hovered: page });
  const unlight = () => update({ hovered: null });
  const onfocus = ({ target }) => target.matches(":focus-visible") && light();
  const name = element(
    "button",
    { className: "name", title: page.name, onfocus, onblur: unlight },
    nameText(page),
  );
  return element(
    "tr",
    { page, onclick: () => reveal(page), onpointerenter: light, onpointerleave: unlight },
    element("td", {}, element("div", {}, pageIcon(page), name)),
    ...cells,
  );
}

function showSelectedRow() {
  const position = listing.pages.indexOf(state.selected);
  if (position >= 0) goToRow(position);
  else setCurrent(listing.current);
}
