// Choosing and placing labels. They go down in order of importance, wherever there is room, so
// none overlap and more appear on zooming in.

"use strict";
/* global camera, clamp, counted, formatRank, measureLabel, rankShown, ringOf, site, state, theme */
/* exported placeLabels, numberedPages */

const PIXELS_A_LABEL = 19_000;
const FEW_MARKS = 35;
const MOST_TRIED = 200;
const MOST_OBSTACLES = 300;
const ALWAYS_TRIED = 10;
const FAULTS_TRIED = 4;
const NUMBERED_PLACES = 3;
const MOST_NUMBERED = 8; // a tie among more pages than this has no leader
const PROTECTED = 500; // the cost of hiding a fault, or a mark that has a label

/** `covered` are the boxes that controls lie over, and `held` is a label that must not move. */
function placeLabels(pen, { discs, focus: { lit, own, path } }, covered, held) {
  const candidates = discs.filter(({ mark }) => !lit || lit.has(mark));
  const faults = candidates
    .filter(({ mark }) => mark.orphan || mark.state === "error")
    .slice(0, FAULTS_TRIED);
  const obstacles = [
    ...faults.map((disc) => ({ ...disc, worth: PROTECTED })),
    ...candidates.slice(0, MOST_OBSTACLES).map(asObstacle),
  ];
  const labels = [...(held ? [held] : [])];
  const place = (boxes, tolerance) => {
    if (held && boxes[0]?.mark === held.mark && !boxes[0].isNumber) return;
    for (const box of bestBox(boxes, [...covered, ...labels], obstacles, tolerance)) {
      labels.push(box);
      const named = obstacles.find((disc) => disc.mark === box.mark);
      if (named) named.worth += PROTECTED;
    }
  };
  const leading = new Set([...(own?.size === 1 ? own : [site.around]), ...path]);
  for (const disc of candidates.filter(({ mark }) => leading.has(mark)))
    place(boxesBy(pen, disc), Infinity);
  for (const boxes of [...numberBoxes(pen, candidates), ...ringBoxes(pen)]) place(boxes, Infinity);
  const usual = Math.max(12, (camera.width * camera.height) / PIXELS_A_LABEL);
  // Where marks are few, all of them get a label.
  const most =
    candidates.length > Math.max(2 * usual, FEW_MARKS) ? labels.length + usual : Infinity;
  const first = new Set([
    ...candidates.slice(0, ALWAYS_TRIED),
    ...faults,
    ...candidates.filter(leadsSection),
  ]);
  for (const disc of new Set([...first, ...candidates.slice(0, MOST_TRIED)])) {
    if (labels.length >= most) break;
    const tolerance = first.has(disc) ? 320 + disc.radius ** 2 / 5 : 25 + disc.radius ** 2 / 2;
    const isHidden = labels.some((label) => covers(label, { ...disc, radius: 2 }));
    if (!leading.has(disc.mark) && !isHidden) place(boxesBy(pen, disc), tolerance);
  }
  return labels;
}

/** A label may graze a large mark, and a speck is little loss. */
function asObstacle(disc) {
  const radius = Math.max(disc.radius * 0.85, disc.radius - 4);
  return { ...disc, radius, worth: Math.max(disc.radius ** 2 - 12, 2) };
}

/** In a list, the free box that hides least of other marks, if any hides little enough. */
function bestBox(boxes, labels, obstacles, tolerance) {
  let [best, least] = [[], tolerance];
  for (const box of boxes) {
    if (box.penalty >= least || !isOnStage(box) || labels.some((other) => clashes(box, other)))
      continue;
    let hides = box.penalty;
    for (const disc of obstacles) if (covers(box, disc) && (hides += disc.worth) >= least) break;
    if (hides < least) [best, least] = [[box], hides];
  }
  return best;
}

/** A page's number and its name may touch. */
function clashes(a, b) {
  const give = a.mark === b.mark ? 12 : 0;
  return overlap({ ...a, width: a.width - give, height: a.height - give }, b);
}

function leadsSection({ mark, radius }) {
  return mark.isSection || (mark === mark.parent.pages[0] && radius > 6);
}

/** The places for a mark's label: in it if that fits, or else beside it, on one line or two. */
function boxesBy(pen, disc) {
  const { x, y, radius, mark } = disc;
  const style = markStyle(disc);
  const shapes = (size) =>
    lineChoices(mark.label).map((lines) => measureLabel(pen, { ...style, size, mark, lines }));
  const fits = (box) => Math.hypot(box.width - 6, box.height - 10) < 2 * radius - 4;
  const inner = radius > 8 && !style.pill && [style.size, 11].flatMap(shapes).find(fits);
  const rings = state.scene.rings.filter((ring) => !mark.nest.includes(ring)).map(ringOf);
  const clear = radius + (mark.orphan || style.pill ? 5 : 1);
  const beside = shapes(style.size).flatMap((box, wraps) => {
    const [across, down] = [clear + box.width / 2, clear + box.height / 2];
    const spots = [
      { x, y: y + down },
      { x, y: y - down },
      { x: x + across, y },
      { x: x - across, y },
    ];
    return spots.map((spot, order) => ({
      ...box,
      ...spot,
      penalty: wraps * 12 + order + straying({ ...box, ...spot }, rings),
    }));
  });
  // A large mark can carry a label that sticks out, which beats one that hides its neighbours.
  const across = radius > 17 &&
    !style.pill && { ...shapes(11).at(-1), x, y, inside: true, penalty: 160 };
  return [inner && { ...inner, x, y, inside: true, penalty: -100 }, ...beside, across].filter(
    Boolean,
  );
}

