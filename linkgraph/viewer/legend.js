// The legend: what the colours and shapes mean, and a switch to fold each section.

"use strict";
/* global SHAPES, byId, drawMark, element, formatCount, isShown, setFolded, site, state, swatch,
   theme, toggleFold, update, watch */
/* exported startLegend, legendEntries, drawShapeSample, sizeCaption */

function startLegend() {
  const choices = { section: "Section", web: "Web", depth: "Depth", status: "Status" };
  if (site.pages[0].depth === undefined) delete choices.depth;
  const select = byId("colour-by");
  select.append(
    ...Object.entries(choices).map(([value, text]) => element("option", { value }, text)),
  );
  select.value = state.colourBy;
  select.onchange = () => update({ colourBy: select.value });
  byId("fold-all").onclick = () => setFolded(site.sections, true);
  byId("unfold-all").onclick = () => setFolded(site.sections, false);
  byId("folding").hidden = site.sections.length < 2;
  byId("show-legend").onclick = ({ target }) => {
    target.ariaPressed = String(byId("legend").classList.toggle("open"));
  };
  watch(["colourBy", "theme", "top"], showLegend);
  watch(["folded", "colourBy", "theme", "top"], showFolds);
}

/** The kinds and shapes that are on the map now. */
function legendEntries() {
  const shown = (entries) =>
    entries
      .map((entry) => ({ ...entry, pages: entry.pages.filter(isShown) }))
      .filter(({ pages }) => pages.length);
  return {
    kinds: shown(site.kinds),
    shapes: shown(SHAPES.map((shape) => ({ ...shape, pages: site.pages.filter(shape.fits) }))),
  };
}

function showLegend() {
  const { kinds, shapes } = legendEntries();
  byId("colours").replaceChildren(...kinds.map((kind) => legendRow(kind, swatch(kind.colour))));
  byId("shapes").replaceChildren(
    ...shapes.map((shape) => legendRow(shape, shapeIcon(shape))),
    element("li", {}, shapeIcon({ sample: {} }), sizeCaption()),
  );
}

function legendRow({ name, pages, section }, icon) {
  const light = () => update({ spotlight: pages });
  const unlight = () => update({ spotlight: null });
  const title = section && site.webs.length > 1 ? `${name} in ${section.web.name}` : name;
  const row = element(
    "li",
    { title, onpointerenter: light, onpointerleave: unlight },
    icon,
    element("span", { className: "name" }, name),
    element("small", {}, formatCount(pages.length)),
  );
  if (section) {
    row.append(
      element("button", {
        className: "fold",
        section,
        ariaLabel: `Fold ${title}`,
        onclick: () => toggleFold(section),
      }),
    );
  }
  return row;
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
