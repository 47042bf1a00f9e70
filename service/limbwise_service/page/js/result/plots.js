// Joint angles over time, each in the band that holds it nine times in ten. Playing moves only a line over them, and a
// click or drag on one moves the clock.

import { el, fill, select } from "../dom.js";
import { onAbort, onResize } from "../lifetime.js";
import { degrees, labelOf, timecode } from "../words.js";
import { pairedAngles, plusMinus } from "./angles.js";
import { angleChart, HEIGHT_PX } from "./chart.js";
import { eventKey, eventMarks } from "./events.js";
import { stretches } from "./transport.js";

const FIRST_SHOWN = ["knee_flexion", "hip_flexion", "elbow_flexion"];
const SPANS_S = [10, 60];
const WARNED = "#f5c84c1f";

function plot(pairs, first, clock, marks, signal) {
  const { time_s } = clock;
  const label = (at_s) => (time_s.at(-1) < 60 ? `${at_s} s` : timecode(at_s).replace(/\.00$/, ""));
  const names = select(
    [...pairs.keys()].map((name) => [name, labelOf(name)]),
    { "aria-label": "Angle", onchange: open },
  );
  const [readout, holder, playhead] = [
    el("div.readout"),
    el("div.chart", { "aria-hidden": "true" }),
    el("div.playhead"),
  ];
  let chart,
    tracks,
    numbers,
    range_s,
    width_px = 300;

  function scrub(event) {
    if (event.type === "pointerdown") chart.over.setPointerCapture(event.pointerId);
    if (!chart.over.hasPointerCapture(event.pointerId)) return;
    const { left, width } = chart.over.getBoundingClientRect();
    const share = Math.min(Math.max((event.clientX - left) / width, 0), 1);
    const row = clock.rowAt(range_s[0] + share * (range_s[1] - range_s[0]));
    // A row that begins outside the plot would turn its page, again at each move of the pointer.
    clock.seek(time_s[row] < range_s[0] ? row + 1 : time_s[row] > range_s[1] ? row - 1 : row);
  }

  function open() {
    chart?.destroy();
    tracks = pairs.get(names.value);
    chart = angleChart(time_s, tracks, label, marks);
    chart.setSize({ width: width_px, height: HEIGHT_PX });
    chart.over.append(playhead);
    for (const type of ["pointerdown", "pointermove"]) chart.over.addEventListener(type, scrub);
    holder.append(chart.root);
    numbers = tracks.map(() => [el("b"), el("small")]);
    const initial = (side) => (side === "middle" ? "" : side[0].toUpperCase());
    readout.replaceChildren(...tracks.map(({ side }, index) => el(`span.${side}`, {}, initial(side), numbers[index])));
    const kept_s = range_s;
    range_s = null;
    if (kept_s) show(kept_s);
  }

  function show(shown_s) {
    if (shown_s !== range_s) chart.setScale("x", { min: shown_s[0], max: shown_s[1] });
    range_s = shown_s;
    playhead.style.translate = `${(100 * (time_s[clock.row] - range_s[0])) / (range_s[1] - range_s[0])}%`;
    tracks.forEach(({ values, bounds }, index) => {
      numbers[index][0].textContent = degrees(values[clock.row]);
      numbers[index][1].textContent = plusMinus(bounds[clock.row]);
    });
  }

  names.value = first;
  open();
  onResize(holder, signal, (width) => chart.setSize({ width: (width_px = width), height: HEIGHT_PX }));
  onAbort(signal, () => chart.destroy());
  return { node: el("div.plot", {}, el("header", {}, names, readout), holder), show, names };
}

export function plotsPanel(people, clock, signal) {
  const { time_s, last } = clock;
  const whole_s = time_s[last] - time_s[0];
  const node = el("section.card.plots", { "aria-label": "Joint angles" });
  let plots = [];
  const spans = SPANS_S.filter((span_s) => 1.5 * span_s < whole_s).map((span_s) => [span_s, `${span_s} s at a time`]);
  let range_s = null;

  /** A long clip is shown a page at a time, and the page turns when the clock leaves it. */
  function show(row) {
    if (!range_s || time_s[row] < range_s[0] || time_s[row] > range_s[1]) {
      const span_s = Number(span.value);
      const from_s = Math.max(time_s[0], Math.min(time_s[row] - span_s / 10, time_s[last] - span_s));
      range_s = [from_s, Math.max(from_s + span_s, time_s[row])];
    }
    for (const each of plots) each.show(range_s);
  }

  const onchange = () => {
    range_s = null;
    show(clock.row);
  };
  const span = select([...spans, [whole_s, "The whole clip"]], { "aria-label": "Time shown", onchange });

  /** Another person's plots show the same angles. */
  function open(person, showing) {
    const pairs = pairedAngles(person);
    const warned_s = person.warnings
      .flatMap(({ frames }) => stretches(frames))
      .map(([from, to]) => [time_s[from], time_s[Math.min(to + 1, last)]]);
    const events = eventMarks(person.measures);
    const marks = [{ colour: WARNED, spans: warned_s }, ...events];
    plots = [...new Set([...plots.map(({ names }) => names.value), ...FIRST_SHOWN, ...pairs.keys()])]
      .filter((name) => pairs.has(name))
      .slice(0, FIRST_SHOWN.length)
      .map((name) => plot(pairs, name, clock, marks, showing));
    fill(
      node,
      plots.map(({ node }) => node),
      (events.length > 0 || spans.length > 0) && el("footer", {}, eventKey(events), spans.length > 0 && span),
    );
    show(clock.row);
  }

  people.on(open, signal);
  clock.on("row", show);
  return node;
}