/** A label that reaches into another section's ring seems to belong there. */
function straying(box, otherRings) {
  return otherRings.some((ring) => covers(box, ring)) ? 70 : 0;
}

function markStyle({ mark, radius }) {
  if (mark.isSection) {
    const detail = radius > 34 ? counted(state.scene.members.get(mark).length, "page") : "";
    return { detail, size: Math.round(clamp(radius / 5, 12, 22)), weight: 600 };
  }
  const hasRoom = radius > 8 || site.pages.length <= 60;
  const isFollowed = mark === state.selected || mark === state.hovered;
  const detail = state.step !== null && (hasRoom || isFollowed) ? formatRank(rankShown(mark)) : "";
  if (mark === (state.selected ?? site.around) && radius < 30)
    return { detail, size: 13, weight: 700, pill: theme().ink };
  return { detail, size: radius > 45 ? 14 : 12, weight: radius > 13 ? 600 : 400 };
}

/** The text on one line, and broken at the space nearest its middle. */
function lineChoices(text) {
  const offCentre = (at) => Math.abs(at - text.length / 2);
  const spaces = [...text.matchAll(/ /g)].map((match) => match.index);
  const at = spaces.sort((a, b) => offCentre(a) - offCentre(b))[0];
  return at && text.length > 7 ? [[text], [text.slice(0, at), text.slice(at + 1)]] : [[text]];
}

/** The pages in the first places by rank. */
function numberedPages() {
  const leaders = site.pages
    .slice(0, MOST_NUMBERED + 1)
    .filter((page) => page.place <= NUMBERED_PLACES);
  const tooMany = leaders[MOST_NUMBERED]?.place;
  return leaders.filter((page) => page.place !== tooMany);
}

/** For each of those, the spots on its rim for its number. */
function numberBoxes(pen, discs) {
  const numbered = state.step === null ? numberedPages() : [];
  return discs
    .filter(({ mark }) => numbered.includes(mark))
    .map(({ x, y, radius, mark }) => {
      const style = { size: 11, weight: 700, pill: theme().ink, isNumber: true };
      const box = measureLabel(pen, { ...style, mark, lines: [String(mark.place)] });
      const reach = (radius + 5) * Math.SQRT1_2;
      const corners = [
        [-1, -1],
        [1, -1],
        [-1, 1],
        [1, 1],
      ];
      return corners.map(([right, down], order) => ({
        ...box,
        x: x + right * reach,
        y: y + down * reach,
        penalty: order * 20,
      }));
    });
}

/** For each web and open section, the places on its rim for its name. */
function ringBoxes(pen) {
  const onRim = (owner, label) => {
    const { x, y, radius } = ringOf(owner);
    const shapes = lineChoices(owner.label).map((lines) => measureLabel(pen, { ...label, lines }));
    const box = shapes.find(({ width }) => width < 2.4 * radius) ?? shapes.at(-1);
    if (radius < shapes[0].width / (owner.parent.isSection ? 1.5 : 4)) return [];
    return [-1, 1].map((side) => ({
      ...box,
      x,
      y: y + side * (radius + label.lift),
      penalty: side * 300,
    }));
  };
  const sections = state.scene.rings.filter((ring) => site.sections.length > 1 || ring.nest[1]);
  const size = camera.width < 600 ? 10 : 12;
  return [
    ...state.scene.webs.map((web) =>
      onRim(web, {
        size: size + (site.webs.length > 4 ? 2 : 4),
        weight: 700,
        lift: 14,
      }),
    ),
    ...[...sections]
      .sort((a, b) => b.radius - a.radius)
      .map((mark) => onRim(mark, { mark, size, weight: 700, pill: mark.colour, lift: 3 })),
  ];
}

function isOnStage({ x, y, width, height }) {
  return (
    x > width / 2 &&
    y > height / 2 &&
    x + width / 2 < camera.width &&
    y + height / 2 < camera.height
  );
}

function overlap(a, b) {
  return (
    2 * Math.abs(a.x - b.x) < a.width + b.width + 6 &&
    2 * Math.abs(a.y - b.y) < a.height + b.height + 2
  );
}

function covers(box, disc) {
  const x = Math.max(Math.abs(disc.x - box.x) - box.width / 2, 0);
  if (x > disc.radius) return false;
  const y = Math.max(Math.abs(disc.y - box.y) - box.height / 2, 0);
  return disc.mark !== box.mark && x * x + y * y < (disc.radius - 1) ** 2;
}
