// A result: footage, 3D view and plots on one clock, then one person's measures, figures and downloads.

import { button, el, fill, icon } from "../dom.js";
import { counted, duration } from "../words.js";
import { angleTable, pairedAngles } from "./angles.js";
import { Clock } from "./clock.js";
import { correctFrame, correctionLinks } from "./correction.js";
import { downloadsPanel } from "./downloads.js";
import { footagePanel } from "./footage.js";
import { measureCards } from "./measures.js";
import { People, peopleBar } from "./people.js";
import { plotsPanel } from "./plots.js";
import { qualityPanel, warningFlag } from "./quality.js";
import { scenePanel } from "./scene.js";
import { transport } from "./transport.js";

function legend({ contact = {} }) {
  const key = (kind, label) => el(`span.${kind}`, {}, label);
  const sides = [key("left", "Left"), key("right", "Right"), key("unseen", "Hidden")];
  return el("small.corner.legend", {}, sides, Object.keys(contact).length > 0 && key("contact", "Contact"));
}

/**
 * Fills `node`, and gives the `facts` and the `actions` for the job's heading. `again.send(changes, signal)` makes a
 * new job of this one and shows it; `again.attempt(changes)` also shows its error.
 */
export function showResult(node, job, result, signal, again) {
  const { time_s, warnings, run } = result;
  const [clock, people] = [new Clock(time_s, signal), new People(result)];
  const moving = clock.last > 0;
  const downloads = downloadsPanel(job, people, clock, signal);
  let view = 0;
  const footage = footagePanel(job, people, clock, signal, (index) => downloads.setView((view = index)));
  footage.querySelector(".stage").append(legend(result), warningFlag(people, clock, signal));
  const showRow = (row) => {
    clock.seek(row);
    footage.scrollIntoView();
  };
  // The play bar sticks only within this, and so never lies over what follows.
  const player = el(
    "div.stack",
    {},
    peopleBar(people, clock, showRow, again.attempt, signal),
    el("div.viewers", {}, footage, scenePanel(people, clock, signal)),
    moving && [transport(clock, people, signal), plotsPanel(people, clock, signal)],
  );
  const [details, corrected] = [el("div.details"), correctionLinks(job, clock, showRow, signal)];
  const correct = button("", [icon("edit"), moving ? "Correct this frame" : "Correct the pose"], () => {
    clock.play(false);
    correctFrame(job, result, view, clock.row, again.send, signal);
  });
  const measures = el("div.measures");
  people.on((person, showing) => {
    const cards = measureCards(person.measures, (at_s) => showRow(clock.rowAt(at_s)), showing);
    fill(measures, cards.activities);
    const isSubject = person === result;
    const quality = qualityPanel(person, clock, showRow, again.attempt, isSubject && corrected);
    fill(details, quality, cards.range ?? angleTable(pairedAngles(person), !moving), downloads.node);
    correct.disabled = !isSubject; // A pose also says whom to follow.
    correct.title = isSubject ? "" : "Only the subject can be corrected.";
  }, signal);
  fill(node, player, measures, details);
  if (moving && !matchMedia("(prefers-reduced-motion: reduce)").matches) clock.play(true);

  const height_m = result.height_m ?? run.options.height_m;
  const facts = [
    counted(time_s.length, "frame"),
    moving && duration(time_s.at(-1) - time_s[0]),
    result.views.length > 1 && counted(result.views.length, "camera"),
    result.views.some(({ camera_path }) => camera_path) && "moving camera",
    people.several ? `${people.fitted.length} people` : height_m && `${height_m.toFixed(2)} m tall`,
    run.method,
    warnings.length > 0 && counted(warnings.length, "warning"),
  ];
  const showDownloads = () => {
    downloads.node.focus({ preventScroll: true });
    downloads.node.scrollIntoView();
  };
  return {
    facts: facts.filter(Boolean),
    actions: [correct, button("", [icon("download"), "Downloads"], showDownloads)],
  };
}
