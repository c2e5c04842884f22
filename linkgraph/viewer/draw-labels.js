// Measuring and drawing a label: lines of text, perhaps a smaller line of detail, perhaps on a
// `pill` of some colour.

"use strict";
/* global foldedFill, greatest, inkOn, outline, sum, theme */
/* exported fontOf, measureLabel, drawLabels */

const FONT = '-apple-system, "Segoe UI", Roboto, "Helvetica Neue", Arial, sans-serif';
const DETAIL = { weight: 400, size: 11 };
const LEADING = 2;

const textWidths = new Map();

function fontOf({ weight, size }) {
  return `${weight} ${size}px ${FONT}`;
}

function textWidth(pen, text, style) {
  const key = `${style.weight} ${style.size} ${text}`;
  if (!textWidths.has(key)) {
    pen.font = fontOf(style);
    textWidths.set(key, pen.measureText(text).width);
  }
  return textWidths.get(key);
}

function rowsOf(label) {
  const rows = label.lines.map((text) => ({ text, style: label }));
  return label.detail ? [...rows, { text: label.detail, style: DETAIL }] : rows;
}

function textHeight(rows) {
  return sum(rows, ({ style }) => style.size + LEADING);
}

/** The label with its width and height. */
function measureLabel(pen, label) {
  const rows = rowsOf(label);
  // The digits of a changing rank must not jog the label about.
  const width = greatest(rows, ({ text, style }) =>
    textWidth(pen, style === DETAIL ? text.replace(/\d/g, "0") : text, style),
  );
  return {
    ...label,
    width: width + (label.isNumber ? 11 : label.pill ? 16 : 6),
    height: textHeight(rows) + (label.pill ? 6 : 2),
  };
}

function drawLabels(pen, labels) {
  Object.assign(pen, {
    globalAlpha: 1,
    textAlign: "center",
    textBaseline: "middle",
    lineJoin: "round",
  });
  for (const label of labels) {
    if (label.pill) drawPill(pen, label);
    const rows = rowsOf(label);
    let y = label.y - textHeight(rows) / 2 + 0.5;
    for (const { text, style } of rows) {
      const half = (style.size + LEADING) / 2;
      const { ink, halo } = coloursOf(label);
      Object.assign(pen, { font: fontOf(style), fillStyle: ink, strokeStyle: halo, lineWidth: 4 });
      pen.strokeText(text, label.x, y + half);
      pen.fillText(text, label.x, y + half);
      y += 2 * half;
    }
  }
}

/** The halo is the colour behind the text, so that lines and other marks stop short of it. */
function coloursOf({ pill, inside, mark }) {
  const solid = pill ?? (inside && mark.state === "fetched" ? mark.colour : null);
  if (solid) return { ink: inkOn(solid), halo: solid };
  const halo = inside && mark.isSection ? foldedFill(mark) : theme().paper;
  return { ink: mark?.state === "error" ? theme().broken : theme().ink, halo };
}

function drawPill(pen, { x, y, width, height, pill }) {
  pen.beginPath();
  pen.roundRect(x - width / 2, y - height / 2, width, height, 10);
  pen.fillStyle = pill;
  pen.fill();
  outline(pen, theme().paper, 1.5);
}
