// Small helpers for the page's elements and text. A site's text only ever becomes text nodes.

"use strict";
/* exported byId, element, swatch, isOnShow, formatCount, counted, formatRank, formatShare,
   marked */

function byId(id) {
  return document.getElementById(id);
}

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

function swatch(colour) {
  const dot = element("i", { className: "swatch" });
  dot.style.background = colour;
  return dot;
}

/** Whether an element is in the page, and neither it nor anything around it is hidden. */
function isOnShow(node) {
  return (
    node === document.body || (!!node.offsetWidth && getComputedStyle(node).visibility !== "hidden")
  );
}

function formatCount(number) {
  return String(number).replace(/\B(?=(\d{3})+$)/g, ","); // toLocaleString is slow to start
}

function counted(number, noun) {
  return `${formatCount(number)} ${noun}${number === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
}

function formatRank(rank) {
  return rank.toFixed(rank < 10 ? 3 : 2);
}

function formatShare(share) {
  return `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;
}

/** The words stand alone if they can: `index` is not marked in `indexes` when it also comes later. */
function marked(sentence, words) {
  const literal = words.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const alone = sentence.search(new RegExp(`(?<![\\p{L}\\d_])${literal}(?![\\p{L}\\d_])`, "u"));
  const at = alone < 0 ? sentence.indexOf(words) : alone;
  if (!words || at < 0) return [sentence];
  return [sentence.slice(0, at), element("mark", {}, words), sentence.slice(at + words.length)];
}
