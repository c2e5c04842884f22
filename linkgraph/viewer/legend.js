// The legend: what the colours and shapes mean. Its rows select sections, fold them, and list pages.

"use strict";
/* global TALLIES, byId, countText, drawMark, element, foldAll, gapNotes, groupingName, isShown,
   listOf, numberedPages, reveal, site, state, swatch, theme, toggleFold, update, watch */
/* exported startLegend, legendEntries, drawShapeSample, sizeCaption, groupingNote */

function startLegend() {
  const choices = { section: groupingName(), web: "Web", depth: "Depth", status: "Status" };
  if (site.pages[0].depth === undefined) delete choices.depth;
  const select = byId("colour-by");
  select.append(
    ...Object.entries(choices).map(([value, text]) => element("option", { value }, text)),
  );
  select.value = state.colourBy;
  select.onchange = () => update({ colourBy: select.value });
  byId("fold-all").onclick = () => foldAll(true);
  byId("unfold-all").onclick = () => foldAll(false);
  byId("folding").hidden = site.allSections.length < 2;
  byId("show-legend").onclick = () => openLegend(!byId("legend").classList.contains("open"));
  byId("gaps").append(...gapNotes());
  // Where the legend lies over the map, it would hide what has just been selected.
  watch(["selected"], () => openLegend(false));
  watch(["colourBy", "theme", "top"], showLegend);
  watch(["folded", "colourBy", "theme", "top"], showFolds);
}

function openLegend(open) {
  byId("show-legend").ariaPressed = String(byId("legend").classList.toggle("open", open));
}

/** The colours that are on the map now, and the sorts of page that the crawl has. */
function legendEntries() {
  return {
    kinds: site.kinds.filter(({ pages }) => pages.some(isShown)),
    lists: Object.keys(TALLIES)
      .map((key) => listOf(key))
      .filter(({ total }) => total),
  };
}

function groupingNote() {
  const shows = state.colourBy === "section" && site.sections.some(({ isCluster }) => isCluster);
  return shows
    ? "Link groups are pages that link mostly to each other, not chapters. Each is named after its leading page."
    : "";
}

function showLegend() {
  const { kinds, lists } = legendEntries();
  const iconOf = (list) =>
    list.sample ? shapeIcon(list) : element("i", { className: `icon ${list.key}` });
  const first = element("i", { className: "icon first" });
  const leaders = element("li", {}, first, "Top three; ties share a place");
  byId("grouping").textContent = groupingNote();
  byId("colours").replaceChildren(...kinds.map(colourRow));
  byId("shapes").replaceChildren(
    ...lists.map((list) => legendRow(list, iconOf(list), list)),
    element("li", {}, shapeIcon({ sample: {} }), sizeCaption()),
    ...(numberedPages().length ? [leaders] : []),
  );
}

function colourRow(kind) {
  const { section } = kind;
  const brokenList = kind.pages[0].state === "error" && state.colourBy === "status";
  const name = (groupingName() === "Link group" && section?.topic) || kind.name;
  const row = legendRow(
    { ...kind, name },
    swatch(kind.colour),
    brokenList ? listOf("broken") : section,
  );
  if (!section) return row;
  if (site.webs.length > 1) row.title += ` in ${section.web.name}`;
  const onclick = () => toggleFold(section);
  row.append(
    element("button", { className: "fold", section, ariaLabel: `Fold ${row.title}`, onclick }),
  );
  return row;
}

/** A click on the row selects `selection`, if there is one. */
function legendRow({ name, pages, total, isList }, icon, selection) {
  const counted = { pages: total ? pages : pages.filter(isShown), total };
  // The colours are many, so their counts keep to one line.
  const count = countText(counted, isList ? undefined : "");
  const onclick = ({ target }) => {
    if (!selection || target.matches(".fold")) return;
    update({ spotlight: null });
    reveal(selection);
  };
  return element(
    "li",
    {
      title: name,
      className: count.includes("map") ? "partial" : "",
      onclick,
      onpointerenter: () => update({ spotlight: pages }),
      onpointerleave: () => update({ spotlight: null }),
    },
    icon,
    element(selection ? "button" : "span", { className: "name" }, name),
    element("small", { title: countText(counted) }, count),
  );
}

function showFolds() {
  for (const button of document.querySelectorAll("#colours .fold")) {
    const folded = state.folded.has(button.section);
    Object.assign(button, {
      ariaPressed: String(folded),
      textContent: folded ? "+" : "−",
      title: folded ? "Unfold" : "Fold",
    });
  }
}

function shapeIcon(shape) {
  const icon = element("canvas", { width: 36, height: 36 });
  const pen = icon.getContext("2d");
  pen.scale(2, 2);
  drawShapeSample(pen, shape, 9, 9);
  return icon;
}

function drawShapeSample(pen, { sample }, x, y) {
  drawMark(pen, {
    x,
    y,
    radius: sample.orphan ? 4 : 6,
    mark: { ...sample, colour: theme().neutral },
  });
}

function sizeCaption() {
  return `Size shows ${site.ranked ? "rank" : "incoming links"}`;
}
