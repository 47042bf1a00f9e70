// The form that shows a draft: its first frame, its files and its options.

import { button, el, fill } from "../dom.js";
import { latestOnly } from "../lifetime.js";
import { fileList } from "./file-list.js";
import { frameEditor } from "./frame.js";
import { optionControls } from "./options.js";

const MORE_FILES = "More cameras, a calibration, the empty scene, keypoints, a reference or a model.";

/** `actions` are `pick`, to choose files; `changed`, after the files were edited; and `send`. */
export function captureForm(draft, error, signal, actions) {
  const files = fileList(draft, actions.changed);
  const options = optionControls(draft, showFrame);
  const frameSlot = el("div.frame");
  const nextFrame = latestOnly(signal);
  let editor, shown;

  function showFrame() {
    const { rotate_deg } = draft;
    const wanted = { file: draft.filesOf("media")[0], start_s: draft.pose?.start_s ?? draft.start_s, rotate_deg };
    if (shown && Object.keys(wanted).every((key) => shown[key] === wanted[key])) return editor?.update();
    shown = wanted;
    const frameSignal = nextFrame();
    editor = wanted.file && frameEditor(draft, wanted, error, frameSignal, showFrame);
    fill(frameSlot, editor?.node ?? el("div.stage", {}, el("p.muted.unshown", {}, "Now add a video or a photo.")));
  }

  function onsubmit(event) {
    event.preventDefault();
    error.clear();
    const fault = draft.fileFault();
    if (fault) return error.show(new Error(fault));
    if (!options.check()) return;
    showFrame();
    if (draft.markIsStale) editor.ask();
    else actions.send();
  }

  const errorSlot = el("div.error-slot");
  const node = el(
    "form.compose",
    { tabindex: -1, onsubmit, "aria-label": "New capture" },
    frameSlot,
    el(
      "div.card.stack",
      {},
      files.node,
      el("div.field", {}, button(".quiet", "Add files", actions.pick), el("small", {}, MORE_FILES)),
      options.node,
      errorSlot,
      el("button.primary", {}, "Capture motion"),
    ),
  );

  function update() {
    files.update();
    options.update();
    showFrame();
  }

  return { node, errorSlot, update };
}
