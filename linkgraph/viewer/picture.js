// Saving the view as a PNG, with its heading and legend, at twice the screen's size.

"use strict";
/* global byId, camera, drawForeground, drawMark, drawShapeSample, element, fade, fontOf,
   legendEntries, linkOpacity, linkStrokes, shortened, site, sizeCaption, stepText, theme */
/* exported savePicture */

const PICTURE = { zoom: 2, heading: 72, legend: 230, margin: 24, row: 22 };

function savePicture() {
  const { zoom, heading, legend } = PICTURE;
  const canvas = element("canvas", {
    width: (legend + camera.width) * zoom,
    height: (heading + camera.height) * zoom,
  });
  const pen = canvas.getContext("2d");
  pen.scale(zoom, zoom);
  pen.save();
  pen.translate(legend, heading);
  drawMap(pen);
  pen.restore();
  drawCaptions(pen);
  Object.assign(pen, { globalCompositeOperation: "destination-over", fillStyle: theme().paper });
  pen.fillRect(0, 0, canvas.width, canvas.height);
  canvas.toBlob((blob) => {
    const href = URL.createObjectURL(blob);
    element("a", {
      href,
      download: `${site.webs[0].name.replace(/[^\w.]+/g, "-").slice(0, 80)}-map.png`,
    }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
}

function drawMap(pen) {
  pen.beginPath();
  pen.rect(0, 0, camera.width, camera.height);
  pen.clip();
  for (const stroke of linkStrokes()) stroke(pen);
  fade(pen, linkOpacity());
  drawForeground(pen);
}

function drawCaptions(pen) {
  const { heading, legend, margin, row } = PICTURE;
  const write = (
    text,
    x,
    y,
    { size = 13, weight = 400, colour = theme().ink, room = legend - x } = {},
  ) => {
    Object.assign(pen, {
      font: fontOf({ size, weight }),
      fillStyle: colour,
      textBaseline: "middle",
    });
    pen.fillText(text, x, y, room);
  };
  const room = legend + camera.width - 2 * margin;
  write(byId("site-name").textContent, margin, 32, { size: 20, weight: 700, room });
  write([byId("summary").textContent, stepText()].filter(Boolean).join(" · "), margin, 56, {
    colour: theme().faint,
    room,
  });
  const { kinds, shapes } = legendEntries();
  const entries = [
    ...kinds.slice(0, Math.max(1, camera.height / row - shapes.length - 3)),
    ...shapes,
  ];
  entries.forEach((entry, index) => {
    const [x, y] = [margin + 6, heading + row * (index + 1)];
    if (entry.sample) drawShapeSample(pen, entry, x, y);
    else drawMark(pen, { x, y, radius: 6, mark: entry });
    write(shortened(entry.name), x + 14, y);
  });
  write(sizeCaption(), margin, heading + row * (entries.length + 1.3), { colour: theme().faint });
}
