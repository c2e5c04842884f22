// Starting the report, and moving between its views. The URL's fragment says which one is shown.

"use strict";
/* global byId, byPageView, changesView, chartsView, element, findingsView, lengthenLists, mapView,
   plainUrl, planView, readReport, report, showOnMap, startTheme, state, summaryView, update */

const VIEWS = {
  summary: ["Summary", summaryView],
  changes: ["Changes", changesView],
  findings: ["Findings", findingsView],
  pages: ["By page", byPageView],
  plan: ["Link plan", planView],
  charts: ["Charts", chartsView],
  map: ["Map", mapView],
};

function startReport() {
  readReport();
  startTheme();
  showByline();
  for (const [name, [label, draw]] of Object.entries(VIEWS)) {
    if (name === "changes" && !report.changes) continue;
    byId("tabs").append(element("a", { id: `${name}-tab`, href: `#${name}` }, label));
    byId("views").append(element("section", { id: `${name}-view`, ariaLabel: label }, ...draw()));
  }
  byId("app").hidden = false;
  addEventListener("hashchange", showView);
  showView();
  startPrinting();
}

function showByline() {
  const addresses = report.webs.filter((web) => !report.madeUp.includes(web)).map(plainUrl);
  const dayOf = (day) =>
    new Date(`${day}T12:00`).toLocaleDateString("en-GB", { dateStyle: "long" });
  const isOlder = report.crawled && report.crawled !== report.date;
  const date = dayOf(report.date) + (isOlder ? `, from a check on ${dayOf(report.crawled)}` : "");
  const named = addresses.slice(0, 3).map((address) => address.replace(/\/$/, ""));
  const more = addresses.length > 3 ? [`${addresses.length - 3} more`] : [];
  byId("site-name").textContent = report.title;
  byId("byline").textContent = [...named, ...more, date].join(" · ");
  document.title = `Site report: ${report.title}`;
}

/** `#findings=orphan` is a place in a view, and `#map=URL` is a page on the map. */
function showView() {
  const [asked, place] = location.hash.slice(1).split("=");
  const name = byId(`${asked}-view`) ? asked : "summary";
  byId("app").dataset.view = name;
  for (const view of byId("views").children)
    view.classList.toggle("shown", view.id === `${name}-view`);
  for (const tab of byId("tabs").children)
    tab.setAttribute("aria-current", tab.id === `${name}-tab`);
  byId(`${name}-tab`).scrollIntoView({ block: "nearest", inline: "nearest" });
  if (name === "map") showOnMap(new URLSearchParams(location.hash.slice(1)).get("map"));
  // A view that the reader comes back to has a state, and the browser restores their place in it.
  if (history.state) return;
  history.replaceState({}, "");
  const target = place && byId(`${name}=${place}`);
  if (target) target.scrollIntoView();
  else scrollTo(0, 0);
}

function startPrinting() {
  let undo = null;
  addEventListener("beforeprint", () => {
    if (undo) return;
    const [{ theme }, shortenLists] = [state, lengthenLists()];
    update({ theme: "light" }); // paper is white, whatever the screen is
    undo = () => {
      shortenLists();
      update({ theme });
      undo = null;
    };
  });
  addEventListener("afterprint", () => undo?.());
  byId("print").onclick = () => print();
}

startReport();
