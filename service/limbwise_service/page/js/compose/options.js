// The controls for a job's options and its further files. One left blank is not sent, so the server's default holds.

import { el, select } from "../dom.js";

const METHODS = [
  ["", "Auto (most accurate)"],
  ["amdmc", "AMDMC tracking"],
  ["two_stage", "Two-stage network"],
  ["apf", "Baseline: APF"],
  ["bpmc", "Baseline: BPMC"],
  ["mnbp", "Baseline: MNBP"],
  ["one_stage", "Baseline: one stage"],
];
const RENDERERS = [
  ["", "Default"],
  ["cpu", "CPU"],
  ["egl", "EGL (GPU)"],
];

const field = (label, control, note) => el("label.field", {}, label, control, note && el("small", {}, note));
const number = (name, placeholder, range) =>
  el("input", { type: "number", step: "any", min: 0, name, placeholder, ...range });
const whole = (name, placeholder, min) => number(name, placeholder, { step: 1, min });
const file = (name, attributes) => el("input", { type: "file", name, ...attributes });

export function optionControls(startChanged) {
  const start = number("start_s", "0", { onchange: startChanged });
  start.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault(); // Here Enter asks to see that frame, not to send the job.
    startChanged();
  });
  const calibration = file("calibration", { accept: ".toml" });
  const detector = el("input", { type: "checkbox", checked: true });
  const node = el(
    "div.stack",
    {},
    field(
      "Height of the person (m)",
      number("height_m", "1.70", { min: 0.5, max: 2.6 }),
      "With one camera, it sets the scale of every length.",
    ),
    el("div.pair", {}, field("Start (s)", start), field("End (s)", number("end_s", "the end"))),
    field("Calibration", calibration, "Optional: a Pose2Sim or Anipose TOML file."),
    el(
      "details",
      {},
      el("summary", {}, "More options"),
      el(
        "div.stack",
        {},
        field("Method", select(METHODS, { name: "method" })),
        el(
          "div.pair",
          {},
          field("Every n-th frame", whole("stride", "1", 1)),
          field("Slow motion (fps)", number("capture_fps", "as in the file")),
        ),
        el(
          "div.pair",
          {},
          field("Samples", whole("samples", "default", 8)),
          field("Iterations", whole("iterations", "default", 1)),
        ),
        el(
          "div.pair",
          {},
          field("Renderer", select(RENDERERS, { name: "renderer" })),
          field("Seed", whole("seed", "0", 0)),
        ),
        el("label.check", {}, detector, "Use the neural detector"),
        field("The empty scene", file("background", { multiple: true }), "One picture for each camera."),
        field(
          "Reference",
          file("reference", { accept: ".json,.trc,.c3d" }),
          "Known joints to score the result against.",
        ),
        field("Model", file("model", { accept: ".npz" }), "From limbwise train."),
      ),
    ),
  );

  /** The form's fields other than `media` and `initial_pose`. */
  function fields() {
    const options = { detector: detector.checked };
    const files = {};
    for (const control of node.querySelectorAll("[name]")) {
      if (control.files) files[control.name] = [...control.files];
      else if (control.value) options[control.name] = control.type === "number" ? control.valueAsNumber : control.value;
    }
    return { ...files, options };
  }

  function setCalibration(chosen) {
    const transfer = new DataTransfer();
    transfer.items.add(chosen);
    calibration.files = transfer.files;
  }

  return { node, fields, setCalibration, start_s: () => Math.max(0, start.valueAsNumber || 0) };
}
