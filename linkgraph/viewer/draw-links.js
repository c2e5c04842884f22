// Drawing edges as arrows. Those between two sections bend towards each other, in bundles.

"use strict";
/* global camera, clamp, discOf, distance, drawRings, greatest, isInView, isShown, markOf, partWay, partingOf,
   site, state, stepTowards, theme, toScreen */
/* exported linkStrokes, fade, drawFocusEdges */

const MOST_EDGES_DRAWN = 10_000;
const MOST_SITE_WIDE_DRAWN = 2_500;
const FEW_EDGES = 300;
const MOST_BOLD = 1_100;
const MOST_LIT_EDGES = 500;
const BACKGROUND_INK = 0.3;

/** The strokes that paint the edges in view and the rings, as functions of a canvas context. */
function linkStrokes() {
  const inView = state.scene.edges.filter(
    (edge) => isInSight(edge.source) || isInSight(edge.target),
  );
  const telling = inView.filter((edge) => !edge.siteWide);
  // In a crowd, an edge that leaves the view is only clutter.
  const isWhole = (edge) => isInSight(edge.source) && isInSight(edge.target);
  const bold = (telling.length > FEW_EDGES ? telling.filter(isWhole) : telling).slice(0, MOST_BOLD);
  const isBold = new Set(bold);
  const weak = evenSample(
    telling.filter((edge) => !isBold.has(edge)),
    MOST_EDGES_DRAWN,
  );
  const siteWide = evenSample(
    inView.filter((edge) => edge.siteWide),
    MOST_SITE_WIDE_DRAWN,
  );
  // The more lines there are, the less ink each one gets.
  const faint = {
    colour: theme().neutral,
    alpha: clamp(3.5 / Math.sqrt(siteWide.length), 0.07, 0.45),
    width: 1,
    head: 0,
  };
  const weakInk = clamp(12 / Math.sqrt(weak.length), 0.1, 0.6);
  const heaviest = greatest(bold, (edge) => edge.strength);
  return [
    ...siteWide.map((edge) => (pen) => drawEdge(pen, edge, faint)),
    ...weak.map(
      (edge) => (pen) =>
        drawEdge(pen, edge, { ...faint, colour: edge.source.colour, alpha: weakInk }),
    ),
    // However many of those pile up, they stay in the background.
    (pen) => fade(pen, BACKGROUND_INK),
    drawRings,
    ...bold.map((edge) => (pen) => drawEdge(pen, edge, boldStyle(edge, bold.length, heaviest))),
  ];
}

function evenSample(items, most) {
  const every = Math.ceil(items.length / most);
  return items.filter((_, index) => index % every === 0);
}

function fade(pen, share) {
  pen.save();
  Object.assign(pen, {
    globalCompositeOperation: "destination-out",
    globalAlpha: 1 - share,
    fillStyle: "#000",
  });
  pen.fillRect(0, 0, camera.width, camera.height);
  pen.restore();
}

function boldStyle({ source, target, strength }, lines, heaviest) {
  const { colour } = source;
  if (source.isSection && target.isSection) {
    const weight = Math.sqrt(strength / heaviest);
    return {
      colour,
      alpha: clamp(5 * weight ** 1.5, 0.07, 0.65),
      width: 0.7 + 9 * weight,
      head: 4 + 20 * weight,
    };
  }
  const ink = clamp(9 / Math.sqrt(lines), 0, 0.6) * (source.nest === target.nest ? 1 : 0.75);
  const alpha = Math.min(ink * clamp(0.5 + 4 * strength, 0, 1.5), 0.62);
  return {
    colour,
    alpha,
    width: lines < FEW_EDGES ? 1.2 : 1,
    head: clamp(7 * camera.scale, 4, 7.5),
  };
}

function isInSight(mark) {
  return isInView(toScreen(mark), 60 + mark.radius * camera.scale);
}

