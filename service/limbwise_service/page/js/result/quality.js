// How far to trust a result: its metrics and warnings.

import { button, el } from "../dom.js";
import { inPageWords } from "../errors.js";
import { isKnown } from "../skeleton.js";
import { counted, labelOf, timecode } from "../words.js";
import { stretches } from "./transport.js";

// [key, label, decimals, unit, meaning]
const FIT = [
  ["silhouette_overlap", "Silhouette overlap", 2, "", "Of the fitted body and the person’s outline; 1 is the best."],
  ["edge_distance_px", "Edge distance", 1, "px", "From the body’s outline to the nearest edge."],
  ["reprojection_px", "Reprojection", 1, "px", "From the joints to the keypoints in the picture."],
];
const REFERENCE = [
  ["aligned_mm", "Aligned error", 0, "mm", "After fitting each frame to the reference."],
  ["rooted_mm", "Rooted error", 0, "mm", "Relative to the hips."],
  ["world_mm", "World error", 0, "mm", "In the calibration’s world."],
  ["e2d_pct", "2D error", 1, "%", "In the picture, as a share of body height."],
  ["pck_pct", "Joints on target", 0, "%", "Within 5% of body height in the picture."],
];
// Where a warning's code does not read well as its title.
const TITLES = { scene_cut: "Cut in the video", maybe_turned: "Perhaps on its side" };
const TURNS_DEG = [0, 90, 180, 270];
const MOST_LINKS = 6;

const titleOf = (code) => TITLES[code] ?? labelOf(code);

function figure(label, value, unit, meaning) {
  return el("div", { title: meaning }, el("dt", {}, label), el("dd", {}, value, unit && el("small", {}, ` ${unit}`)));
}

function figures(metrics, table) {
  return table
    .filter(([key]) => metrics?.[key] != null)
    .map(([key, label, decimals, unit, meaning]) => figure(label, metrics[key].toFixed(decimals), unit, meaning));
}

function medianRadius_m(radius90_m) {
  const radii = [];
  for (const row of radius90_m) for (const radius of row) if (radius !== null) radii.push(radius);
  return Float32Array.from(radii).sort()[radii.length >> 1];
}

/** The job's mark and poses are dropped, since they were in the picture as it is turned now. */
function turnButtons({ rotate_deg: now_deg = 0 }, rerun) {
  const turn = (rotate_deg) => rerun({ options: { rotate_deg, subject: null }, initial_pose: null });
  const buttons = TURNS_DEG.filter((to_deg) => to_deg !== now_deg).map((to_deg) =>
    button(".chip.strong", `${to_deg}°`, () => turn(to_deg)),
  );
  return el("div.actions", {}, el("small", {}, "Run again, turned clockwise by"), buttons);
}

function warning({ code, message, frames }, clock, showRow, remedy) {
  const found = clock.last > 0 ? stretches(frames) : [];
  const links = found
    .slice(0, MOST_LINKS)
    .map(([row]) => button(".chip", timecode(clock.time_s[row]), () => showRow(row)));
  const rest = found.length > MOST_LINKS && el("small", {}, `and ${found.length - MOST_LINKS} more`);
  const title = el(
    "strong",
    {},
    titleOf(code),
    found.length > 0 && el("small", {}, ` · ${counted(frames.length, "frame")}`),
  );
  const times = found.length > 0 && el("div.actions", {}, links, rest);
  return el("li", {}, title, el("p.muted", {}, inPageWords(message)), times, remedy);
}

/** `showRow` gets the row of a warning's time that was pressed. `corrected` is shown below the figures. */
export function qualityPanel({ xyz_m, radius90_m, metrics, warnings, run }, clock, showRow, rerun, corrected) {
  const found_pct = (100 * xyz_m.filter((points) => points.some(isKnown)).length) / xyz_m.length;
  const radius_m = medianRadius_m(radius90_m);
  const errors = figures(metrics.reference, REFERENCE);
  return el(
    "section.card.stack",
    {},
    el("h2", {}, "Quality"),
    el(
      "dl.figures",
      {},
      clock.last > 0 && figure("Person found", String(Math.floor(found_pct)), "%", "Of the frames."),
      radius_m &&
        figure(
          "Uncertainty",
          (100 * radius_m).toFixed(1),
          "cm",
          "The median radius that holds the true joint nine times in ten.",
        ),
      figures(metrics.fit, FIT),
    ),
    errors.length > 0 && [el("h3", {}, "Against the reference"), el("dl.figures", {}, errors)],
    corrected,
    warnings.length > 0 && [
      el("h3", {}, "Warnings"),
      el(
        "ul.warnings",
        {},
        warnings.map((each) =>
          warning(each, clock, showRow, each.code === "maybe_turned" && turnButtons(run.options, rerun)),
        ),
      ),
    ],
  );
}

/** Names the warnings of the frame on show. */
export function warningFlag(people, clock, signal) {
  const node = el("div.flag");
  people.on(({ warnings }, showing) => {
    const timed = warnings.map(({ code, frames }) => ({ name: titleOf(code), rows: new Set(frames) }));
    const show = (row) => {
      node.textContent = timed
        .filter(({ rows }) => rows.has(row))
        .map(({ name }) => name)
        .join(" · ");
    };
    clock.on("row", show, showing);
  }, signal);
  return node;
}
