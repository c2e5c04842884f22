// The map's canvas: it draws a frame when something has changed, and knows what is where.

"use strict";
/* global byId, camera, clearedPen, discOf, distance, drawFocusEdges, drawLabels, drawMarks,
   findFocus, fitView, glideTo, isInView, linkLayer, overlap, placeLabels, repaintLinks, sizeMarks,
   slideLinks, state, toScreen, viewCentredOn, watch */
/* exported startStage, measureStage, viewMoved, linkOpacity, drawForeground, markAt */

const LINKS_BEHIND_FOCUS = 0.3;

const stage = { discs: [], labels: [], focus: null, frame: null, linksChanged: false };

function startStage() {
  measureStage();
  watch(["scene", "hovered", "selected", "matches", "spotlight"], () => {
    stage.focus = findFocus();
    redraw();
  });
  watch(["scene", "colourBy", "theme", "step"], marksChanged);
  new ResizeObserver(() => measureStage({ glide: true })).observe(byId("stage"));
}

/** Follow a change of size, as when the panel opens, and keep the selection in sight. */
function measureStage({ glide = false } = {}) {
  const { clientWidth: width, clientHeight: height } = byId("stage");
  if (width === camera.width && height === camera.height) return;
  Object.assign(camera, { width, height });
  const { selected } = state;
  if (camera.fitted) fitView({ glide });
  else if (selected && !isInView(toScreen(selected), 0))
    glideTo(viewCentredOn(selected, camera.scale));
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

function drawFrame() {
  stage.frame = null;
  if (stage.linksChanged) repaintLinks({ atOnce: !linkLayer.view });
  stage.linksChanged = false;
  slideLinks();
  byId("stage").style.setProperty("--links", linkOpacity());
  stage.discs = state.scene.marks.map(discOf).filter((disc) => isInView(disc, disc.radius));
  const pen = clearedPen(byId("map"));
  stage.labels = placeLabels(pen, stage.discs, stage.focus);
  drawForeground(pen);
}

function linkOpacity() {
  return stage.focus.lit ? LINKS_BEHIND_FOCUS : 1;
}

function drawForeground(pen) {
  drawFocusEdges(pen, stage.focus);
  drawMarks(pen, stage);
  drawLabels(pen, stage.labels);
}

/** The page or section at a point of the screen. Small pages are a little larger to the touch. */
function markAt(point, slack = 3) {
  const spot = { ...point, width: 0, height: 0 };
  const pill = stage.labels.find((label) => label.pill && overlap(label, spot));
  if (pill) return pill.mark;
  const miss = (disc) => distance(disc, point) - disc.radius;
  return (
    stage.discs.filter((disc) => miss(disc) <= slack).sort((a, b) => miss(a) - miss(b))[0]?.mark ??
    null
  );
}
