// The first screen: how the site is doing, what to do first, and what was not checked.

"use strict";
/* global KINDS, RANK_IN_WORDS, badge, counted, element, formatCount, gainText, kindCounted,
   listRow, meter, plainUrl, report, shareText, shortUrl, sum, tag */
/* exported summaryView, findingsIn, unlisted */

const FIRST_STEPS = 4;
// Shares of the pages.
const MOST_IN_GOOD_SHAPE = 0.02; // with any fault
const MOST_WHEN_SOUND = 0.2; // with a fault that is no template's, and worse than a missing heading

function summaryView() {
  const [urgent, notes] = [true, false].map((is) =>
    report.steps.filter((step) => hasStake(step) === is).map(findingStep),
  );
  // A plan that gains rank is worth more than a note, and one that does not is worth less.
  const plan = report.plan.links.length ? [planStep()] : [];
  const steps = [...urgent, ...(report.plan.together ? [...plan, ...notes] : [...notes, ...plan])];
  const firstSteps = steps.length > 0 && [
    element("h3", {}, urgent.length ? "Do these first" : "Worth a look"),
    tag("ol", "steps", ...steps.slice(0, FIRST_STEPS)),
    steps.length > FIRST_STEPS &&
      tag("p", "later", element("a", { href: "#findings" }, "See all the findings")),
  ];
  return [
    tag("div", "verdict", element("h2", {}, verdict()), element("p", {}, explanation())),
    figures(),
    tag(
      "div",
      "columns",
      firstSteps && element("div", {}, ...firstSteps),
      element(
        "aside",
        {},
        ...caveats("Not checked", notChecked()),
        ...caveats("Left out of this report", leftOut()),
        element("h3", {}, "What rank means"),
        element(
          "p",
          {},
          RANK_IN_WORDS,
          report.isContentRank && " Here, menus and footers do not count.",
          report.isPersonalRank && " Here, readers are taken to set out from a few chosen pages.",
        ),
      ),
    ),
  ];
}

function findingsIn(kinds) {
  return sum(kinds, (kind) => kind.findings);
}

/** How many jobs are counted, but have no row. */
function unlisted(kinds = report.work) {
  return sum(kinds, (kind) => kind.jobs - kind.rows.length);
}

function faultKinds(kinds = report.work) {
  return kinds.filter((kind) => kind.isFault);
}

function verdict() {
  const { coverage, faulty } = report;
  const faults = findingsIn(faultKinds());
  // A check that has seen only a part cannot vouch for the site.
  const isPartial =
    coverage.unfinished || coverage.without_html || coverage.skipped_faults || coverage.ignored;
  if (coverage.saw_nothing) return "The site could not be checked";
  if (isPartial) return `${faults ? counted(faults, "fault") : "No faults"} in what was checked`;
  if (!faults) return "Nothing was found broken";
  let health = "needs attention";
  if (faulty.grave < MOST_WHEN_SOUND * coverage.fetched) health = "is mostly sound";
  if (faulty.all < MOST_IN_GOOD_SHAPE * coverage.fetched) health = "is in good shape";
  return `The site ${health}, with ${counted(faults, "fault")} to mend`;
}

