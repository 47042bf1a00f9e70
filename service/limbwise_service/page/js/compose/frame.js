// The first camera's first frame, on which the user may choose the person or place the initial pose.

import { blobUrl, button, el, errorBox, fill } from "../dom.js";
import { progressMeter } from "../meter.js";
import { isKnown, sheet } from "../skeleton.js";
import { poseHandles, standingPose, subjectHandle } from "./handles.js";
import { preview } from "./preview.js";
import { tryFrame } from "./trial.js";

const UNASKED_UPLOAD_BYTES = 100e6;
const NOBODY =
  "Nobody was found in this frame. If the person comes later, set “Start” to then, or just capture the video.";
const NO_PROPOSAL = ["no_person", "weights_unavailable"];

const otherSide = (name) => name.replace(/^(left|right)/, (side) => (side === "left" ? "right" : "left"));

/** `fields()` gives what the user chose. `signal` ends whatever is under way. */
export function frameEditor(file, start_s, signal) {
  const error = errorBox();
  const meter = progressMeter();
  const stage = el("div.stage");
  const hint = el("p.muted", { role: "status" });
  const tools = el("div.actions", { tabindex: -1 });
  const veil = el("div.veil", {}, meter.node);
  let shown = null; // {node, size}
  let proposal = null; // the latest trial, until another person is chosen
  let subject_px = null;
  let pose = null;

  function draw(note = "") {
    const drawing = shown && sheet(shown.size);
    if (pose) poseHandles(drawing, shown.size, pose);
    else if (shown) subjectHandle(drawing, shown.size, subject_px, choose);
    fill(
      stage,
      shown
        ? [shown.node, drawing]
        : el("p.muted.unshown", {}, "This browser cannot show the file, but the server may read it."),
    );
    explain(note);
  }

  function explain(note = "") {
    if (pose) {
      const swap = () => change(() => (pose.joints = pose.joints.map(otherSide)));
      const side = (name) => el(`b.${name}`, {}, name);
      fill(
        hint,
        note,
        "Drag the joints roughly into place: the person’s own ",
        side("left"),
        " and ",
        side("right"),
        ".",
      );
      offer(
        button("", "Swap sides", swap),
        button("", "Remove the pose", () => change(() => (pose = null))),
      );
    } else if (shown) {
      fill(hint, subject_px ? "The marked person will be followed." : "Several people? Click the one to follow.");
      offer(
        subject_px && button("", "Clear the mark", () => change(() => (subject_px = proposal = null))),
        button("", "Set the initial pose", () => error.attempt(placePose)),
      );
    } else {
      fill(hint, "To choose a person or set a pose, let the server read a frame.");
      offer(button("", "Show a frame", () => error.attempt(propose)));
    }
  }

  /** Replaces the buttons, and keeps the keyboard's place among them. */
  function offer(...buttons) {
    if (tools.contains(document.activeElement)) tools.focus();
    fill(tools, buttons);
  }

  function change(edit) {
    edit();
    draw();
  }

  function choose(point_px) {
    subject_px = point_px;
    proposal = null;
    explain();
  }

  async function propose() {
    offer();
    stage.append(veil);
    try {
      proposal = await tryFrame(file, { start_s, subject: subject_px }, signal, meter);
      shown = { node: el("img", { src: blobUrl(proposal.picture, signal), alt: "" }), size: proposal.size };
    } catch (problem) {
      if (problem.code === "no_person") problem.message = NOBODY;
      throw problem;
    } finally {
      draw();
    }
  }

  async function placePose() {
    try {
      if (!proposal) await propose();
      pose = { frame: proposal.frame, joints: proposal.joints, points_px: [...proposal.points_px] };
      draw();
    } catch (problem) {
      if (!NO_PROPOSAL.includes(problem.code) || start_s > 0) throw problem; // Only a job tells a later frame's number.
      pose = { frame: 0, ...standingPose(shown.size) };
      draw("The detector proposed no pose. ");
    }
  }

  function fields() {
    if (!pose) return { subject: subject_px };
    const placed = pose.joints
      .map((name, joint) => [name, pose.points_px[joint]])
      .filter(([, point]) => isKnown(point));
    return { initial_pose: { frame: pose.frame, xy_px: Object.fromEntries(placed) } };
  }

  error.attempt(async () => {
    shown = await preview(file, start_s, signal);
    signal.throwIfAborted();
    draw();
    if (!shown && file.size < UNASKED_UPLOAD_BYTES) await propose();
  });
  return { node: el("div.stack", {}, stage, el("div.frame-tools", {}, hint, tools), error.node), fields };
}