function drawFocusEdges(pen, { edges, own, path, suggested }) {
  const drawn = edges.slice(0, MOST_LIT_EDGES);
  const alpha = clamp(5 / Math.sqrt(drawn.length), 0.25, 0.85);
  for (const edge of drawn) {
    const colour = own.has(edge.target) ? theme().incoming : theme().outgoing;
    const width = drawn.length > 100 ? 1 : Math.min(1.4 * edge.count ** 0.25, 8);
    drawEdge(pen, edge, {
      colour,
      alpha: edge.siteWide ? alpha * 0.45 : alpha,
      width,
      head: 5 + 1.6 * width,
    });
  }
  pen.setLineDash([8, 5]);
  for (const edge of suggested)
    drawEdge(pen, edge, { colour: theme().suggested, alpha: 1, width: 2.2, head: 10 });
  const stops = path.filter(isShown);
  stops.slice(1).forEach((page, index) => {
    const edge = { source: markOf(stops[index]), target: markOf(page) };
    // Dots stand for clicks through pages that are not on the map.
    pen.setLineDash(page.via === stops[index].id ? [] : [2.5, 4]);
    if (edge.source !== edge.target)
      drawEdge(pen, edge, { colour: theme().ink, alpha: 1, width: 2.5, head: 12 });
  });
  pen.setLineDash([]);
}

function drawEdge(pen, edge, { colour, alpha, width, head }) {
  const [from, to] = [discOf(edge.source), discOf(edge.target)];
  const gap = distance(from, to) - from.radius - to.radius;
  if (gap < 2) return;
  const bends = bendsOf(edge, from, to);
  const size = Math.min(head, gap * 0.6);
  const start = stepTowards(from, bends?.[0] ?? to, from.radius);
  const tip = stepTowards(to, bends?.[1] ?? from, to.radius + 1.5);
  const end = stepTowards(to, bends?.[1] ?? from, to.radius + 1.5 + size);
  pen.globalAlpha = alpha;
  pen.strokeStyle = colour;
  pen.lineWidth = width;
  pen.beginPath();
  pen.moveTo(start.x, start.y);
  if (bends) pen.bezierCurveTo(bends[0].x, bends[0].y, bends[1].x, bends[1].y, end.x, end.y);
  else pen.lineTo(end.x, end.y);
  pen.stroke();
  if (size) drawArrowhead(pen, end, tip, colour);
}

/** The two control points of an edge between sections, or null for a straight one within. */
function bendsOf({ source, target }, from, to) {
  const [a, b] = partingOf(source, target) ?? [];
  if (!a) return null;
  const [start, end] = [stepTowards(from, to, from.radius), stepTowards(to, from, to.radius)];
  const [hubA, hubB] = [toScreen(a), toScreen(b)];
  const gateA = stepTowards(hubA, hubB, a.radius * camera.scale);
  const gateB = stepTowards(hubB, hubA, b.radius * camera.scale);
  const pull = source.pinned || target.pinned ? 0 : site.links.length > 1000 ? 0.8 : 0.35;
  return [0.3, 0.7].map((along) => {
    const [straight, bundled] = [partWay(start, end, along), partWay(gateA, gateB, along)];
    const bend = partWay(straight, bundled, pull);
    // Each direction keeps to its own side.
    return { x: bend.x + (end.y - start.y) * 0.1, y: bend.y - (end.x - start.x) * 0.1 };
  });
}

function drawArrowhead(pen, base, tip, colour) {
  const [x, y] = [(tip.y - base.y) * 0.42, (base.x - tip.x) * 0.42];
  pen.globalAlpha = Math.min(1, pen.globalAlpha * 1.4);
  pen.fillStyle = colour;
  pen.beginPath();
  pen.moveTo(tip.x, tip.y);
  pen.lineTo(base.x + x, base.y + y);
  pen.lineTo(base.x - x, base.y - y);
  pen.fill();
}
