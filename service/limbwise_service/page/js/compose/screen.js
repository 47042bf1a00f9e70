// The capture screen: a welcome while the draft has no file, and then its form.

import { button, el, icon } from "../dom.js";
import { errorBox } from "../errors.js";
import { captureForm } from "./form.js";

function welcome(pick, sendExample) {
  return el(
    "section.welcome",
    {},
    el("h1", {}, "Motion capture from ordinary video"),
    el("p.lead", {}, "Get 3D joints and joint angles from a phone’s footage. Your files stay on this server."),
    el(
      "div.drop",
      {},
      icon("upload"),
      el("strong", {}, "Drop a video or a photo here"),
      el("span.muted", {}, "Or one video from each camera, or a clip’s whole folder."),
      el("div.actions", {}, button(".primary", "Choose files", pick), button("", "Try the example", sendExample)),
    ),
  );
}

export function captureScreen(draft, signal, { send, sendExample }) {
  const error = errorBox(); // one for the frame and the upload, which often fail for the same reason
  const picker = el("input", {
    type: "file",
    multiple: true,
    hidden: true,
    id: "media",
    onchange() {
      const files = [...picker.files];
      picker.value = "";
      add(() => files);
    },
  });
  const pick = () => picker.click();
  const start = welcome(pick, sendExample);
  const form = captureForm(draft, error, signal, { pick, changed: update, send });
  const node = el("div.stack", {}, start, form.node, picker);

  function update() {
    error.clear();
    start.hidden = !(form.node.hidden = draft.entries.length === 0);
    (start.hidden ? form.errorSlot : node).append(error.node);
    form.update();
  }

  /** `gather` gives the files. */
  function add(gather) {
    error.attempt(async () => {
      await draft.add(await gather());
      update();
      form.node.focus({ preventScroll: true });
    });
  }

  update();
  return { node, add, error };
}
