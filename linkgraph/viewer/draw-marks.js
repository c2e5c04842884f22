// Drawing pages, folded sections, and the rings around open sections and webs.

"use strict";
/* global TURN, blend, camera, clamp, discOf, isUnfetched, ringOf, state, theme, toScreen */
/* exported outline, drawRings, drawMarks, drawMark, foldedFill */

const DIMMED = 0.16;

function traceCircle(pen, { x, y }, radius) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, TURN);
}

function outline(pen, colour, width) {
  pen.strokeStyle = colour;
  pen.lineWidth = width;
  pen.stroke();
}

function drawRings(pen) {
  for (const ring of state.scene.webs.map(ringOf)) {
    traceCircle(pen, ring, ring.radius);
    pen.globalAlpha = 0.5;
    outline(pen, state.colourBy === "web" ? ring.mark.pages[0].colour : theme().neutral, 1.5);
  }
  for (const section of state.scene.rings) {
    traceCircle(pen, toScreen(section), section.radius * camera.scale);
    pen.fillStyle = section.colour;
    pen.globalAlpha = section.parts ? 0.035 : 0.075;
    pen.fill();
    pen.globalAlpha = 0.35;
    outline(pen, section.colour, section.parts ? 2.5 : 1);
  }
}

function drawMarks(pen, { discs, labels, focus: { lit } }) {
  for (const disc of discs) {
    pen.globalAlpha = !lit || lit.has(disc.mark) ? 1 : DIMMED;
    drawMark(pen, disc);
  }
  pen.globalAlpha = 1;
  // In a crowd, a dark edge tells which page a label belongs to.
  const crowded = discs.length > 2 * labels.length;
  for (const { mark } of labels.filter(
    (label) => crowded && !label.inside && label.mark?.state === "fetched",
  )) {
    const disc = discOf(mark);
    traceCircle(pen, disc, disc.radius);
    outline(pen, theme().ink, 1.25);
  }
  for (const disc of discs.filter(
    ({ mark }) => mark === state.selected || mark === state.hovered,
  )) {
    traceCircle(pen, disc, disc.radius + 3);
    outline(pen, theme().ink, 2);
  }
}

function drawMark(pen, disc) {
  const { x, y, radius, mark } = disc;
  pen.fillStyle = mark.colour;
  if (mark.isSection) {
    drawFolded(pen, disc);
  } else if (mark.state === "error") {
    drawBroken(pen, disc);
  } else if (mark.state === "file" || (radius < 1.8 && mark.state === "fetched")) {
    // A speck looks the same square, and is drawn several times as fast.
    pen.fillRect(x - radius * 0.85, y - radius * 0.85, radius * 1.7, radius * 1.7);
  } else if (isUnfetched(mark)) {
    traceCircle(pen, disc, radius * 0.9);
    pen.fillStyle = theme().paper;
    pen.fill();
    outline(pen, mark.colour, clamp(radius / 4, 1, 2));
  } else {
    traceCircle(pen, disc, radius);
    pen.fill();
    if (radius > 5) outline(pen, theme().paper, 1);
  }
  if (mark.orphan) drawOrphanRing(pen, disc);
  if (mark.pinned) drawPin(pen, disc);
}

function drawFolded(pen, disc) {
  traceCircle(pen, disc, disc.radius);
  pen.fillStyle = foldedFill(disc.mark);
  pen.fill();
  outline(pen, disc.mark.colour, 2);
}

function foldedFill(section) {
  return blend(theme().paper, section.colour, 0.3);
}

function drawBroken(pen, { x, y, radius }) {
  const arm = Math.max(radius * 0.7, 2.2);
  pen.beginPath();
  for (const slope of [1, -1]) {
    pen.moveTo(x - arm, y - arm * slope);
    pen.lineTo(x + arm, y + arm * slope);
  }
  outline(pen, theme().broken, Math.max(arm * 0.55, 1.5));
}

function drawOrphanRing(pen, disc) {
  pen.setLineDash([2.5, 2.5]);
  traceCircle(pen, disc, disc.radius + 3.5);
  outline(pen, theme().ink, 1);
  pen.setLineDash([]);
}

function drawPin(pen, { x, y, radius }) {
  traceCircle(pen, { x: x + radius * 0.7, y: y - radius * 0.7 }, 3.5);
  pen.fillStyle = theme().ink;
  pen.fill();
  outline(pen, theme().paper, 1.5);
}
