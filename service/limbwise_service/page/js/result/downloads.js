// A download for the result and for every export. A plain link could not carry the key.

import { readExport, readResultFile } from "../api.js";
import { blobUrl, button, el, errorBox, icon } from "../dom.js";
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
  "overlay.jpg": "A picture with the skeleton",
};

export function downloadsPanel(job, result, signal) {
  const error = errorBox();
  const body = el("input", { type: "checkbox" });
  const whichCamera = el("small");
  let view = 0;

  async function save(name, meter) {
    const query = name.startsWith("overlay") ? { view, body: body.checked } : {};
    const download = `${result.views[query.view ?? 0].name}.${name}`;
    const blob = await (name === RESULT
      ? readResultFile(job.id, signal)
      : readExport(job.id, name, query, signal, meter));
    el("a", { href: blobUrl(blob, signal), download }).click();
  }

  function entry([name, purpose]) {
    const meter = progressMeter();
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
    error.node,
    el("label.check", {}, body, "Draw the fitted body in overlays"),
    whichCamera,
  );
  return { node, setView };
}
