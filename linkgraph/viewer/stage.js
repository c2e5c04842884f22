// The map's canvas: it draws a frame when something has changed, and knows what is where.

"use strict";
/* global byId, camera, clearedPen, discOf, distance, drawFocusEdges, drawLabels, drawMarks,
   findFocus, fitView, glideTo, isInView, linkLayer, placeLabels, repaintLinks, sizeMarks,
   slideLinks, state, toScreen, viewCentredOn, watch */
/* exported startStage, measureStage, viewMoved, whileBusy, linkOpacity, drawForeground, markAt, handleAt */

const LINKS_BEHIND_FOCUS = 0.3;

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
  const { selected } = state;
  if (camera.fitted) fitView({ glide });
  else if (selected?.nest && !isInView(toScreen(selected), 0))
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

/** The page or section at a point of the screen, by its label or itself. */
function markAt(point, slack) {
  return labelAt(point)?.mark ?? handleAt(point, slack);
}

/** The same, but only by what it can be dragged by. Small pages are larger to the touch. */
function handleAt(point, slack = 3) {
  if (labelAt(point)?.pill) return labelAt(point).mark;
  const miss = (disc) => distance(disc, point) - disc.radius;
  return (
    stage.discs.filter((disc) => miss(disc) <= slack).sort((a, b) => miss(a) - miss(b))[0]?.mark ??
    null
  );
}

function labelAt({ x, y }) {
  return stage.labels.find(
    (box) =>
      box.mark && 2 * Math.abs(box.x - x) < box.width && 2 * Math.abs(box.y - y) < box.height,
  );
}
