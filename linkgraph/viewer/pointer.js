// Mouse and touch on the map: hover, select, open and drag. D3 handles panning and zooming.

"use strict";
/* global byId, camera, clamp, counted, distance, element, formatRank, markAt, moveMark, openMark,
   rankShown, showPanel, state, update */
/* exported startPointer */

const DRAG_PIXELS = 4;
const DOUBLE_CLICK_MS = 600;

function startPointer() {
  const map = byId("map");
  let press = null;
  let firstClick = { time: -Infinity };
  map.addEventListener("pointerdown", (event) => {
    const at = pointOf(event);
    const mark = markAt(at, event.pointerType === "touch" ? 10 : 3);
    press = event.isPrimary && event.button === 0 ? { at, mark, moved: false } : null;
    if (press?.mark) map.setPointerCapture(event.pointerId);
  });
  // A press on a mark must not reach D3, or the map would pan as the mark is dragged.
  for (const type of ["mousedown", "touchstart"]) {
    byId("stage").addEventListener(type, (event) => press?.mark && event.stopPropagation(), { capture: true, passive: true });
  }
  map.addEventListener("pointermove", (event) => {
    if (press) drag(press, pointOf(event));
    else if (event.pointerType !== "touch") hover(markAt(pointOf(event)), pointOf(event));
  });
  map.addEventListener("pointerup", (event) => {
    if (press?.moved) showPanel();
    else if (press) {
      if (event.timeStamp - firstClick.time > DOUBLE_CLICK_MS || distance(press.at, firstClick.at) > DRAG_PIXELS) {
        firstClick = { ...press, time: event.timeStamp };
      }
      selectInPlace(firstClick.mark);
    }
    press = null;
  });
  map.addEventListener("pointercancel", () => (press = null));
  for (const type of ["pointerleave", "wheel"]) map.addEventListener(type, () => hover(null), { passive: true });
  // The panel that the first click opens can be under the second.
  byId("app").addEventListener("dblclick", (event) => {
    if (firstClick.mark && event.timeStamp - firstClick.time < 2 * DOUBLE_CLICK_MS && distance(pointOf(event), firstClick.at) <= DRAG_PIXELS) {
      openMark(firstClick.mark);
    }
  });
}

function pointOf(event) {
  const { left, top } = byId("stage").getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

function selectInPlace(mark) {
  hover(null);
  update({ selected: mark });
}

function drag(press, at) {
  press.moved ||= distance(press.at, at) > DRAG_PIXELS;
  if (!press.moved || !press.mark) return;
  byId("tooltip").hidden = true;
  moveMark(press.mark, (at.x - press.at.x) / camera.scale, (at.y - press.at.y) / camera.scale);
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
  const top = at.y + 20 + tooltip.offsetHeight > camera.height ? at.y - tooltip.offsetHeight - 12 : at.y + 20;
  tooltip.style.translate = `${left}px ${top}px`;
}
