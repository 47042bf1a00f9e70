// A frame of the first camera, on which the user may mark the person or place the initial pose.

import { button, el, fill } from "../dom.js";
import { blobUrl, latestOnly } from "../lifetime.js";
import { progressMeter } from "../meter.js";
import { sidesNote } from "../sides.js";
import { overlay } from "../skeleton.js";
import { duration } from "../words.js";
import { poseHandles, subjectHandle } from "./handles.js";
import { fewestExact, standingJoints, swapSides } from "./pose.js";
import { preview, turned } from "./preview.js";
import { tryFrame } from "./trial.js";
import { zoomable } from "./zoom.js";

const UNASKED_UPLOAD_BYTES = 100e6;
const NOBODY =
  "Nobody was found in this frame. If the person comes later, set “Start” to then, or just capture the video.";
const NO_PROPOSAL = ["no_person", "weights_unavailable"];

/** Shows `file` at `start_s`, and edits the draft's mark and pose. `poseRemoved` may replace this editor. */
export function frameEditor(draft, { file, start_s, rotate_deg }, error, signal, poseRemoved) {
  const meter = progressMeter();
  const stage = el("div.stage");
  const hint = el("p.muted", { role: "status" });
  const tools = el("div.actions", { tabindex: -1 });
  const veil = el("div.veil", {}, meter.node);
  const nextDrawing = latestOnly(signal);
  let shown; // {node, size}; null where the browser cannot decode the file
  let proposal = null; // the latest trial, until another person is marked
  let note = "";
  let explained; // the draft's state when the hint was written

  const state = () => JSON.stringify([draft.mark, draft.start_s, draft.detector]);

  function draw() {
    const [{ pose, mark }, drawing] = [draft, nextDrawing()];
    stage.classList.toggle("posing", Boolean(shown && pose));
    if (shown) {
      const handles = overlay(shown.size);
      const layers = el("div.layers", {}, shown.node, handles);
      fill(stage, layers);
      if (pose) {
        poseHandles(handles, shown.size, pose);
        stage.append(el("div.zoom", {}, zoomable(stage, layers, shown.size, pose.points_px, drawing)));
      } else subjectHandle(handles, shown.size, mark?.xy_px, setMark);
    } else fill(stage, el("p.muted.unshown", {}, "This browser cannot show the file."));
    explain();
  }

  function explain() {
    explained = state();
    hint.classList.toggle("asking", draft.markIsStale);
    if (draft.pose) explainPose();
    else if (draft.mark) explainMark();
    else if (shown) {
      fill(hint, note || "Several people? Click the one to follow.");
      offer(poseButton());
    } else {
      fill(hint, note || "To choose a person or set a pose, let the server read a frame.");
      offer(frameButton());
    }
  }

  function explainPose() {
    const when = start_s !== draft.start_s && ` The pose stays on its own frame, at ${duration(start_s)}.`;
    const fewest = fewestExact(draft.pose, draft.detector);
    const rule = fewest > 1 ? `Drag ${fewest} joints or more, and they stay` : "Joints that you drag stay";
    fill(hint, note, `${rule} where you put them. `, sidesNote(), when);
    const swap = () => {
      swapSides(draft.pose);
      draw();
    };
    const remove = () => {
      [draft.pose, note] = [null, ""];
      draw();
      poseRemoved();
    };
    offer(shown ? button("", "Swap sides", swap) : frameButton(), button("", "Remove the pose", remove));
  }

  function explainMark() {
    const stale = draft.markIsStale;
    const question = "“Start” has changed. Click the person again, or keep the mark, before you capture.";
    fill(hint, stale ? question : note || "The marked person will be followed.");
    const clear = () => {
      draft.mark = proposal = null;
      draw();
    };
    offer(
      stale && button("", "Keep the mark", () => setMark(draft.mark.xy_px)),
      button("", "Clear the mark", clear),
      shown ? !stale && poseButton() : frameButton(),
    );
  }

  const poseButton = () => button("", "Set the initial pose", () => attempt(placePose));
  const frameButton = () => button("", "Show a frame", () => attempt(propose));

  /** Replaces the buttons, and keeps the keyboard's place among them. */
  function offer(...buttons) {
    if (tools.contains(document.activeElement)) tools.focus();
    fill(tools, buttons);
  }

  function setMark(xy_px) {
    [draft.mark, proposal, note] = [{ xy_px, start_s }, null, ""];
    explain();
  }

  /** Runs what may need the server, and then draws the outcome. */
  async function attempt(work) {
    note = "";
    offer();
    stage.append(veil);
    await error.attempt(() =>
      work().catch((problem) => {
        if (problem.code !== "no_person") throw problem;
        note = NOBODY;
      }),
    );
    if (!signal.aborted) draw();
  }

  async function propose() {
    const subject = draft.markIsStale ? undefined : draft.mark?.xy_px;
    proposal = await tryFrame(file, { start_s, subject, rotate_deg }, signal, meter);
    shown = { node: el("img", { src: blobUrl(proposal.picture, signal), alt: "" }), size: proposal.size };
  }

  async function placePose() {
    function begin(frame, { joints, points_px }) {
      const proposed = Boolean(proposal);
      draft.pose = { joints, points_px: [...points_px], dragged: new Set(), proposed, swapped: false, frame, start_s };
    }
    try {
      if (!proposal) await propose();
      begin(proposal.frame, proposal);
    } catch (problem) {
      if (!NO_PROPOSAL.includes(problem.code) || start_s > 0) throw problem; // Only a job tells a later frame's number.
      begin(0, standingJoints(shown.size));
      note = "The detector proposed no pose. ";
    }
  }

  async function open() {
    shown = turned(await preview(file, start_s, signal), rotate_deg);
    if (!shown && file.size < UNASKED_UPLOAD_BYTES) attempt(propose);
    else draw();
  }

  /** Only if something has changed: a field is left by pressing elsewhere, and what is pressed must stay in place. */
  function update() {
    if (shown === undefined || stage.contains(veil) || state() === explained) return;
    if (draft.pose) explain();
    else draw();
  }

  open().catch((problem) => signal.aborted || error.show(problem));
  const bar = el("div.frame-tools", {}, hint, tools);
  return {
    node: el("div.stack", {}, stage, bar),
    update,
    /** Brings the question about the mark before the user. */
    ask() {
      stage.scrollIntoView({ block: "nearest" });
      tools.focus();
    },
  };
}
