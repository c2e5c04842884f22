// What the reader can do to a page or a section, by whichever control.

"use strict";
/* global camera, discOf, glideTo, isInView, isShown, measureStage, ringOf, sendHome, showPanel,
   site, state, toScreen, update, viewCentredOn, viewMoved, viewOf */
/* exported reveal, setFolded, toggleFold, addressOf, openMark, moveMark, togglePin */

const MOST_FOLLOWERS = 40;
const FOLLOW = 0.15;
const CRAMPED_PIXELS = 6; // a section that unfolds with less room for each page is zoomed to

/** Select a page or section, and bring it into view even if it is folded away or cut off. */
function reveal(mark) {
  if (!isShown(mark.isSection ? mark.pages[0] : mark)) update({ top: site.pages.length });
  if (!mark.isSection) setFolded([mark.section], false);
  update({ selected: mark, hovered: null });
  measureStage();
  if (discOf(mark).radius < 3 || !isInView(toScreen(mark), -20)) {
    glideTo(viewCentredOn(mark, Math.max(camera.scale, 5 / mark.radius)));
  }
}

function setFolded(sections, fold) {
  const folded = new Set(state.folded);
  for (const section of sections) folded[fold ? "add" : "delete"](section);
  if (folded.size === state.folded.size) return;
  const selected = folded.has(state.selected?.section) ? state.selected.section : state.selected;
  update({ folded, selected, hovered: null, spotlight: null });
}

function toggleFold(section) {
  setFolded([section], !state.folded.has(section));
  const isCramped = ringOf(section).radius / Math.sqrt(section.pages.length) < CRAMPED_PIXELS;
  if (isCramped && !state.folded.has(section)) glideTo(viewOf([section]));
}

/** The page's URL if it is safe to open, which a `javascript:` or `file:` one is not. */
function addressOf(page) {
  return /^https?:\/\//i.test(page.url) ? page.url : null;
}

function openMark(mark) {
  if (mark.isSection) toggleFold(mark);
  else if (addressOf(mark)) window.open(addressOf(mark), "_blank", "noopener,noreferrer");
}

/** Move a section with its pages, or pin a page and let its closest neighbours lean after it. */
function moveMark(mark, x, y) {
  const shift = (moved, share) =>
    Object.assign(moved, { x: moved.x + x * share, y: moved.y + y * share });
  shift(mark, 1);
  if (mark.isSection) {
    mark.pages.forEach(sendHome);
  } else {
    mark.pinned = true;
    for (const page of followersOf(mark)) shift(page, FOLLOW);
  }
  camera.fitted = false;
  viewMoved();
}

function followersOf(page) {
  const links = [...page.linksIn, ...page.linksOut].filter((link) => !link.siteWide);
  const linked = new Set(links.flatMap((link) => [link.source, link.target]));
  return [...linked]
    .filter((other) => !other.pinned && other.section === page.section)
    .slice(0, MOST_FOLLOWERS);
}

function togglePin(page) {
  page.pinned = !page.pinned;
  if (!page.pinned) [page, ...followersOf(page)].forEach(sendHome);
  viewMoved();
  showPanel();
}
