// Choosing, placing and drawing labels. They go down in order of importance, wherever there is
// room, so none overlap and more appear on zooming in.

"use strict";
/* global camera, clamp, counted, formatRank, inkOn, outline, rankShown, shortened, site, state,
   theme, toScreen */
/* exported placeLabels, fontOf, overlap, drawLabels */

const FONT = '-apple-system, "Segoe UI", Roboto, "Helvetica Neue", Arial, sans-serif';
const PIXELS_A_LABEL = 15_000;
const MOST_TRIED = 400;
const MOST_OBSTACLES = 250;

const textWidths = new Map();

function placeLabels(pen, discs, { lit, own, path }) {
  const labels = [];
  // A label may hide a small page, but not one that the reader would miss.
  const obstacles = discs.filter((disc) => disc.radius > 5 && (!lit || lit.has(disc.mark))).slice(0, MOST_OBSTACLES);
  const place = (label, spots, avoided = obstacles) => {
    const size = measure(pen, label);
    const box = spots(size)
      .map((spot) => ({ ...spot, ...size }))
      .find((box) => isOnStage(box) && !labels.some((other) => overlap(box, other)) && !avoided.some((disc) => disc.mark !== label.mark && covers(box, disc)));
    if (box) labels.push({ ...label, ...box });
  };
  const placeMark = (disc, avoided) => place(markLabel(disc), (size) => spotsBy(disc, size), avoided);
  const leading = new Set([...(own?.size === 1 ? own : []), ...path]);
  discs.filter((disc) => leading.has(disc.mark)).forEach((disc) => placeMark(disc, []));
  for (const [label, ring] of ringLabels()) place(label, (size) => spotsOnRim(ring, size), []);
  const most = labels.length + Math.max(24, (camera.width * camera.height) / PIXELS_A_LABEL);
  for (const disc of byImportance(discs.filter(({ mark }) => !leading.has(mark) && (!lit || lit.has(mark))))) {
    if (labels.length >= most) break;
    placeMark(disc, obstacles.filter((other) => other.radius > disc.radius * 0.55));
  }
  return labels;
}

/** By rank, but each section's best page and the first few faults go ahead. */
function byImportance(discs) {
  const leaders = discs.filter(({ mark }, index) => mark.isSection || index < 8 || mark === mark.section.pages[0]);
  const faults = discs.filter(({ mark }) => mark.orphan || mark.state === "error").slice(0, 4);
  return new Set([...leaders, ...faults, ...discs.slice(0, MOST_TRIED)]);
}

function markLabel({ mark, radius }) {
  if (mark.isSection) {
    const detail = radius > 26 ? counted(state.scene.members.get(mark).length, "page") : "";
    return { mark, text: mark.label, detail, size: Math.round(clamp(radius / 5, 12, 22)), weight: 600 };
  }
  const detail = state.step !== null && radius > 8 ? formatRank(rankShown(mark)) : "";
  return { mark, text: mark.label, detail, size: radius > 24 ? 14 : 12, weight: radius > 13 ? 600 : 400 };
}

function ringLabels() {
  const ringOf = (disc) => ({ ...toScreen(disc), radius: disc.radius * camera.scale });
  const webs = site.webs.length > 1 ? site.webs : [];
  const rings = site.sections.length > 1 ? [...state.scene.rings].sort((a, b) => b.radius - a.radius) : [];
  return [
    ...webs.map((web) => [{ text: shortened(web.name), size: 17, weight: 700 }, { ...ringOf(web), radius: ringOf(web).radius + 14 }]),
    ...rings
      .filter((section) => ringOf(section).radius > 14)
      .map((section) => [{ mark: section, text: section.label, size: camera.width < 600 ? 11 : 12, weight: 700, pill: true }, ringOf(section)]),
  ];
}

function fontOf({ weight, size }) {
  return `${weight} ${size}px ${FONT}`;
}

function measure(pen, label) {
  const key = `${label.weight} ${label.size} ${label.text}`;
  if (!textWidths.has(key)) {
    pen.font = fontOf(label);
    textWidths.set(key, pen.measureText(label.text).width);
  }
  const width = Math.max(textWidths.get(key), 6.5 * (label.detail?.length ?? 0));
  return label.pill ? { width: width + 18, height: 21 } : { width: width + 6, height: label.size + (label.detail ? 17 : 4) };
}

function spotsBy({ x, y, radius, mark }, { width, height }) {
  const clear = radius + (mark.orphan ? 5 : 1);
  const [across, down] = [clear + width / 2, clear + height / 2];
  const inside = width < radius * (mark.isSection ? 2.3 : 1.9) ? [{ x, y, inside: true }] : [];
  return [...inside, { x, y: y + down }, { x, y: y - down }, { x: x + across, y }, { x: x - across, y }];
}

function spotsOnRim({ x, y, radius }, { height }) {
  return [-radius - 2, radius + 2, -radius - height, radius + height].map((down) => ({ x, y: y + down }));
}

function isOnStage({ x, y, width, height }) {
  return x > width / 2 && y > height / 2 && x + width / 2 < camera.width && y + height / 2 < camera.height;
}

function overlap(a, b) {
  return 2 * Math.abs(a.x - b.x) < a.width + b.width + 4 && 2 * Math.abs(a.y - b.y) < a.height + b.height;
}

function covers(box, disc) {
  const x = Math.max(Math.abs(disc.x - box.x) - box.width / 2, 0);
  const y = Math.max(Math.abs(disc.y - box.y) - box.height / 2, 0);
  return x * x + y * y < (disc.radius - 2) ** 2;
}

function drawLabels(pen, labels) {
  Object.assign(pen, { globalAlpha: 1, textAlign: "center", textBaseline: "middle", lineJoin: "round" });
  for (const label of labels) {
    if (label.pill) drawPill(pen, label);
    const onPage = label.inside && !label.mark.isSection && label.mark.state === "fetched";
    const write = (text, y, colour) => {
      pen.strokeStyle = theme().paper;
      pen.lineWidth = 3.5;
      if (!(label.pill || onPage || (label.inside && label.mark.isSection))) pen.strokeText(text, label.x, y);
      pen.fillStyle = onPage || label.pill ? inkOn(label.mark.colour) : colour;
      pen.fillText(text, label.x, y);
    };
    pen.font = fontOf(label);
    write(label.text, label.y + (label.detail ? -6 : 0.5), label.mark?.state === "error" ? theme().broken : theme().ink);
    if (!label.detail) continue;
    pen.font = fontOf({ weight: 400, size: 11 });
    write(label.detail, label.y + label.size / 2 + 3, label.inside ? theme().ink : theme().faint);
  }
}

function drawPill(pen, { x, y, width, height, mark }) {
  pen.beginPath();
  pen.roundRect(x - width / 2, y - height / 2, width, height, height / 2);
  pen.fillStyle = mark.colour;
  pen.fill();
  outline(pen, theme().paper, 1.5);
}
