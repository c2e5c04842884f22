// Starting the viewer, and the controls that are too small for a file of their own.

"use strict";
/* global buildScene, byId, colourSite, counted, fitView, formatCount, layOut, onKey, readSite,
   savePicture, showPanel, site, sizePages, startCamera, startLegend, startPointer, startReplay,
   startSearch, startStage, startTable, state, theme, update, watch, zoomBy */
/* exported startViewer */

const MOST_UNFOLDED = 2_500; // a larger map opens as an overview

function startViewer(data) {
  readSite(data);
  sizePages();
  byId("app").hidden = false;
  const overview = site.pages.length > MOST_UNFOLDED && site.sections.length > 2;
  update({
    top: site.pages.length,
    folded: new Set(overview ? site.sections : []),
    colourBy: site.webs.length > 1 ? "web" : "section",
  });
  startTheme();
  startCamera();
  watch(["colourBy", "theme"], colourSite);
  // Two shapes only, so that the layout does not change with every size of window.
  const aspect = innerWidth < innerHeight ? 0.65 : 1.55;
  watch(["folded"], () => layOut(aspect));
  watch(["folded", "top", "siteWide"], () => update({ scene: buildScene() }));
  watch(["scene"], showHeading);
  watch(["selected", "folded", "colourBy", "theme"], showPanel);
  startControls();
  startLegend();
  startReplay();
  startTable();
  startSearch();
  startStage();
  startPointer();
  watch(["folded"], fitView);
}

function startTheme() {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  prefersDark.onchange = () => update({ theme: prefersDark.matches ? "dark" : "light" });
  prefersDark.onchange();
  byId("theme").onclick = () => update({ theme: state.theme === "dark" ? "light" : "dark" });
  watch(["theme"], () => {
    const root = document.documentElement;
    root.dataset.theme = state.theme;
    for (const name of ["paper", "ink", "faint", "broken", "incoming", "outgoing"]) {
      root.style.setProperty(`--${name}`, theme()[name]);
    }
    byId("theme").textContent = state.theme === "dark" ? "Light" : "Dark";
  });
}

function startControls() {
  const slider = byId("top-slider");
  slider.max = site.pages.length;
  slider.oninput = () => {
    const top = slider.valueAsNumber;
    const best = state.selected?.pages?.[0] ?? state.selected;
    update({ top, selected: best?.order < top ? state.selected : null });
  };
  watch(["top"], () => {
    slider.value = state.top;
    byId("top-count").textContent = formatCount(state.top);
  });
  byId("site-wide").onchange = ({ target }) => update({ siteWide: target.checked });
  byId("zoom-in").onclick = () => zoomBy(1.6);
  byId("zoom-out").onclick = () => zoomBy(1 / 1.6);
  byId("fit").onclick = () => fitView({ glide: true });
  byId("save").onclick = savePicture;
  byId("show-help").onclick = () => byId("help").showModal();
  document.addEventListener("keydown", onKey);
}

function showHeading() {
  const listed = (names) =>
    names.slice(0, 3).join(" + ") +
    (names.length > 3 ? ` and ${counted(names.length - 3, "more web")}` : "");
  const addresses = listed(site.webs.map((web) => web.name));
  const title =
    site.webs.length > 1 ? listed(site.webs.map((web) => web.label)) : site.webs[0].title;
  byId("site-name").textContent = title;
  document.title = `Map of ${title}`;
  const facts = [
    `${formatCount(state.scene.pages.length)} of ${counted(site.total ?? site.pages.length, "page")}`,
    counted(state.scene.linkCount, "link"),
    addresses !== title && addresses,
    site.around && `around ${site.around.label}`,
    site.match && `matching “${site.match}”`,
    site.settings?.content && "ranked by content links",
    site.settings?.from_ids.length && "personalised rank",
    !site.ranked && "not ranked yet: run sprank.py, then spjson.py",
  ];
  byId("summary").textContent = facts.filter(Boolean).join(" · ");
  byId("hint").hidden = site.pages.length > 1;
  byId("hint").textContent =
    site.total > 1
      ? "This map has only one page. For more, run spjson.py --nodes 100."
      : "This map has only one page. Crawl more with spider.py, then run sprank.py and spjson.py.";
}
