// A download for the result and for every export. A plain link could not carry the key.

import { readExport, readResultFile } from "../api.js";
import { button, el, fill, icon } from "../dom.js";
import { errorBox } from "../errors.js";
import { blobUrl } from "../lifetime.js";
import { progressMeter } from "../meter.js";
import { personName } from "./people.js";

const RESULT = "result.json";
const HOLD_EVERYONE = /^(result|overlay|motion\.glb|coco|openpose)/;
const OF_A_VIDEO = ["report.pdf", "measures.csv", "overlay.mp4"];
const FILES = {
  "report.pdf": "The measures, to hand over",
  "measures.csv": "The measures, for spreadsheets",
  [RESULT]: "Everything, as the API gives it",
  "joints.csv": "Joint positions, for spreadsheets",
  "angles.csv": "Joint angles, for spreadsheets",
  "markers.trc": "Markers, for OpenSim",
  "angles.mot": "Angles, for OpenSim",
  "markers.c3d": "Markers, for gait labs",
  "motion.bvh": "Animation, for Blender",
  "motion.glb": "Animation, for game engines",
  "coco.json": "2D keypoints, as COCO",
  "openpose.zip": "2D keypoints, as OpenPose",
  "overlay.mp4": "The footage with the skeleton",
  "overlay.jpg": "This frame with the skeleton",
};

export function downloadsPanel(job, people, clock, signal) {
  const result = people.subject;
  const everyone = el("input", { type: "checkbox" });
  const heading = el("h2");
  const body = el("input", { type: "checkbox" });
  const whichCamera = el("small");
  let view = 0;

  async function save(name, meter) {
    const query = name.startsWith("overlay") ? { view, body: body.checked } : {};
    if (name === "report.pdf") query.view = view;
    if (name === "overlay.jpg") query.frame = clock.row;
    if (people.several && !(everyone.checked && HOLD_EVERYONE.test(name))) query.person = people.chosen.person;
    const file = await (name === RESULT
      ? readResultFile(job.id, query, signal, meter)
      : readExport(job.id, name, query, signal, meter));
    el("a", { href: blobUrl(file, signal), download: file.name || name }).click();
  }

  function entry([name, purpose]) {
    const [meter, error] = [progressMeter(), errorBox()];
    const label = [icon("download"), el("span", {}, el("strong", {}, name), el("small", {}, purpose))];
    const item = el(
      "li",
      {},
      button("", label, async () => {
        if (item.contains(meter.node)) return;
        meter.say("Preparing");
        item.append(meter.node);
        await error.attempt(() => save(name, meter));
        meter.node.remove();
      }),
      error.node,
    );
    return item;
  }

  function setView(index) {
    view = index;
    if (result.views.length > 1)
      whichCamera.textContent = `Overlays and the report are of the camera on show, ${result.views[index].name}.`;
  }

  const files = Object.entries(FILES).filter(([name]) => result.time_s.length > 1 || !OF_A_VIDEO.includes(name));
  const node = el(
    "section.card.stack.downloads",
    { tabindex: -1 },
    heading,
    el("ul", {}, files.map(entry)),
    el("label.check", {}, body, "Draw the fitted body in overlays"),
    people.several && el("label.check", {}, everyone, "Put everyone in the result, overlays, GLB and 2D keypoints"),
    whichCamera,
  );
  people.on(({ person }) => fill(heading, "Downloads", people.several && ` of ${personName(person)}`), signal);
  return { node, setView };
}
