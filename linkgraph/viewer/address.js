// The selection in the page's address, so that Back, reload and a copied link all work; and the
// messages by which a page that holds the map in a frame can steer it.

"use strict";
/* global TALLIES, THEMES, listOf, readableUrl, reveal, site, state, update, watch */
/* exported startAddress */

const IS_FRAMED = parent !== window;

function startAddress() {
  const follow = () => goTo(new URLSearchParams(location.hash.slice(1)));
  addEventListener("hashchange", follow);
  addEventListener("message", ({ source, data }) => {
    if (source !== parent) return;
    if (Object.hasOwn(THEMES, data?.theme)) update({ theme: data.theme });
    if (typeof data?.page === "string") goTo(new URLSearchParams({ page: data.page }));
  });
  follow();
  watch(["selected"], recordSelection, { atOnce: false });
}

function goTo(fields) {
  const selection = selectionIn(fields);
  reveal(selection);
  const isMissing = fields.get("page") && !selection;
  update({ missing: isMissing ? readableUrl(fields.get("page")) : null });
}

/** The page, section or list that the fields name, or null if the map has no such thing. */
function selectionIn(fields) {
  const [url, name, key] = ["page", "section", "list"].map((field) => fields.get(field));
  if (url) return site.pageByUrl.get(url) ?? site.pageByUrl.get(url.split("#")[0]) ?? null;
  const section = site.allSections.find((each) => addressName(each) === name) ?? null;
  return Object.hasOwn(TALLIES, key) ? listOf(key, section) : section;
}

function addressName(section) {
  return `${section.web.name}/${section.name}`;
}

function hashOf(selection) {
  const section = selection?.isList ? selection.section : selection?.isSection && selection;
  const fields = {
    page: selection?.url,
    list: selection?.key,
    section: section && addressName(section),
  };
  const named = Object.entries(fields).filter(([, value]) => value);
  // A lone surrogate in a title would make encodeURIComponent throw.
  const encoded = (value) => encodeURIComponent(value.replace(/\p{Cs}/gu, ""));
  return named.map(([field, value]) => `${field}=${encoded(value)}`).join("&");
}

function recordSelection() {
  update({ missing: null });
  const hash = hashOf(state.selected);
  if (hash === hashOf(selectionIn(new URLSearchParams(location.hash.slice(1))))) return;
  const address = location.href.split("#")[0] + (hash && `#${hash}`);
  // In a frame, Back belongs to the page around it. Elsewhere it leads to the last selection, though
  // a search or Esc has cleared that in between.
  const replaces = IS_FRAMED || history.state?.isCleared;
  try {
    history[replaces ? "replaceState" : "pushState"]({ isCleared: !hash }, "", address);
  } catch {
    // A sandboxed frame has no history to write to, and Safari limits how often one is written.
  }
}
