// Play, step and scrub, with the warned frames and the measures' events marked on the scrubber.

import { button, el, fill, icon, iconButton, select, svg } from "../dom.js";
import { timecode } from "../words.js";
import { eventMarks } from "./events.js";

const SPEEDS = [0.1, 0.25, 0.5, 1, 2];
const STEPS = { ArrowLeft: -1, ArrowRight: 1 };

/** Rows as [first, last] stretches. */
export function stretches(rows) {
  const found = [];
  for (const row of rows) {
    if (found.at(-1)?.[1] === row - 1) found.at(-1)[1] = row;
    else found.push([row, row]);
  }
  return found;
}

export function transport(clock, people, signal) {
  const play = button(".square.primary", "", () => clock.play(!clock.playing));
  const [time, frame] = [el("span"), el("small.frame-number")];
  const scrubber = el("input", {
    type: "range",
    min: 0,
    max: clock.last,
    "aria-label": "Frame",
    oninput: () => clock.seek(scrubber.valueAsNumber),
    onpointerdown: () => clock.play(false),
  });
  const speed = select(
    SPEEDS.map((factor) => [factor, `${factor}×`]),
    { "aria-label": "Speed", onchange: () => clock.setSpeed(Number(speed.value)) },
  );
  speed.value = clock.speed;
  const strip = (kind) =>
    svg(`svg.${kind}`, { viewBox: `0 0 ${clock.last} 1`, preserveAspectRatio: "none", "aria-hidden": "true" });
  const [marks, events] = [strip("marks"), strip("events")];
  const outline = (spans) => spans.map(([first, last]) => `M${first} 0H${last}V1H${first}z`).join("");
  const eventPath = ({ kind, colour, spans }) => {
    const rows = spans.map(([from_s, to_s = from_s]) => [clock.rowAt(from_s), clock.rowAt(to_s)]);
    return svg(`path.${kind}`, { d: outline(rows), fill: colour, stroke: colour });
  };
  people.on(({ warnings, measures }) => {
    const marked = eventMarks(measures).filter(({ kind }) => kind !== "foot_off");
    fill(events, marked.map(eventPath));
    fill(marks, svg("path", { d: outline(warnings.flatMap(({ frames }) => stretches(frames))) }));
  }, signal);
  const end = el("span.muted", {}, ` / ${timecode(clock.time_s[clock.last])}`);

  clock.on("mode", () => {
    fill(play, icon(clock.playing ? "pause" : "play"));
    play.setAttribute("aria-label", clock.playing ? "Pause" : "Play");
  });
  clock.on("row", (row) => {
    scrubber.value = row;
    scrubber.style.setProperty("--played", row / clock.last);
    scrubber.setAttribute("aria-valuetext", `Frame ${row}, ${clock.time_s[row].toFixed(2)} seconds`);
    fill(time, timecode(clock.time_s[row]), end);
    fill(frame, `Frame ${row}`);
  });

  addEventListener(
    "keydown",
    (event) => {
      const taken = event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey;
      if (taken || event.target.closest("dialog, select")) return;
      if (event.key in STEPS) clock.seek(clock.row + STEPS[event.key] * (event.shiftKey ? 10 : 1));
      else if (event.key === " " && !event.target.closest("button, summary, [type=checkbox]"))
        clock.play(!clock.playing);
      else return;
      event.preventDefault();
    },
    { signal },
  );

  return el(
    "div.card.transport",
    { role: "group", "aria-label": "Playback" },
    play,
    iconButton("back", "Previous frame", () => clock.seek(clock.row - 1)),
    iconButton("forward", "Next frame", () => clock.seek(clock.row + 1)),
    el("div.scrubber", {}, marks, events, scrubber),
    el("div.time", {}, time, frame),
    speed,
  );
}
