// The moments that the measures found, as marks for the scrubber and the plots.

import { el } from "../dom.js";
import { COLOURS } from "../skeleton.js";

const [REPETITION, JUMP] = ["#b79cff", "#62d6a0"];

/** Each has a `kind`, a `colour`, its `spans` in seconds, and the part of a plot's height that it takes. */
export function eventMarks(measures) {
  const feet = ["left", "right"].flatMap((side) => {
    const of = (kind) => ({
      kind,
      side,
      colour: COLOURS[side],
      spans: (measures?.gait?.events ?? [])
        .filter((event) => event.kind === kind && event.side === side)
        .map(({ time_s }) => [time_s]),
    });
    return [
      { ...of("foot_strike"), top: 0.88 },
      { ...of("foot_off"), bottom: 0.07 },
    ];
  });
  const bars = (kind, colour, found, from, to) => ({
    kind,
    colour,
    bottom: 0.035,
    spans: (found ?? []).map((each) => [each[from], each[to]]).filter((span) => !span.includes(null)),
  });
  return [
    ...feet,
    bars("repetition", REPETITION, measures?.repetitions, "start_s", "end_s"),
    bars("jump", JUMP, measures?.jumps, "takeoff_s", "landing_s"),
  ].filter(({ spans }) => spans.length);
}

const KEYS = {
  foot_strike: "Ticks below: foot strikes",
  foot_off: "Ticks above: feet leave",
  repetition: "Violet bars: repetitions",
  jump: "Green bars: flight",
};

export function eventKey(marks) {
  return el("small", {}, [...new Set(marks.map(({ kind }) => KEYS[kind]))].join(" · "));
}
