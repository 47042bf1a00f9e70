// Joint angles over time, each in the band that holds it nine times in ten. Playing moves only a line over them, and a
// click or drag on one moves the clock.

import uPlot from "../../vendor/uplot/uPlot.esm.js";
import { el, select } from "../dom.js";
import { onAbort, onResize } from "../lifetime.js";
import { COLOURS } from "../skeleton.js";
import { degrees, spoken, timecode } from "../words.js";
import { plusMinus } from "./angles.js";
import { stretches } from "./transport.js";

const FIRST_SHOWN = ["knee_flexion", "hip_flexion", "elbow_flexion"];
const SPANS_S = [10, 60];
const HEIGHT_PX = 150;
const WARNED = "#f5c84c1f";
const BAND_OPACITY = "2e";
const AXIS = {
  stroke: "#93a0b4",
  font: "11px Inter, sans-serif",
  grid: { stroke: "#ffffff12", width: 1 },
  ticks: { show: false },
};

function shadeWarned(chart, warned_s) {
  const { ctx, bbox } = chart;
  const within = (at_s) => Math.min(Math.max(chart.valToPos(at_s, "x", true), bbox.left), bbox.left + bbox.width);
  const shade = new Path2D();
  for (const [from_s, to_s] of warned_s)
    shade.rect(within(from_s), bbox.top, within(to_s) - within(from_s), bbox.height);
  ctx.save();
  ctx.fillStyle = WARNED;
  ctx.fill(shade);
  ctx.restore();
}

function chartOf(tracks, time_s, warned_s) {
  const [least, most] = [
    Math.min(...tracks.map((track) => track.least)),
    Math.max(...tracks.map((track) => track.most)),
  ];
  const bounds = tracks.flatMap((track) => track.bounds).filter((bound) => bound !== null);
  const margin = Math.max(3, (most - least) / 12, bounds.reduce((sum, bound) => sum + bound / bounds.length, 0));
  const edges = tracks.flatMap(({ values, bounds }) =>
    [1, -1].map((sign) => values.map((value, row) => (bounds[row] === null ? null : value + sign * bounds[row]))),
  );
  const firstEdge = 1 + tracks.length;
  const label = (at_s) => (time_s.at(-1) < 60 ? `${at_s} s` : timecode(at_s).replace(/\.00$/, ""));
  const options = {
    width: 300,
    height: HEIGHT_PX,
    padding: [6, 12, 0, 0],
    legend: { show: false },
    cursor: { show: false },
    scales: { x: { time: false }, y: { range: [least - margin, most + margin] } },
    axes: [
      { ...AXIS, size: 22, space: 64, values: (_, ticks) => ticks.map(label) },
      { ...AXIS, size: 42, space: 26, values: (_, ticks) => ticks.map(degrees) },
    ],
    series: [
      {},
      ...tracks.map(({ side }) => ({ stroke: COLOURS[side], width: 1.75, points: { show: false } })),
      ...edges.map(() => ({ width: 0, points: { show: false } })),
    ],
    bands: tracks.map(({ side }, index) => ({
      series: [firstEdge + 2 * index, firstEdge + 2 * index + 1],
      fill: COLOURS[side] + BAND_OPACITY,
    })),
    hooks: { drawAxes: [(chart) => shadeWarned(chart, warned_s)] },
  };
  return new uPlot(options, [time_s, ...tracks.map(({ values }) => values), ...edges]);
}

function plot(pairs, first, clock, warned_s, signal) {
  const { time_s } = clock;
  const names = select(
    [...pairs.keys()].map((name) => [name, spoken(name)]),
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
    chart = chartOf(tracks, time_s, warned_s);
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
  return { node: el("div.plot", {}, el("header", {}, names, readout), holder), show };
}

export function plotsPanel(pairs, clock, warnings, signal) {
  const { time_s, last } = clock;
  const whole_s = time_s[last] - time_s[0];
  const warned_s = warnings
    .flatMap(({ frames }) => stretches(frames))
    .map(([from, to]) => [time_s[from], time_s[Math.min(to + 1, last)]]);
  const shown = [...new Set([...FIRST_SHOWN, ...pairs.keys()])]
    .filter((name) => pairs.has(name))
    .slice(0, FIRST_SHOWN.length);
  const plots = shown.map((name) => plot(pairs, name, clock, warned_s, signal));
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
  clock.on("row", show);
  return el(
    "section.card.plots",
    { "aria-label": "Joint angles" },
    plots.map(({ node }) => node),
    spans.length > 0 && span,
  );
}
