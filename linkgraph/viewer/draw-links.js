// Drawing edges as arrows. Those between two sections bend towards each other, in bundles.

"use strict";
/* global camera, clamp, discOf, distance, greatest, isInView, isShown, markOf, site, state, theme,
   toScreen */
/* exported linkStrokes, drawFocusEdges */

const MOST_EDGES_DRAWN = 20_000;
const MOST_SITE_WIDE_DRAWN = 2_500;
const MOST_ARROWHEADS = 2_500;
const MOST_LIT_EDGES = 500;

/** The strokes for the edges in view, as functions of a canvas context. The strongest come first. */
function linkStrokes() {
  const inView = state.scene.edges.filter(touchesView);
  const telling = inView.filter((edge) => !edge.siteWide).slice(0, MOST_EDGES_DRAWN);
  const siteWide = inView.filter((edge) => edge.siteWide);
  const every = Math.ceil(siteWide.length / MOST_SITE_WIDE_DRAWN);
  const heaviest = greatest(telling, (edge) => edge.count);
  // The more lines there are, the less ink each one gets.
  const ink = clamp(9 / Math.sqrt(telling.length), 0.1, 0.6);
  const faint = { colour: theme().neutral, alpha: clamp(1.8 / Math.sqrt(siteWide.length / every), 0.035, 0.11), width: 1, head: 0 };
  const head = telling.length > MOST_ARROWHEADS ? 0 : clamp(70 / Math.sqrt(telling.length), 4, 7);
  const styleOf = (edge) => {
    const { colour } = edge.source;
    if (edge.source.isSection && edge.target.isSection) {
      const weight = Math.sqrt(edge.count / heaviest);
      return { colour, alpha: 0.1 + 0.6 * Math.sqrt(weight), width: 0.6 + 11 * weight, head: 4 + 20 * weight };
    }
    const within = edge.source.section === edge.target.section;
    const alpha = ink * (within ? 1 : 0.75) * clamp(0.4 + 4 * edge.strength, 0, 1.6);
    return { colour, alpha: Math.min(alpha, 0.62), width: telling.length < 300 ? 1.2 : 1, head };
  };
  return [
    ...siteWide.filter((_, index) => index % every === 0).map((edge) => (pen) => drawEdge(pen, edge, faint)),
    ...telling.map((edge) => (pen) => drawEdge(pen, edge, styleOf(edge))),
  ];
}

/** An edge that only passes through the view would tell the reader nothing. */
function touchesView({ source, target }) {
  const margin = (mark) => 60 + mark.radius * camera.scale;
  return isInView(toScreen(source), margin(source)) || isInView(toScreen(target), margin(target));
}

function drawFocusEdges(pen, { edges, own, path }) {
  const drawn = edges.slice(0, MOST_LIT_EDGES);
  const alpha = clamp(5 / Math.sqrt(drawn.length), 0.25, 0.85);
  for (const edge of drawn) {
    const colour = own.has(edge.target) ? theme().incoming : theme().outgoing;
    const width = drawn.length > 100 ? 1 : Math.min(1.4 * edge.count ** 0.25, 8);
    drawEdge(pen, edge, { colour, alpha: edge.siteWide ? alpha * 0.45 : alpha, width, head: 5 + 1.6 * width });
  }
  const stops = path.filter(isShown);
  stops.slice(1).forEach((page, index) => {
    const edge = { source: markOf(stops[index]), target: markOf(page) };
    // Dashes stand for clicks through pages that are not on the map.
    pen.setLineDash(page.via === stops[index].id ? [] : [7, 6]);
    if (edge.source !== edge.target) drawEdge(pen, edge, { colour: theme().ink, alpha: 1, width: 2.5, head: 12 });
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
  const [a, b] = [source.section ?? source, target.section ?? target];
  if (a === b) return null;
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

function partWay(from, to, share) {
  return { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share };
}

function stepTowards(from, to, length) {
  return partWay(from, to, length / (distance(from, to) || 1));
}
