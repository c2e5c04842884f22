// Thousands of links take too long to draw for every frame, so they have canvases of their own.
// The one on show slides and scales with the view, while the other is painted a slice at a time.

"use strict";
/* global camera, linkStrokes, state */
/* exported linkLayer, repaintLinks, slideLinks, clearedPen */

const QUICK_EDGES = 700;
const REST_MS = 90;
const SLICE_MS = 24;

const linkLayer = { view: null, timer: null, painting: false };

function repaintLinks(onPainted, { atOnce = false } = {}) {
  clearTimeout(linkLayer.timer);
  linkLayer.painting = true;
  if (atOnce || state.scene.edges.length <= QUICK_EDGES) return paintLinks(onPainted);
  linkLayer.timer = setTimeout(paintLinks, REST_MS, onPainted);
}

function paintLinks(onPainted) {
  const [shown, spare] = document.querySelectorAll("canvas.links");
  const pen = clearedPen(spare, { willReadFrequently: true });
  const strokes = linkStrokes().values();
  const paintSlice = () => {
    const deadline = performance.now() + SLICE_MS;
    let painted = 0;
    for (const stroke of strokes) {
      stroke(pen);
      if (++painted % QUICK_EDGES) continue;
      pen.getImageData(0, 0, 1, 1); // a canvas puts its work off until it is read
      if (performance.now() < deadline) continue;
      linkLayer.timer = setTimeout(paintSlice);
      return;
    }
    shown.before(spare);
    Object.assign(linkLayer, { view: { ...camera }, painting: false });
    slideLinks();
    onPainted();
  };
  paintSlice();
}

function slideLinks() {
  if (!linkLayer.view) return;
  const { x, y, scale } = linkLayer.view;
  const zoom = camera.scale / scale;
  const transform = `translate(${camera.x - x * zoom}px, ${camera.y - y * zoom}px) scale(${zoom})`;
  document.querySelector("canvas.links").style.transform = transform;
}

/** A blank canvas of the stage's size, that is drawn on in CSS pixels. */
function clearedPen(canvas, options) {
  const [width, height] = [camera.width, camera.height].map((side) =>
    Math.max(1, Math.round(side * devicePixelRatio)),
  );
  if (canvas.width !== width || canvas.height !== height) {
    Object.assign(canvas, { width, height });
    Object.assign(canvas.style, { width: `${camera.width}px`, height: `${camera.height}px` });
  }
  const pen = canvas.getContext("2d", options);
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, camera.width, camera.height);
  return pen;
}