function explanation() {
  const { coverage, faulty, changes } = report;
  if (coverage.is_blind) return "The start page is empty until its scripts run, and has no links.";
  if (coverage.saw_nothing) return "No page could be read, so this report says nothing about them.";
  const inTemplates = sum(faultKinds(report.steps), (step) => (step.isTemplate ? step.jobs : 0));
  const pages = counted(coverage.fetched, "page");
  const own = `${formatCount(faulty.own)} of the ${pages} ${faulty.own === 1 ? "has" : "have"}`;
  const reach = faulty.all >= coverage.fetched ? "every page" : counted(faulty.all, "page");
  const hasRepeats = faulty.all > faulty.own;
  const sentences = [
    !faulty.all && `The check covered ${pages}.`,
    hasRepeats &&
      `Faults reach ${reach}, but those that the templates repeat take only ${counted(inTemplates, "edit")}.`,
    faulty.own &&
      `${hasRepeats ? "Apart from those, " : ""}${own} a link, an image or a file that does not work.`,
    changes &&
      `Since the earlier check: ${counted(findingsIn(faultKinds(changes.new)), "new fault")}, and ${formatCount(findingsIn(faultKinds(changes.mended)))} mended.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

function figures() {
  const faults = findingsIn(faultKinds());
  const figure = (href, number, noun, meaning, className = "") =>
    element(
      "a",
      { href, className },
      element("b", {}, formatCount(number)),
      element("span", {}, noun + (number === 1 ? "" : "s")),
      element("small", {}, meaning),
    );
  const { links } = report.plan;
  return tag(
    "div",
    "figures",
    figure("#charts", report.coverage.fetched, "page", "read and checked"),
    figure("#findings", faults, "fault", "broken for readers", faults ? "fault" : ""),
    figure("#findings", findingsIn(report.work) - faults, "note", "not broken, worth a look"),
    links.length > 0 && figure("#plan", links.length, "new link", "suggested in the link plan"),
  );
}

/** Most notes put no rank in danger, though their pages may hold more of it than any fault's. */
function hasStake(step) {
  return step.isFault || Boolean(KINDS[step.kind].losesRank);
}

function findingStep(step) {
  const { verb, why } = KINDS[step.kind];
  const { rows } = report.work.find((kind) => kind.kind === step.kind);
  const example = rows.find((row) => row.isTemplate === step.isTemplate);
  const isRepeat = report.steps.find((other) => other.kind === step.kind) !== step;
  const isOnEachPage = step.isAboutPages && step.isTemplate;
  const count = isOnEachPage ? step.pages : step.jobs;
  const things = kindCounted(step.kind, count).replace(" ", isRepeat ? " more " : " ");
  const title = `${verb} ${things}${step.isTemplate && !isOnEachPage ? " in the template" : ""}`;
  const named = example && ((step.isAboutPages && example.page?.name) || shortUrl(example.url));
  const facts = [
    step.pages > (step.isAboutPages ? count : 0) && `On ${counted(step.pages, "page")}`,
    isOnEachPage
      ? `${counted(step.jobs, "edit")} in the template`
      : named && (step.jobs > 1 ? `For example, ${named}` : named),
  ];
  const stake = hasStake(step)
    ? [
        element("b", {}, shareText(step.share)),
        meter(step.share, step.isFault ? "fault" : ""),
        element("small", {}, "of rank at stake"),
      ]
    : [badge("Note"), element("small", {}, "not broken")];
  return stepRow(
    element("a", { href: `#findings=${step.kind}` }, title),
    !isRepeat && why,
    facts.filter(Boolean).join(" · "),
    ...stake,
  );
}

function planStep() {
  const { links, together } = report.plan;
  return stepRow(
    element("a", { href: "#plan" }, `Add ${counted(links.length, "link")}`),
    "Some pages touch on another page’s subject without linking to it.",
    `${links.length > 1 ? "For example, from" : "From"} ${links[0].source.name} to ${links[0].target.name}`,
    together && tag("b", "gain", gainText(together.before, together.after)),
    together && element("small", {}, `rank for ${counted(together.pages, "page")}`),
  );
}

function stepRow(title, why, facts, ...stake) {
  const text = [
    element("h4", {}, title),
    why && element("p", {}, why),
    element("small", {}, facts),
  ];
  return listRow(text, stake);
}

function caveats(title, lines) {
  const items = lines.filter(Boolean).map((text) => element("li", {}, text));
  return items.length ? [element("h3", {}, title), tag("ul", "caveats", ...items)] : [];
}

function notChecked() {
  const c = report.coverage;
  const addresses = (number) => counted(number, "address");
  const offsite = c.offsite - c.offsite_checked;
  const skipped = c.skipped.map((kind) => KINDS[kind].names[1]);
  const sought = Object.keys(KINDS).filter((kind) => !c.skipped.includes(kind));
  return [
    c.unfinished &&
      `The check stopped before the end${c.queued + c.stale ? `, with ${addresses(c.queued + c.stale)} still to visit` : ""}. There may be more faults.`,
    offsite > 0 && `${addresses(offsite)} on other sites.`,
    c.without_html &&
      `Images, files and links to headings on ${counted(c.without_html, "page")} whose text was not stored.`,
    c.shells && `Links on ${counted(c.shells, "page")} with no content until scripts run.`,
    c.blocked && `${addresses(c.blocked)} that the site closes to robots.`,
    c.left_out && `${addresses(c.left_out)} excluded from the check.`,
    c.unchecked && `${formatCount(c.unchecked)} of the site’s images and files.`,
    c.passing && `${addresses(c.passing)} failed in a way that may pass, so try again later.`,
    ...Object.keys(c.traps).map((pattern) => `An endless run of pages at ${plainUrl(pattern)}.`),
    ...c.catch_alls.map(
      (origin) => `Missing pages on ${plainUrl(origin)}, which answers every address with a page.`,
    ),
    !c.sought_orphans && "Pages that nothing links to, since no sitemap was read to find them.",
    skipped.length > 0 &&
      (skipped.length <= sought.length
        ? `Not looked for: ${skipped.join("; ")}.`
        : `Anything but: ${sought.map((kind) => KINDS[kind].names[1]).join("; ")}.`),
    "Wording, speed, accessibility, and links from other sites to this one.",
  ];
}

function leftOut() {
  const { coverage, plan, map } = report;
  const cut = unlisted();
  return [
    coverage.ignored && `${counted(coverage.ignored, "finding")} that its author chose to ignore.`,
    cut && `${counted(cut, "finding")} with the least at stake: counted, but not listed.`,
    plan.leftOut && `The link plan, since ${plan.leftOut}.`,
    map.leftOut && `The map, since ${map.leftOut}.`,
  ];
}
