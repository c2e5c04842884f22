// Three bar charts. They are lists of text with a bar in each row, so they print and read aloud.

"use strict";
/* global counted, element, formatCount, greatest, meter, plainUrl, report, shareText, sum, tag,
   viewHeading */
/* exported chartsView */

const STATUSES = {
  fetched: ["Working pages", ""],
  file: ["Files, such as PDFs", "quiet"],
  redirect: ["Redirects", "quiet"],
  error: ["Errors", "fault"],
  blocked: ["Closed to robots", "quiet"],
  queued: ["Not visited yet", "quiet"],
};

function chartsView() {
  const heading = viewHeading(
    "The shape of the site",
    "How its pages lie, and where its links lead.",
  );
  const charts = report.coverage.fetched
    ? [depthChart(), statusChart(), rankChart()]
    : [statusChart()];
  return [heading, tag("div", "charts", ...charts)];
}

function chart(id, title, finding, ...parts) {
  const caption = element("figcaption", {}, element("h3", {}, title), element("p", {}, finding));
  return element("figure", { id, className: "sheet" }, caption, ...parts);
}

function countBars(rows) {
  const most = greatest(rows, (row) => row.count) || 1;
  const bar = ({ label, count, look }) =>
    element(
      "li",
      {},
      element("span", {}, label),
      meter(count / most, look),
      element("b", {}, formatCount(count)),
    );
  return tag("ul", "bars", ...rows.map(bar));
}

function depthChart() {
  const { pages, goesDeeper, unreached } = report.charts.depth;
  const rows = pages.map((count, depth) => ({
    label: depth ? counted(depth, "click") : "The start",
    count,
    look: depth > report.maxDepth ? "warning" : "",
  }));
  if (goesDeeper) rows.at(-1).label += " or more";
  if (unreached) rows.push({ label: "No way there", count: unreached, look: "warning" });
  const clicks = Math.max(0, Math.min(report.maxDepth, pages.length - 1 - goesDeeper));
  const near = sum(pages.slice(0, clicks + 1), (count) => count) / report.coverage.fetched;
  const finding = clicks
    ? `${shareText(near)} of the pages are within ${counted(clicks, "click")} of the start.`
    : "Readers set out from the start page.";
  const rest = near < 1 ? " The rest, in amber, are hard to find." : "";
  return chart("depth", "Clicks from the start page", finding + rest, countBars(rows));
}

function statusChart() {
  const counts = report.charts.status;
  const rows = Object.entries(STATUSES)
    .map(([status, [label, look]]) => ({ label, look, count: counts[status] }))
    .filter((row) => row.count || row.look === "fault");
  const total = sum(rows, (row) => row.count);
  const finding = `Of ${counted(total, "address")} within the site, ${counts.error ? formatCount(counts.error) : "none"} gave an error.`;
  return chart("status", "How the addresses answered", finding, countBars(rows));
}

function rankChart() {
  const rows = report.charts.sections.map((section) => ({
    ...section,
    name: sectionName(section),
    size: section.pages / report.coverage.fetched,
  }));
  const most = greatest(rows, (row) => Math.max(row.share, row.size));
  const bar = ({ name, pages, share, size }) =>
    element(
      "li",
      {},
      element("span", { title: name }, name),
      element("div", {}, meter(share / most), meter(size / most, "quiet thin")),
      element("b", {}, shareText(share)),
      element("small", {}, counted(pages, "page")),
    );
  const key = tag(
    "p",
    "key",
    meter(1),
    "share of the rank",
    meter(1, "quiet thin"),
    "share of the pages",
  );
  const finding =
    "Where the upper bar is the longer, the site’s links favour that section. " +
    "Where it is the shorter, its pages get less attention than most.";
  return chart(
    "sections",
    "Where the rank goes",
    finding,
    key,
    tag("ul", "bars", ...rows.map(bar)),
  );
}

/** A section is a folder, the pages whose names begin alike, or one page. */
function sectionName({ prefix, best, pages }) {
  if (prefix === undefined) return "All other pages";
  const { depth, name } = report.pages[best];
  if (pages === 1)
    return depth === 0 && report.charts.depth.pages[0] === 1 ? "The start page" : name;
  const [address, root] = [plainUrl(prefix), plainUrl(report.root ?? "")];
  const path = root && address.startsWith(root) ? address.slice(root.length - 1) : address;
  return path.endsWith("/") ? path : `Pages named ${path.replace(/^\//, "")}…`;
}
