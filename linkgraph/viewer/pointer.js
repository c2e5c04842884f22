// Mouse and touch on the map: hover, select, open and drag. D3 handles panning and zooming.
//
// A press often moves things: a panel opens, or a list closes. So all of a gesture, with the click
// that follows a tap and the second half of a double-click, goes only to what it began on.

"use strict";
/* global byId, camera, clamp, counted, distance, element, formatRank, handleAt, markAt, moveMark,
   openMark, pageIcon, rankShown, showPanel, state, stepName, update, watch, zoomBy */
/* exported startPointer */

const DRAG_PIXELS = 4;
const FINGER_PIXELS = 10;
const DOUBLE_CLICK_MS = 700;

let press = null; // the button or finger that is down on the map: { at, mark, dragged, moved }
let gesture = { ended: -Infinity }; // the latest anywhere: { target, at, ended, isSecond, mark }
let hoverPoint = null;

function startPointer() {
  const map = byId("map");
  addEventListener("pointerdown", beginGesture, { capture: true });
  addEventListener("pointerup", endGesture, { capture: true });
  for (const type of ["pointerdown", "mousedown", "click"])
    addEventListener(type, dropIfStray, { capture: true });
  map.addEventListener("pointerdown", onPress);
  map.addEventListener("pointermove", (event) => {
    if (press) drag(pointOf(event));
    else if (event.pointerType !== "touch") hover(markAt(pointOf(event)), pointOf(event));
  });
  map.addEventListener("pointerup", onRelease);
  for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => (press = null));
  for (const type of ["pointerleave", "wheel"]) {
    map.addEventListener(type, () => hover(null), { passive: true });
  }
  // A press on a mark must not reach D3, or the map would pan or zoom as well.
  const keepFromD3 = (event) => (press?.dragged || gesture.mark) && event.stopPropagation();
  for (const type of ["mousedown", "touchstart"]) {
    addEventListener(type, keepFromD3, { capture: true, passive: true });
  }
  watch(["hovered", "step"], showTooltip);
}

function isAtGesture(event) {
  const slack = event.pointerType === "touch" ? FINGER_PIXELS : DRAG_PIXELS;
  return distance({ x: event.clientX, y: event.clientY }, gesture.at) <= slack;
}

function beginGesture(event) {
  const isSecond = event.timeStamp - gesture.ended < DOUBLE_CLICK_MS && isAtGesture(event);
  const { target, mark } = isSecond ? gesture : { target: event.target };
  const at = { x: event.clientX, y: event.clientY };
  gesture = { target, mark, at, isSecond, ended: -Infinity };
}

function endGesture(event) {
  if (!gesture.at || event.button || !isAtGesture(event)) return;
  if (!gesture.isSecond) gesture.ended = event.timeStamp;
  else if (gesture.mark) openMark(gesture.mark);
  else if (gesture.target === byId("map")) zoomBy(2, pointOf(event));
}

function dropIfStray(event) {
  const isByKey = event.type === "click" && !event.detail;
  if (isByKey || !(gesture.isSecond || gesture.target === byId("map"))) return;
  if (gesture.target.contains(event.target)) return;
  event.preventDefault();
  event.stopPropagation();
}

function onPress(event) {
  const at = pointOf(event);
  const isTouch = event.pointerType === "touch";
  const slack = isTouch ? FINGER_PIXELS : undefined;
  const mark = markAt(at, slack);
  // A finger lands on some mark wherever it starts a pan, so it drags only the selected one.
  const canDrag = mark === handleAt(at, slack) && (!isTouch || mark === state.selected);
  const begun = { at, mark, dragged: canDrag ? mark : null, moved: false };
  press = event.isPrimary && event.button === 0 ? begun : null;
  if (press?.dragged) event.target.setPointerCapture(event.pointerId);
}

function onRelease() {
  if (press?.moved) return press.dragged && showPanel();
  if (!press || gesture.isSecond) return;
  gesture.mark = press.mark;
  hover(null);
  update({ selected: press.mark });
}

function pointOf(event) {
  const { left, top } = byId("stage").getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

function drag(at) {
  press.moved ||= distance(press.at, at) > DRAG_PIXELS;
  if (!press.moved || !press.dragged) return;
  hoverPoint = null;
  showTooltip();
  moveMark(press.dragged, (at.x - press.at.x) / camera.scale, (at.y - press.at.y) / camera.scale);
  press.at = at;
}

function hover(mark, at = null) {
  hoverPoint = at;
  update({ hovered: mark });
  byId("map").style.cursor = mark ? "pointer" : "";
  showTooltip();
}

function showTooltip() {
  const [tooltip, mark, at] = [byId("tooltip"), state.hovered, hoverPoint];
  tooltip.hidden = !(mark && at);
  if (tooltip.hidden) return;
  const facts = mark.isSection
    ? [
        counted(mark.pages.length, "page") + (mark.isCluster ? " grouped by their links" : ""),
        `double-click to ${state.folded.has(mark) ? "unfold" : "fold"}`,
      ]
    : [`rank ${formatRank(rankShown(mark))}`, stepName(), counted(mark.weight, "incoming link")];
  tooltip.replaceChildren(
    element("b", {}, pageIcon(mark), mark.name),
    element("small", {}, facts.filter(Boolean).join(" · ")),
  );
  const left = clamp(at.x + 16, 0, camera.width - tooltip.offsetWidth - 8);
  const top =
    at.y + 20 + tooltip.offsetHeight > camera.height ? at.y - tooltip.offsetHeight - 12 : at.y + 20;
  tooltip.style.translate = `${left}px ${top}px`;
}
