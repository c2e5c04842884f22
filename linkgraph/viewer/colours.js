// The ways to colour pages. Hues follow the Okabe-Ito, Tol and viridis schemes, which are made for
// colour-blind readers. Sections also have rings and names, and states have shapes.

"use strict";
/* global counted, groupBy, site, state */
/* exported THEMES, theme, stateName, colourSite, blend, inkOn */

const THEMES = {
  light: {
    paper: "#fbfaf7",
    ink: "#1d2433",
    faint: "#667085",
    neutral: "#7d8aa3",
    broken: "#c1121f",
    incoming: "#0072b2",
    outgoing: "#d55e00",
    suggested: "#007a58",
    hues: ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#882255"],
    ramp: ["#440154", "#414487", "#2a788e", "#22a884", "#7ad151", "#d8c219"],
  },
  dark: {
    paper: "#0f1420",
    ink: "#e9edf5",
    faint: "#98a2b8",
    neutral: "#93a0ba",
    broken: "#ff6b6b",
    incoming: "#56b4e9",
    outgoing: "#f5a623",
    suggested: "#3ddca8",
    hues: ["#3d9be0", "#f0ad24", "#1fbf92", "#e08fbd", "#99ddff", "#f07b35", "#f0e442", "#aa4499"],
    ramp: ["#fde725", "#7ad151", "#22a884", "#2f8ba3", "#5a6bc0", "#8f4fb0"],
  },
};

const STATE_NAMES = {
  fetched: "Fetched",
  queued: "Not fetched yet",
  file: "Not HTML",
  blocked: "Blocked by robots.txt",
  error: "Broken",
};
const DEEPEST = 5;

function theme() {
  return THEMES[state.theme];
}

function hue(index) {
  return theme().hues[index % theme().hues.length];
}

function stateName(page) {
  return Object.hasOwn(STATE_NAMES, page.state) ? STATE_NAMES[page.state] : String(page.state);
}

/** Each scheme sorts pages into kinds by `keyOf`, and gives a kind its name, colour and order. */
const SCHEMES = {
  section: {
    keyOf: (page) => page.section,
    describe(section) {
      const order = site.sections.indexOf(section);
      return {
        name: section.name,
        colour: section.isRest ? theme().neutral : hue(order),
        order,
        section,
        total: section.total,
      };
    },
  },
  web: {
    keyOf: (page) => page.web,
    describe: (web) => ({
      name: web.label,
      colour: hue(site.webs.indexOf(web)),
      order: site.webs.indexOf(web),
    }),
  },
  depth: {
    keyOf: (page) => (page.depth === null ? Infinity : Math.min(page.depth, DEEPEST)),
    describe(depth) {
      if (depth === Infinity)
        return { name: "No path from the start", colour: theme().neutral, order: DEEPEST + 1 };
      const name = depth
        ? counted(depth, "click") + (depth === DEEPEST ? " or more" : "")
        : "Start";
      return { name, colour: theme().ramp[depth], order: depth };
    },
  },
  status: {
    keyOf: stateName,
    describe(name) {
      const order = Object.values(STATE_NAMES).indexOf(name);
      return {
        name,
        colour: [hue(0), theme().neutral, hue(2), hue(1), theme().broken][order] ?? hue(3),
        order,
        total: site.totals[Object.keys(STATE_NAMES)[order]],
      };
    },
  },
};

/** Give each page and section its `colour`, and list the kinds for the legend. */
function colourSite() {
  const scheme = SCHEMES[state.colourBy];
  const kinds = [...groupBy(site.pages, scheme.keyOf)].map(([key, pages]) => ({
    ...scheme.describe(key),
    pages,
  }));
  for (const { pages, colour } of kinds) pages.forEach((page) => (page.colour = colour));
  for (const section of site.allSections) {
    const { colour } = section.pages[0];
    section.colour = section.pages.every((page) => page.colour === colour)
      ? colour
      : theme().neutral;
  }
  site.kinds = kinds.sort((a, b) => a.order - b.order);
}

function channelsOf(colour) {
  return [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
}

/** A colour `share` of the way from one to another. */
function blend(from, to, share) {
  const target = channelsOf(to);
  return `rgb(${channelsOf(from).map((value, at) => Math.round(value + (target[at] - value) * share))})`;
}

/** White or near black, whichever reads better on this colour. */
function inkOn(colour) {
  const [red, green, blue] = channelsOf(colour).map((value) => (value / 255) ** 2.2);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.27 ? THEMES.dark.paper : "#ffffff";
}
