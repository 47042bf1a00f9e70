// Correcting a frame: the pose editor on the fitted skeleton, and a rerun with one more exact pose.

import { readExport, readFrames, readPoses } from "../api.js";
import { poseHandles } from "../compose/handles.js";
import { correctionOf, standingJoints, swapSides } from "../compose/pose.js";
import { zoomable } from "../compose/zoom.js";
import { button, el, fill } from "../dom.js";
import { errorBox } from "../errors.js";
import { blobUrl, latestOnly, onAbort } from "../lifetime.js";
import { progressMeter } from "../meter.js";
import { sidesNote } from "../sides.js";
import { isKnown, overlay } from "../skeleton.js";
import { counted, timecode } from "../words.js";

const isOn = (pose, view, frame) => (pose.view ?? 0) === view && (pose.frame ?? 0) === frame;

/** The skeleton to start from: the row's own, else that of the nearest row which has one, with the earlier correction. */
function startingPose({ joints, views }, view, row, earlier) {
  const { xy_px, size } = views[view];
  const found = [...xy_px.keys()].filter((each) => xy_px[each].some(isKnown));
  const nearest = found.reduce((a, b) => (Math.abs(b - row) < Math.abs(a - row) ? b : a), found[0]);
  const start = nearest === undefined ? standingJoints(size) : { joints, points_px: [...xy_px[nearest]] };
  // A rough pose is replaced by this one, which must then say as much about the body.
  const pose = {
    ...start,
    dragged: new Set(),
    proposed: nearest === row && !(earlier && !earlier.exact),
    swapped: false,
  };
  for (const [name, point_px] of Object.entries(earlier?.exact ? (earlier.xy_px ?? {}) : {})) {
    const joint = pose.joints.indexOf(name);
    if (joint < 0 || !point_px) continue;
    pose.points_px[joint] = point_px;
    pose.dragged.add(joint);
  }
  return pose;
}

/** Opens the editor on a row of the subject's result. `rerun(changes, signal)` makes the new job and shows it. */
export function correctFrame(job, result, view, row, rerun, parent) {
  const next = latestOnly(parent);
  const signal = next();
  const nextDrawing = latestOnly(signal);
  const [error, meter] = [errorBox(), progressMeter()];
  const stage = el("div.stage.posing");
  const [hint, tools] = [el("p.muted", { role: "status" }), el("div.actions")];
  const cancel = button("", "Cancel", () => dialog.close());
  const title =
    result.time_s.length > 1 ? `Correct frame ${row}, at ${timecode(result.time_s[row])}` : "Correct the pose";
  const dialog = el(
    "dialog.correction",
    { "aria-label": title, onclose: next },
    el("div.stack", {}, el("h2", {}, title), stage, hint, error.node, tools),
  );

  function edit(picture, poses, frame) {
    const { size } = result.views[view];
    const earlier = poses.find((each) => isOn(each, view, frame));
    const kept = poses.filter((each) => each !== earlier);
    const pose = startingPose(result, view, row, earlier);

    function draw() {
      const handles = overlay(size);
      const layers = el("div.layers", {}, picture, handles);
      fill(stage, layers);
      poseHandles(handles, size, pose);
      stage.append(el("div.zoom", {}, zoomable(stage, layers, size, pose.points_px, nextDrawing())));
    }

    async function send(initial_pose) {
      tools.inert = true;
      await error.attempt(() => rerun({ initial_pose }, signal));
      tools.inert = false;
    }

    function run() {
      if (pose.dragged.size || pose.swapped) send([...kept, correctionOf(pose, view, frame)]);
      else error.show(new Error("Nothing is corrected yet. Drag a joint to where it belongs."));
    }

    const swap = () => {
      swapSides(pose);
      draw();
    };
    const others = kept.filter(({ exact }) => exact).length;
    fill(
      hint,
      pose.proposed ? "Drag the joints that are wrong." : "Put every joint in its place.",
      " They stay where you put them, and the frames around follow. ",
      sidesNote(),
      others > 0 && ` ${counted(others, "earlier correction")} will be kept.`,
    );
    fill(
      tools,
      button("", "Swap sides", swap),
      earlier?.exact && button("", "Run without this correction", () => send(kept)),
      cancel,
      button(".primary", "Run again", run),
    );
    draw();
  }

  document.body.append(dialog);
  onAbort(signal, () => dialog.remove());
  fill(tools, cancel);
  dialog.showModal();
  error.load(async () => {
    meter.say("Preparing the frame");
    fill(stage, el("div.veil", {}, meter.node));
    const [file, poses, frames] = await Promise.all([
      readExport(job.id, "footage.jpg", { view, frame: row }, signal, meter),
      readPoses(job.id, signal),
      readFrames(job.id, view, signal),
    ]).finally(() => fill(stage));
    if (frames[row] === null) throw new Error("This camera has no picture of that moment. Choose another.");
    edit(el("img", { src: blobUrl(file, signal), alt: "" }), poses, frames[row]);
  });
}

/** The times of the job's corrections, as buttons. It stays empty if there are none. */
export function correctionLinks(job, clock, showRow, signal) {
  const [node, error] = [el("div.actions.corrected"), errorBox()];
  error.load(async () => {
    const exact = (await readPoses(job.id, signal)).filter((pose) => pose.exact);
    const rows = new Set();
    for (const view of new Set(exact.map((pose) => pose.view ?? 0))) {
      const frames = await readFrames(job.id, view, signal);
      for (const row of frames.keys()) if (exact.some((pose) => isOn(pose, view, frames[row]))) rows.add(row);
    }
    const links = [...rows]
      .sort((a, b) => a - b)
      .map((row) => button(".chip", timecode(clock.time_s[row]), () => showRow(row)));
    fill(node, links.length > 0 && [el("h3", {}, "Corrected at"), links]);
  });
  return [node, error.node];
}
