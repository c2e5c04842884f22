// What the reader can do to a page or a section, by whichever control.

"use strict";
/* global camera, discOf, distance, fitView, glideTo, isInView, isShown, layOut, measureStage, panBy,
   ringOf, sendHome, showPanel, site, state, sum, toScreen, unarranged, update, viewCentredOn,
   viewMoved, viewOf, whileBusy */
/* exported reveal, foldAll, toggleFold, addressOf, openMark, moveMark, togglePin */

const MOST_FOLLOWERS = 40;
const FOLLOW = 0.15;
const CRAMPED_PIXELS = 9; // a section that unfolds with less room for each page is zoomed to
const QUICK_PAGES = 300; // a map or a section with more takes long enough to need a sign

/** Select a page, section or list, and bring it into view even if it is folded away or cut off. */
function reveal(mark) {
  if (!mark || mark.isList) return update({ selected: mark, hovered: null });
  if (!isShown(mark.pages?.[0] ?? mark)) update({ top: site.pages.length });
  const around = mark.nest.filter((section) => section !== mark);
  const wasFolded = around.some((section) => state.folded.has(section));
  setFolded(around, false, () => {
    update({ selected: mark, hovered: null });
    measureStage();
    const margin = Math.max(20, mark.isSection ? ringOf(mark).radius : 0);
    const isLost = discOf(mark).radius < 3 || !isInView(toScreen(mark), -margin);
    if (mark.isSection) return isLost && glideTo(viewOf([mark]));
    const roomy = wasFolded && isCramped(mark.parent) ? viewOf([mark.parent]).scale : 0;
    if (isLost || roomy)
      glideTo(viewCentredOn(mark, Math.max(camera.scale, 5 / mark.radius, roomy)));
  });
}

function isCramped(section) {
  return ringOf(section).radius / Math.sqrt(section.pages.length) < CRAMPED_PIXELS;
}

/** Fold or unfold sections, and `then` go on. What is in the middle of the view stays there. */
function setFolded(sections, fold, then, { afresh = false } = {}) {
  const wanted = () => {
    const folded = new Set(state.folded);
    for (const section of sections) folded[fold ? "add" : "delete"](section);
    return folded;
  };
  const apply = () => {
    const [folded, anchor] = [wanted(), nearestToMiddle()];
    const before = toScreen(anchor);
    layOut(folded, { afresh });
    const selected = state.selected?.nest?.find((at) => folded.has(at)) ?? state.selected;
    update({ folded, selected, hovered: null, spotlight: null });
    const after = toScreen(anchor);
    if (afresh || camera.fitted) fitView();
    else panBy(before.x - after.x, before.y - after.y);
    then?.();
  };
  if (wanted().size === state.folded.size) return then?.();
  const pages = sum(afresh ? site.sections : unarranged(wanted()), (at) => at.pages.length);
  if (!fold && pages > QUICK_PAGES) whileBusy("Unfolding…", apply);
  else apply();
}

/** The innermost section on show that is nearest the middle of the view. */
function nearestToMiddle() {
  const middle = { x: camera.width / 2, y: camera.height / 2 };
  const { rings, marks } = state.scene;
  const innermost = [...rings.filter((ring) => !ring.parts), ...marks.filter((m) => m.isSection)];
  const gap = (section) => distance(toScreen(section), middle) - ringOf(section).radius;
  return innermost.reduce((a, b) => (gap(b) < gap(a) ? b : a));
}

function foldAll(fold) {
  setFolded(site.allSections, fold, null, { afresh: true });
}

function toggleFold(section) {
  const fold = !state.folded.has(section);
  setFolded([section], fold, () => {
    const ring = ringOf(section);
    if (!fold && isCramped(section) && isInView(ring, ring.radius)) glideTo(viewOf([section]));
  });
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
  if (mark.isSection) {
    shift(mark.home, 1);
    sendHome(mark);
  } else {
    shift(mark, 1).pinned = true;
    for (const page of followersOf(mark)) shift(page, FOLLOW);
  }
  camera.fitted = false;
  viewMoved();
}

function followersOf(page) {
  const links = [...page.linksIn, ...page.linksOut].filter((link) => !link.siteWide);
  const linked = new Set(links.flatMap((link) => [link.source, link.target]));
  return [...linked]
    .filter((other) => !other.pinned && other.parent === page.parent)
    .slice(0, MOST_FOLLOWERS);
}

function togglePin(page) {
  page.pinned = !page.pinned;
  if (!page.pinned) [page, ...followersOf(page)].forEach(sendHome);
  viewMoved();
  showPanel();
}
