// A download for the result and for every export. A plain link could not carry the key.

import { readExport, readResultFile } from "../api.js";
import { button, el, icon } from "../dom.js";
import { errorBox } from "../errors.js";
import { blobUrl } from "../lifetime.js";
import { progressMeter } from "../meter.js";

const RESULT = "result.json";
const FILES = {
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

export function downloadsPanel(job, result, clock, signal) {
  const body = el("input", { type: "checkbox" });
  const whichCamera = el("small");
  let view = 0;

  async function save(name, meter) {
    const query = name.startsWith("overlay") ? { view, body: body.checked } : {};
    if (name === "overlay.jpg") query.frame = clock.row;
    const file = await (name === RESULT
      ? readResultFile(job.id, signal, meter)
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
      whichCamera.textContent = `Overlays are of the camera on show, ${result.views[index].name}.`;
  }

  const files = Object.entries(FILES).filter(([name]) => result.time_s.length > 1 || name !== "overlay.mp4");
  const node = el(
    "section.card.stack.downloads",
    { tabindex: -1 },
    el("h2", {}, "Downloads"),
    el("ul", {}, files.map(entry)),
    el("label.check", {}, body, "Draw the fitted body in overlays"),
    whichCamera,
  );
  return { node, setView };
}
