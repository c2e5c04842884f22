// Watching PageRank converge. Each page's rank at each step comes from spider.js. If the stored
// ranks have settled they are the last step, which stands for all the iterations that are left.

"use strict";
/* global byId, clamp, foldedRadius, radiusFor, site, state, sum, update, watch */
/* exported startReplay, rankShown, sizeMarks, stepBy, togglePlay, stepText, stepName */

const FIRST_STEP_MS = 1100;
const TOO_SMALL_TO_SEE = 1e-4;

let playFrame = null;

function startReplay() {
  byId("replay").hidden = !canReplay();
  byId("step-slider").max = lastStep();
  byId("step-slider").oninput = ({ target }) => showStep(target.valueAsNumber);
  byId("step-back").onclick = () => stepBy(-1);
  byId("step-on").onclick = () => stepBy(1);
  byId("play").onclick = togglePlay;
  byId("end-replay").onclick = () => {
    showStep(null);
    byId("play").focus();
  };
  watch(["step"], showReplayControls);
}

function canReplay() {
  return site.changes.length > 0 && site.pages.length > 1;
}

function lastStep() {
  return site.changes.length + (site.settled ? 1 : 0);
}

/** The stored rank, or the rank at the step on show. */
function rankShown(page) {
  if (state.step === null) return page.rank;
  const [before, after] = [Math.floor, Math.ceil].map(
    (round) => page.steps[round(state.step)] ?? page.rank,
  );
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
  showStep(state.step === null ? 0 : clamp(Math.round(state.step) + steps, 0, lastStep()));
}

function togglePlay() {
  if (!canReplay()) return;
  if (playFrame) return showStep(Math.round(state.step));
  const last = lastStep();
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

/** The step on show in a word or two, or nothing while the ranks on show are the stored ones. */
function stepName() {
  if (state.step === null || Math.round(state.step) > site.changes.length) return "";
  return `iteration ${Math.round(state.step)}`;
}

function stepText() {
  if (state.step === null) return "";
  const [step, steps] = [Math.round(state.step), site.changes.length];
  if (!step) return "Start: every page has rank 1.0";
  if (step > steps) return "Settled: these are the stored ranks";
  return `Iteration ${step} of ${steps} · average change ${site.changes[step - 1]}`;
}

/** Why the replay's last numbers may not be the table's. */
function endNote() {
  if (state.step !== lastStep()) return "";
  const [steps, isCutShort] = [site.changes.length, site.changes.at(-1) >= TOO_SMALL_TO_SEE];
  if (site.settled) return `The replay skips the iterations after number ${steps}.`;
  const notes = [
    isCutShort && `The replay is cut short at ${steps} iterations, and these ranks still move.`,
    site.ranked &&
      site.settled === false &&
      "The stored ranks have not settled, so the table differs. Run sprank.py, then spjson.py.",
  ];
  return notes.filter(Boolean).join(" ");
}

function showReplayControls() {
  const idle = state.step === null;
  byId("step-text").textContent = stepText();
  byId("step-note").textContent = idle ? "" : endNote();
  byId("step-slider").value = Math.round(state.step);
  byId("stepping").hidden = byId("step-card").hidden = idle;
  byId("play").textContent = playFrame ? "Pause" : idle ? "Watch PageRank" : "Play";
}
