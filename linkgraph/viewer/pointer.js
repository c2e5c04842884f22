// Mouse and touch on the map: hover, select, open and drag. D3 handles panning and zooming.

"use strict";
/* global byId, camera, clamp, counted, distance, element, formatRank, markAt, moveMark, openMark,
   rankShown, showPanel, state, update */
/* exported startPointer */

const DRAG_PIXELS = 4;
const DOUBLE_CLICK_MS = 900;

let press = null; // the button or finger that is down: { at, mark, dragged, moved }
let firstClick = { time: -Infinity }; // of what may become a double-click

function startPointer() {
  const map = byId("map");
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
  // A press on a mark must not reach D3, or the map would pan as the mark is dragged.
  const keepFromD3 = (event) => press?.dragged && event.stopPropagation();
  for (const type of ["mousedown", "touchstart"]) {
    addEventListener(type, keepFromD3, { capture: true, passive: true });
  }
  addEventListener("click", onSecondClick, { capture: true });
}

function onPress(event) {
  const at = pointOf(event);
  const isTouch = event.pointerType === "touch";
  const mark = markAt(at, isTouch ? 10 : 3);
  // A finger lands on some mark wherever it starts a pan, so it drags only the selected one.
  const dragged = isTouch && mark !== state.selected ? null : mark;
  press = event.isPrimary && event.button === 0 ? { at, mark, dragged, moved: false } : null;
  if (press?.dragged) event.target.setPointerCapture(event.pointerId);
}

function onRelease(event) {
  if (press?.moved) return press.dragged && showPanel();
  if (!press || followsFirstClick(event)) return;
  firstClick = { ...press, time: event.timeStamp };
  hover(null);
  update({ selected: press.mark });
}

/** The first click opens the panel, which moves the map and can lie under the second. */
function onSecondClick(event) {
  if (event.detail !== 2 || !firstClick.mark || !followsFirstClick(event)) return;
  event.preventDefault();
  event.stopPropagation();
  getSelection().removeAllRanges();
  openMark(firstClick.mark);
}

function followsFirstClick(event) {
  const isSoon = event.timeStamp - firstClick.time < DOUBLE_CLICK_MS;
  return isSoon && distance(pointOf(event), firstClick.at) <= DRAG_PIXELS;
}

function pointOf(event) {
  const { left, top } = byId("stage").getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

function drag(at) {
  press.moved ||= distance(press.at, at) > DRAG_PIXELS;
  if (!press.moved || !press.dragged) return;
  byId("tooltip").hidden = true;
  moveMark(press.dragged, (at.x - press.at.x) / camera.scale, (at.y - press.at.y) / camera.scale);
  press.at = at;
}

function hover(mark, at) {
  const tooltip = byId("tooltip");
  update({ hovered: mark });
  byId("map").style.cursor = mark ? "pointer" : "";
  tooltip.hidden = !mark;
  if (!mark) return;
  const detail = mark.isSection
    ? `${counted(mark.pages.length, "page")} · double-click to ${state.folded.has(mark) ? "unfold" : "fold"}`
    : `rank ${formatRank(rankShown(mark))} · ${counted(mark.weight, "incoming link")}`;
  tooltip.replaceChildren(element("b", {}, mark.name), element("small", {}, detail));
  const left = clamp(at.x + 16, 0, camera.width - tooltip.offsetWidth - 8);
  const top =
    at.y + 20 + tooltip.offsetHeight > camera.height ? at.y - tooltip.offsetHeight - 12 : at.y + 20;
  tooltip.style.translate = `${left}px ${top}px`;
}
