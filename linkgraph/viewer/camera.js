// Which part of the map is in view: a point of the map is drawn at `point × scale + (x, y)`.

"use strict";
/* global boundsOf, byId, clamp, listenForZoom, site, state, viewMoved */
/* exported camera, startCamera, glideTo, viewCentredOn, viewHolding, viewOf, fitView, zoomBy, panBy, toScreen,
   isInView, ringOf, discOf */

const GLIDE_MS = 350;
const MOST_FIT_SCALE = 2.2;

const camera = { x: 0, y: 0, scale: 1, width: 0, height: 0, fitScale: 1, fitted: true };
let tellZoom;
let glideFrame;

function startCamera() {
  tellZoom = listenForZoom(byId("map"), (view) => {
    cancelAnimationFrame(glideFrame);
    Object.assign(camera, view, { fitted: false });
    viewMoved();
  });
}

function setView(view) {
  Object.assign(camera, view);
  tellZoom(camera, scaleLimits());
  viewMoved();
}

function scaleLimits() {
  return [camera.fitScale / 3, Math.max(camera.fitScale * 8, 12)];
}

function glideTo(view) {
  cancelAnimationFrame(glideFrame);
  camera.fitted = false;
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return setView(view);
  const [from, started] = [{ ...camera }, performance.now()];
  const advance = () => {
    const left = (1 - Math.min((performance.now() - started) / GLIDE_MS, 1)) ** 3;
    const between = (key) => view[key] + (from[key] - view[key]) * left;
    setView({ x: between("x"), y: between("y"), scale: between("scale") });
    if (left) glideFrame = requestAnimationFrame(advance);
  };
  advance();
}

function viewCentredOn(point, scale) {
  return { x: camera.width / 2 - point.x * scale, y: camera.height / 2 - point.y * scale, scale };
}

/** The view, moved no further than it takes to have a point well inside it. */
function viewHolding(point) {
  const { x, y } = toScreen(point);
  const shift = (at, side) => clamp(at, side * 0.25, side * 0.75) - at;
  const [right, down] = [shift(x, camera.width), shift(y, camera.height)];
  return { x: camera.x + right, y: camera.y + down, scale: camera.scale };
}

function viewOf(discs) {
  const box = boundsOf(discs);
  const margin = Math.min(camera.width, camera.height) * 0.05 + 20;
  const scale = Math.min(
    (camera.width - margin) / box.width,
    (camera.height - margin * 1.4) / box.height,
  );
  return viewCentredOn(box, clamp(scale, 0.001, MOST_FIT_SCALE));
}

/** Show the whole map, and keep it so if the window changes. */
function fitView({ glide = false } = {}) {
  const webs = site.webs.filter((web) => web.hasRing);
  const view = viewOf([
    ...webs,
    ...site.sections,
    ...state.scene.marks.filter((mark) => mark.pinned),
  ]);
  cancelAnimationFrame(glideFrame);
  camera.fitScale = view.scale;
  (glide ? glideTo : setView)(view);
  camera.fitted = true;
}

/** Zoom about a point of the screen, which stays where it is. */
function zoomBy(factor, about = { x: camera.width / 2, y: camera.height / 2 }) {
  const [{ x, y }, scale] = [toMap(about), clamp(camera.scale * factor, ...scaleLimits())];
  glideTo({ x: about.x - x * scale, y: about.y - y * scale, scale });
}

function panBy(x, y) {
  cancelAnimationFrame(glideFrame);
  setView({ x: camera.x + x, y: camera.y + y, fitted: false });
}

function toScreen(point) {
  return { x: point.x * camera.scale + camera.x, y: point.y * camera.scale + camera.y };
}

function toMap(point) {
  return { x: (point.x - camera.x) / camera.scale, y: (point.y - camera.y) / camera.scale };
}

function isInView({ x, y }, margin) {
  return x > -margin && y > -margin && x < camera.width + margin && y < camera.height + margin;
}

function ringOf(owner) {
  return { ...toScreen(owner), radius: owner.radius * camera.scale, mark: owner };
}

/** A mark as a disc on the screen. Pages grow more slowly than the zoom, which opens up gaps. */
function discOf(mark) {
  const easing = mark.isSection
    ? 1
    : Math.min(1, (Math.max(camera.fitScale, 0.5) / camera.scale) ** 0.5);
  const radius = Math.max(1.2, (mark.shownRadius ?? mark.radius) * camera.scale * easing);
  return { x: mark.x * camera.scale + camera.x, y: mark.y * camera.scale + camera.y, radius, mark };
}
