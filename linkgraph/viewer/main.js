// Starting the viewer, and the controls that are too small for a file of their own.

"use strict";
/* global THEMES, buildScene, byId, colourSite, counted, fitView, formatCount, layOut, onKey,
   readSite, savePicture, site, sizePages, startAddress, startCamera, startLegend, startPanel,
   startPointer, startReplay, startSearch, startStage, startTable, state, theme, update, watch,
   webNames, zoomBy */
/* exported startViewer */

const MOST_UNFOLDED = 2_500; // a larger map opens as an overview
const THEME_KEY = "linkgraph-theme";

function startViewer(data) {
  readSite(data);
  sizePages();
  byId("app").hidden = false;
  const overview = site.pages.length > MOST_UNFOLDED && site.allSections.length > 2;
  // A lone section is the whole map, so the overview is of its parts.
  const foldable = site.allSections.slice(site.sections.length === 1 ? 1 : 0);
  update({
    top: site.pages.length,
    folded: new Set(overview ? foldable : []),
    colourBy: site.webs.length > 1 ? "web" : "section",
  });
  startTheme();
  startCamera();
  watch(["colourBy", "theme"], colourSite);
  layOut(state.folded);
  watch(["folded", "top", "siteWide"], () => update({ scene: buildScene() }));
  watch(["scene"], showHeading);
  watch(["missing"], showHint);
  watch(["front"], () => (byId("app").dataset.front = state.front));
  startControls();
  startLegend();
  startPanel();
  startReplay();
  startTable();
  startSearch();
  startStage();
  startPointer();
  fitView();
  startAddress();
}

/** The theme is the system's until the reader chooses one, which is kept for the next visit. */
function startTheme() {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  let chosen = withStorage((storage) => storage.getItem(THEME_KEY));
  const apply = () => {
    const system = prefersDark.matches ? "dark" : "light";
    update({ theme: Object.hasOwn(THEMES, chosen) ? chosen : system });
  };
  prefersDark.onchange = apply;
  apply();
  byId("theme").onclick = () => {
    chosen = state.theme === "dark" ? "light" : "dark";
    withStorage((storage) => storage.setItem(THEME_KEY, chosen));
    apply();
  };
  watch(["theme"], () => {
    const root = document.documentElement;
    root.dataset.theme = state.theme;
    for (const name of ["paper", "ink", "faint", "broken", "incoming", "outgoing", "suggested"]) {
      root.style.setProperty(`--${name}`, theme()[name]);
    }
    byId("theme").textContent = state.theme === "dark" ? "Light" : "Dark";
  });
}

function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null; // a sandboxed frame, or a browser that blocks storage
  }
}

function startControls() {
  const slider = byId("top-slider");
  slider.max = site.pages.length;
  slider.oninput = () => {
    const top = slider.valueAsNumber;
    const { selected } = state;
    const stays = selected?.isList || (selected?.pages?.[0] ?? selected)?.order < top;
    update({ top, selected: stays ? selected : null });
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
  const addresses = webNames(site.webs.map((web) => web.name));
  const title =
    site.webs.length > 1 ? webNames(site.webs.map((web) => web.label)) : site.webs[0].title;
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
    site.ranked && site.settled === false && "ranks not settled",
  ];
  byId("summary").textContent = facts.filter(Boolean).join(" · ");
}

function showHint() {
  const more =
    site.total > 1
      ? "For more, run spjson.py --nodes 100."
      : "Crawl more with spider.py, then run sprank.py and spjson.py.";
  byId("hint").hidden = !state.missing && site.pages.length > 1;
  byId("hint").textContent = state.missing
    ? `${state.missing} is not on this map.`
    : `This map has only one page. ${more}`;
}
