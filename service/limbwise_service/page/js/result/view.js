// A result: footage, 3D view and plots on one clock, then its figures and downloads.

import { button, el, fill, icon } from "../dom.js";
import { counted, duration } from "../words.js";
import { angleTable, pairedAngles } from "./angles.js";
import { Clock } from "./clock.js";
import { downloadsPanel } from "./downloads.js";
import { footagePanel } from "./footage.js";
import { plotsPanel } from "./plots.js";
import { qualityPanel, warningFlag } from "./quality.js";
import { scenePanel } from "./scene.js";
import { transport } from "./transport.js";

function legend() {
  const key = (kind, label) => el(`span.${kind}`, {}, label);
  return el("small.corner.legend", {}, key("left", "Left"), key("right", "Right"), key("unseen", "Hidden"));
}

/** Fills `node`, and gives the `facts` and the `action` for the job's heading. */
export function showResult(node, job, result, signal) {
  const { time_s, warnings, run } = result;
  const clock = new Clock(time_s, signal);
  const moving = clock.last > 0;
  const pairs = pairedAngles(result.angles_deg, result.angles90_deg);
  const downloads = downloadsPanel(job, result, clock, signal);
  const footage = footagePanel(job, result, clock, signal, downloads.setView);
  footage.querySelector(".stage").append(legend(), warningFlag(warnings, clock));
  const showRow = (row) => {
    clock.seek(row);
    footage.scrollIntoView();
  };
  // The play bar sticks only within this, and so never lies over what follows.
  const player = el(
    "div.stack",
    {},
    el("div.viewers", {}, footage, scenePanel(result, clock, signal)),
    moving && [transport(clock, warnings, signal), plotsPanel(pairs, clock, warnings, signal)],
  );
  const details = [qualityPanel(result, clock, showRow), angleTable(pairs, !moving), downloads.node];
  fill(node, player, el("div.details", {}, details));
  if (moving && !matchMedia("(prefers-reduced-motion: reduce)").matches) clock.play(true);

  const height_m = result.height_m ?? run.options.height_m;
  const facts = [
    counted(time_s.length, "frame"),
    moving && duration(time_s.at(-1) - time_s[0]),
    result.views.length > 1 && counted(result.views.length, "camera"),
    height_m && `${height_m.toFixed(2)} m tall`,
    run.method,
    warnings.length > 0 && counted(warnings.length, "warning"),
  ];
  const showDownloads = () => {
    downloads.node.focus({ preventScroll: true });
    downloads.node.scrollIntoView();
  };
  return { facts: facts.filter(Boolean), action: button("", [icon("download"), "Downloads"], showDownloads) };
}
