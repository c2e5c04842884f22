// Every call to D3 (version 3), so that another version means changing only this file.

"use strict";
/* global d3 */
/* exported simulate, listenForZoom */

/** Let `bodies` ({x, y}) repel each other and `springs` ({source, target, strength}) pull. */
function simulate(bodies, springs, ticks) {
  const force = d3.layout.force().nodes(bodies).links(springs).size([0, 0]);
  // Where few ticks are asked for, time matters more than the exact push of far bodies.
  force.theta(ticks < 10 ? 1.6 : 0.95);
  force.charge(-60).gravity(0.16).friction(0.8).linkDistance(18);
  force.linkStrength((spring) => spring.strength).start();
  // Ticking by hand, not by D3's timer, gives the same layout on every load.
  for (let tick = 0; tick < ticks; tick++) force.alpha(0.012 + 0.14 * (1 - tick / ticks)).tick();
  force.stop();
}

/** Report the wheel, drags and pinches as views ({x, y, scale}). Returns a way to set the view. */
function listenForZoom(element, onView) {
  const zoom = d3.behavior.zoom().duration(0);
  let current;
  const setView = (view) => zoom.translate([view.x, view.y]).scale(view.scale);
  zoom.on("zoom", () => {
    // D3 takes any two quick taps for a double tap, however far apart they are.
    if (d3.event.sourceEvent?.type === "touchstart") return setView(current);
    const [x, y] = d3.event.translate;
    onView((current = { x, y, scale: d3.event.scale }));
  });
  d3.select(element).call(zoom).on("dblclick.zoom", null);
  return (view, scales) => {
    zoom.scaleExtent(scales);
    setView((current = { ...view }));
  };
}
