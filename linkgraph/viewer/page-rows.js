// Pages as rows of a list. The panel, the table and the search show a page in the same way.

"use strict";
/* global addressOf, element, formatCount, readableUrl, reveal, swatch */
/* exported pageIcon, nameText, pageName, pageRow, longList, urlLink */

const FIRST_ROWS = 8;
const MORE_ROWS = 200;

/** A dot of the page's colour, or the red cross that the map has for a broken one. */
function pageIcon(page) {
  if (page.state !== "error") return swatch(page.colour ?? "none");
  return element("i", { className: "swatch cross", role: "img", ariaLabel: "Broken" });
}

/** A name in two halves. Where it does not fit, the first gives way to the telling one. */
function nameText({ name, tellingAt }) {
  const halves = tellingAt ? [name.slice(0, tellingAt), name.slice(tellingAt)] : [name];
  const text = element(
    "span",
    { className: "halves" },
    ...halves.map((half) => element("span", {}, half)),
  );
  text.style.setProperty("--letters", tellingAt);
  return text;
}

/** A page on the map is selected by a click; one that is not opens in the browser. */
function pageName(page) {
  const name = page.section
    ? element("button", { onclick: () => reveal(page) }, nameText(page))
    : urlLink(page, nameText(page));
  return Object.assign(name, { className: "name", title: readableUrl(page.url) });
}

function pageRow(page, value) {
  return element("li", {}, pageIcon(page), pageName(page), element("small", {}, value));
}

/** A list that starts with its first rows, and has a button for more. */
function longList(items, rowOf, firstRows = FIRST_ROWS) {
  const list = element("ul");
  const showFrom = (first, count) => {
    list.append(...items.slice(first, first + count).map(rowOf));
    const left = items.length - first - count;
    if (left <= 0) return;
    const onclick = () => {
      list.lastChild.remove();
      showFrom(first + count, MORE_ROWS);
      list.children[first + count].querySelector("button, a")?.focus();
    };
    const more = element("button", { className: "more", onclick }, `${formatCount(left)} more`);
    list.append(element("li", {}, more));
  };
  showFrom(0, firstRows);
  return list;
}

function urlLink(page, text) {
  const href = addressOf(page);
  return href
    ? element("a", { href, target: "_blank", rel: "noopener noreferrer" }, text)
    : element("span", {}, text);
}
