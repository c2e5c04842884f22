// Saving the view as a PNG, with its heading and legend, at twice the screen's size.

"use strict";
/* global byId, camera, drawForeground, drawMark, drawShapeSample, element, fade, fontOf, groupingNote, isShown,
   legendEntries, linkOpacity, linkStrokes, site, sizeCaption, stepText, theme */
/* exported savePicture */

const PICTURE = { zoom: 2, heading: 72, legend: 260, margin: 24, row: 22, mostRows: 60 };

/** The picture grows to hold the whole legend, however little room the map has on the screen. */
function savePicture() {
  const { zoom, heading, row, mostRows } = PICTURE;
  const { kinds, lists } = legendEntries();
  const drawn = lists.filter(({ sample, pages }) => sample && pages.some(isShown));
  const entries = [...kinds, ...drawn, { name: sizeCaption(), sample: {} }];
  const legend = PICTURE.legend * Math.ceil(entries.length / mostRows);
  const height = Math.max(camera.height, row * (Math.min(entries.length, mostRows) + 1));
  const canvas = element("canvas", {
    width: (legend + camera.width) * zoom,
    height: (heading + height) * zoom,
  });
  const pen = canvas.getContext("2d");
  pen.scale(zoom, zoom);
  pen.save();
  pen.translate(legend, heading + (height - camera.height) / 2);
  drawMap(pen);
  pen.restore();
  drawCaptions(pen, entries, legend + camera.width);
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

function drawCaptions(pen, entries, width) {
  const { heading, legend, margin, row, mostRows } = PICTURE;
  const write = (
    text,
    x,
    y,
    { size = 13, weight = 400, colour = theme().ink, room = legend - 2 * margin } = {},
  ) => {
    Object.assign(pen, {
      font: fontOf({ size, weight }),
      fillStyle: colour,
      textBaseline: "middle",
    });
    pen.fillText(text, x, y, room);
  };
  const room = width - 2 * margin;
  const facts = [byId("summary").textContent, stepText()].filter(Boolean).join(" · ");
  write(byId("site-name").textContent, margin, 26, { size: 20, weight: 700, room });
  write(facts, margin, 48, { colour: theme().faint, room });
  write(groupingNote(), margin, 66, { colour: theme().faint, room });
  entries.forEach((entry, index) => {
    const x = margin + 6 + legend * Math.floor(index / mostRows);
    const y = heading + row * ((index % mostRows) + 1);
    if (entry.sample) drawShapeSample(pen, entry, x, y);
    else drawMark(pen, { x, y, radius: 6, mark: entry });
    write(entry.section?.label ?? entry.name, x + 14, y);
  });
}
