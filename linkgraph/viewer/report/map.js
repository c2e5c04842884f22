// The map, which is a page of its own in a frame. It is unpacked only when it is first wanted.

"use strict";
/* global byId, counted, element, formatCount, mapAddress, report, state, tag, viewHeading, watch */
/* exported mapView, showOnMap */

// Added to the map, so that the report follows its theme, and keeps its page for a reload.
const TELLER = `<script>
  const tell = (message) => parent.postMessage(message, "*");
  byId("theme").addEventListener("click", () => tell({ theme: state.theme }));
  watch(["selected"], () => tell({ page: state.selected?.url }), { atOnce: false });
<\u002fscript>`;

const mapFrame = element("iframe", { title: "Map of the site" });
const mapStatus = tag("p", "status", "Drawing the map…");
let mapLoaded = null;

function mapView() {
  const { leftOut, shown, total } = report.map;
  if (leftOut) return [viewHeading("Map", `This report has no map, since ${leftOut}.`)];
  watch(["theme"], () => mapLoaded?.then(() => tellMap({ theme: state.theme })));
  addEventListener("message", ({ source, data }) => {
    if (source !== mapFrame.contentWindow) return;
    if (data.theme && data.theme !== state.theme) byId("theme").click();
    if ("page" in data && location.hash.startsWith("#map"))
      history.replaceState(history.state, "", mapAddress(data.page));
  });
  const part = `The map has the top ${formatCount(shown)} of ${counted(total, "page")}.`;
  return [shown < total && tag("p", "status", part), mapStatus, mapFrame];
}

/** Load the map if need be, and select the page with this URL, if one is given. */
async function showOnMap(url) {
  if (report.map.leftOut) return;
  try {
    await (mapLoaded ??= loadMap());
    mapStatus.hidden = true;
    if (url) tellMap({ page: url });
  } catch {
    mapStatus.textContent = "This browser is too old to unpack the map.";
  }
}

async function loadMap() {
  if (document.readyState === "loading") {
    await new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));
  }
  const bytes = Uint8Array.from(atob(byId("packed-map").text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const page = new Blob([await new Response(stream).arrayBuffer(), TELLER], {
    type: "text/html",
  });
  await new Promise((resolve) => {
    mapFrame.onload = resolve;
    // Setting `src` would add a step to the history, which Back would spend on an empty frame.
    mapFrame.contentWindow.location.replace(URL.createObjectURL(page));
  });
  tellMap({ theme: state.theme });
}

function tellMap(message) {
  mapFrame.contentWindow.postMessage(message, "*"); // a page from a file has no origin to name
}
