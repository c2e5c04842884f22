// The map's canvas: it draws a frame when something has changed, and knows what is where.

"use strict";
/* global byId, camera, clearedPen, discOf, distance, drawFocusEdges, drawLabels, drawMarks,
   findFocus, fitView, glideTo, isInView, linkLayer, placeLabels, repaintLinks, sizeMarks,
   slideLinks, state, toScreen, viewHolding, watch */
/* exported startStage, measureStage, viewMoved, whileBusy, linkOpacity, drawForeground, markAt, handleAt */

const LINKS_BEHIND_FOCUS = 0.3;
const LABEL_PADDING = 3;
const LEAST_TO_REFIT = 340; // in a smaller space the whole map would be too small to read

const stage = { discs: [], labels: [], focus: null, frame: null, linksChanged: false, jobs: 0 };

function startStage() {
  measureStage();
  watch(["scene", "hovered", "selected", "matches", "spotlight"], () => {
    stage.focus = findFocus();
    redraw();
  });
  watch(["missing"], redraw);
  watch(["scene", "colourBy", "theme", "step"], marksChanged);
  new ResizeObserver(() => measureStage({ glide: true })).observe(byId("stage"));
}

/** Follow a change of size, as when the panel opens, and keep the selection in sight. */
function measureStage({ glide = false } = {}) {
  const { clientWidth: width, clientHeight: height } = byId("stage");
  if (width === camera.width && height === camera.height) return;
  Object.assign(camera, { width, height });
  const [mark, { fitted }] = [state.selected?.nest && state.selected, camera];
  const isSmall = Math.min(width, height) < LEAST_TO_REFIT;
  if (fitted && !(mark && isSmall)) fitView({ glide });
  else if (mark && (isSmall || !isInView(toScreen(mark), -20))) glideTo(viewHolding(mark));
  // A map that was whole is so again when the panel closes.
  camera.fitted = fitted;
  viewMoved();
}

function viewMoved() {
  clearTimeout(linkLayer.timer);
  stage.linksChanged = true;
  redraw();
}

function marksChanged() {
  sizeMarks();
  viewMoved();
}

function redraw() {
  stage.frame ??= requestAnimationFrame(drawFrame);
}

/** Show a sign, give the browser time to paint it, and do slow work. It goes once all is drawn. */
function whileBusy(text, work) {
  Object.assign(byId("busy"), { hidden: false, textContent: text });
  stage.jobs++;
  requestAnimationFrame(() =>
    setTimeout(() => {
      stage.jobs--;
      work();
      viewMoved();
    }),
  );
}

function drawFrame() {
  const { hovered, selected } = state;
  // A label that moved from under the pointer could not be clicked.
  const isHeld = (label) => label.mark === hovered && hovered !== selected && !label.isNumber;
  const held = !stage.linksChanged && stage.labels.find(isHeld);
  const onPainted = () => (byId("busy").hidden = !stage.jobs);
  stage.frame = null;
  if (stage.linksChanged) repaintLinks(onPainted, { atOnce: !linkLayer.view });
  stage.linksChanged = false;
  slideLinks();
  byId("stage").style.setProperty("--links", linkOpacity());
  stage.discs = state.scene.marks.map(discOf).filter((disc) => isInView(disc, disc.radius));
  const pen = clearedPen(byId("map"));
  stage.labels = placeLabels(pen, stage, coveredBoxes(), held);
  drawForeground(pen);
}

/** Where buttons and notes lie over the map. */
function coveredBoxes() {
  const origin = byId("stage").getBoundingClientRect();
  return ["zoom", "notes"]
    .map((id) => byId(id).getBoundingClientRect())
    .filter(({ height }) => height)
    .map(({ left, top, width, height }) => {
      const [x, y] = [left - origin.left + width / 2, top - origin.top + height / 2];
      return { x, y, width, height };
    });
}

function linkOpacity() {
  return stage.focus.lit ? LINKS_BEHIND_FOCUS : 1;
}

function drawForeground(pen) {
  drawFocusEdges(pen, stage.focus);
  drawMarks(pen, stage);
  drawLabels(pen, stage.labels);
}

/** The page or section at a point of the screen, by itself or by a label that is on top there. */
function markAt(point, slack) {
  const [label, disc] = [labelAt(point), discAt(point, 0)];
  const isHidden = label && (label.pill || !disc || holds(label, disc, LABEL_PADDING));
  return isHidden ? label.mark : handleAt(point, slack);
}

/** The same, but only by what it can be dragged by. Small pages are larger to the touch. */
function handleAt(point, slack = 3) {
  const label = labelAt(point);
  return (label?.pill ? label : discAt(point, slack))?.mark ?? null;
}

function discAt(point, slack) {
  const miss = (disc) => distance(disc, point) - disc.radius;
  return stage.discs.filter((disc) => miss(disc) <= slack).sort((a, b) => miss(a) - miss(b))[0];
}

function labelAt(point) {
  return stage.labels.find((label) => label.mark && holds(label, point, 0));
}

function holds({ x, y, width, height }, point, inset) {
  return Math.abs(x - point.x) < width / 2 - inset && Math.abs(y - point.y) < height / 2 - inset;
}
