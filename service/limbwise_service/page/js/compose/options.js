// The controls for a draft's options. Numbers are typed as text, since a number input silently drops commas and colons.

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
const TURNS = [
  ["", "As it is"],
  ["90", "90° clockwise"],
  ["180", "180°"],
  ["270", "270° clockwise"],
];
const PEOPLE = [
  ["", "One person"],
  ["all", "Everyone"],
];
const RENDERERS = [
  ["", "Default"],
  ["cpu", "CPU"],
  ["egl", "EGL (GPU)"],
];

/** `changed` is called once an option that bears on the frame has been set. */
export function optionControls(draft, changed) {
  const updates = [];

  /** What was read is shown back in the label's unit, and what could not be read is explained below. */
  function number(name, label, placeholder, { note, inputmode } = {}) {
    const fault = el("small.fault", { id: `${name}-fault`, role: "alert" });
    const input = el("input", {
      type: "text",
      name,
      placeholder,
      inputmode,
      autocomplete: "off",
      "aria-describedby": fault.id,
      oninput() {
        draft.typed[name] = input.value;
        mark(""); // now, since on leaving the field it would move the button that is being pressed
      },
      onchange: settle,
      onkeydown(event) {
        if (event.key !== "Enter") return;
        event.preventDefault(); // Enter asks to see what was read, or that frame, not to send the job.
        settle();
      },
    });

    function settle() {
      update();
      if (name === "start_s" && !draft.read(name).fault) changed();
    }

    function mark(text) {
      fault.textContent = text;
      input.setAttribute("aria-invalid", Boolean(text));
    }

    updates.push(() => {
      const read = draft.read(name);
      input.value = read.value ?? draft.text(name);
      mark(read.fault ?? "");
    });
    return el("div.field", {}, el("label.field", {}, label, input), fault, note && el("small", {}, note));
  }

  const whole = (name, label, placeholder) => number(name, label, placeholder, { inputmode: "numeric" });

  function choice(name, label, choices, set = (text) => (draft.typed[name] = text)) {
    const control = select(choices, { name, onchange: () => set(control.value) });
    updates.push(() => {
      control.value = draft.text(name);
      if (control.selectedIndex < 0) control.value = "";
    });
    return el("label.field", {}, label, control);
  }

  const detector = el("input", {
    type: "checkbox",
    onchange() {
      draft.typed.detector = String(detector.checked);
      changed();
    },
  });
  updates.push(() => (detector.checked = draft.detector));

  function turn(text) {
    draft.turn(text);
    changed();
  }

  const pair = (...fields) => el("div.pair", {}, fields);
  const more = el(
    "details",
    {},
    el("summary", {}, "More options"),
    el(
      "div.stack",
      {},
      choice("method", "Method", METHODS),
      pair(whole("stride", "Every n-th frame", "1"), number("capture_fps", "Slow motion (fps)", "as in the file")),
      pair(whole("samples", "Samples", "default"), whole("iterations", "Iterations", "default")),
      pair(choice("renderer", "Renderer", RENDERERS), whole("seed", "Seed", "0")),
      el("label.check", {}, detector, "Use the neural detector"),
    ),
  );
  const node = el(
    "div.stack",
    {},
    number("height_m", "Height of the person (m)", "1.70", {
      note: `Or 178 cm, or 5'10". With one camera, it sets the scale of every length.`,
    }),
    pair(number("start_s", "Start (s)", "0"), number("end_s", "End (s)", "the end")),
    pair(choice("people", "Fit", PEOPLE), choice("rotate_deg", "Turn", TURNS, turn)),
    more,
  );

  function update() {
    for (const each of updates) each();
  }

  /** Gives whether every option can be read, and else moves to the first that cannot. */
  function check() {
    update();
    const faulty = node.querySelector("[aria-invalid=true]");
    if (more.contains(faulty)) more.open = true;
    faulty?.focus();
    return !faulty;
  }

  return { node, update, check };
}
