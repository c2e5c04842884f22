// Watching PageRank converge. Each page's rank at each step comes from spider.js.

"use strict";
/* global byId, clamp, foldedRadius, radiusFor, site, state, sum, update, watch */
/* exported startReplay, rankShown, sizeMarks, stepBy, togglePlay, stepText */

const FIRST_STEP_MS = 1100;

let playFrame = null;

function startReplay() {
  byId("replay").hidden = !canReplay();
  byId("step-slider").max = site.changes.length;
  byId("step-slider").oninput = ({ target }) => showStep(target.valueAsNumber);
  byId("step-back").onclick = () => stepBy(-1);
  byId("step-on").onclick = () => stepBy(1);
  byId("play").onclick = togglePlay;
  byId("end-replay").onclick = () => showStep(null);
  watch(["step"], showReplayControls);
}

function canReplay() {
  return site.changes.length > 0 && site.pages.length > 1;
}

/** The stored rank, or the rank at the step on show. */
function rankShown(page) {
  if (state.step === null) return page.rank;
  const [before, after] = [page.steps[Math.floor(state.step)], page.steps[Math.ceil(state.step)]];
  return before + (after - before) * (state.step % 1);
}

/** Set the radius that each mark is drawn with, which differs from its own during a replay. */
function sizeMarks() {
  const replaying = state.step !== null;
  const average = replaying ? sum(site.pages, (page) => page.steps.at(-1)) / site.pages.length : 0;
  for (const page of site.pages)
    page.shownRadius = replaying ? radiusFor(rankShown(page), average) : page.radius;
  for (const [section, pages] of state.scene.members) {
    section.shownRadius = state.folded.has(section)
      ? foldedRadius(pages, (page) => page.shownRadius)
      : null;
  }
}

function showStep(step) {
  cancelAnimationFrame(playFrame);
  playFrame = null;
  update({ step });
  showReplayControls();
}

function stepBy(steps) {
  if (!canReplay()) return;
  showStep(state.step === null ? 0 : clamp(Math.round(state.step) + steps, 0, site.changes.length));
}

function togglePlay() {
  if (!canReplay()) return;
  if (playFrame) return showStep(Math.round(state.step));
  const last = site.changes.length;
  // It starts before step 0, to linger there.
  let position = state.step === null || state.step === last ? -0.7 : state.step;
  let before = performance.now();
  const advance = () => {
    // Later steps change less, so they go by faster.
    position += ((performance.now() - before) / FIRST_STEP_MS) * (1 + Math.max(position, 0) / 3);
    before = performance.now();
    if (position >= last) return showStep(last);
    playFrame = requestAnimationFrame(advance);
    update({ step: Math.max(position, 0) });
  };
  advance();
  showReplayControls();
}

function stepText() {
  if (state.step === null) return "";
  const step = Math.round(state.step);
  if (!step) return "Start: every page has rank 1.0";
  return `Iteration ${step} of ${site.changes.length} · average change ${site.changes[step - 1]}`;
}

function showReplayControls() {
  const idle = state.step === null;
  byId("step-text").textContent = stepText();
  byId("step-slider").value = Math.round(state.step);
  byId("step-slider").hidden = byId("end-replay").hidden = idle;
  byId("play").textContent = playFrame ? "Pause" : idle ? "Watch PageRank" : "Play";
}
