// A chart of angles, left beside right, each in a band. The plots over time and over the gait cycle share it.

import uPlot from "../../vendor/uplot/uPlot.esm.js";
import { COLOURS } from "../skeleton.js";
import { degrees } from "../words.js";

export const HEIGHT_PX = 150;
const BAND_OPACITY = "2e";
const AXIS = {
  stroke: "#93a0b4",
  font: "11px Inter, sans-serif",
  grid: { stroke: "#ffffff12", width: 1 },
  ticks: { show: false },
};

/** Draws `marks` under the curves. Each has a `colour`, `spans` of x and the part of the height that it takes. */
function drawMarks(chart, marks) {
  const { ctx, bbox, scales } = chart;
  ctx.save();
  ctx.clip(new Path2D(`M${bbox.left} ${bbox.top}h${bbox.width}v${bbox.height}H${bbox.left}z`));
  for (const { colour, spans, top = 0, bottom = 1 } of marks) {
    const shape = new Path2D();
    for (const [from, to = from] of spans) {
      if (to < scales.x.min || from > scales.x.max) continue;
      const [left, right] = [from, to].map((at) => chart.valToPos(at, "x", true));
      const width = Math.max(right - left - uPlot.pxRatio, uPlot.pxRatio); // with a gap before the next
      shape.rect(Math.round(left), bbox.top + top * bbox.height, width, (bottom - top) * bbox.height);
    }
    ctx.fillStyle = colour;
    ctx.fill(shape);
  }
  ctx.restore();
}

/** `tracks` have a `side`, `values`, `bounds`, `least` and `most`. `label` names a tick on the x axis. */
export function angleChart(xs, tracks, label, marks) {
  const [least, most] = [
    Math.min(...tracks.map((track) => track.least)),
    Math.max(...tracks.map((track) => track.most)),
  ];
  const bounds = tracks.flatMap((track) => track.bounds).filter((bound) => bound !== null);
  const margin = Math.max(
    3,
    (most - least) / 12,
    bounds.reduce((sum, bound) => sum + bound / bounds.length, 0),
  );
  const edges = tracks.flatMap(({ values, bounds }) =>
    [1, -1].map((sign) => values.map((value, row) => (bounds[row] === null ? null : value + sign * bounds[row]))),
  );
  const firstEdge = 1 + tracks.length;
  const options = {
    width: 300,
    height: HEIGHT_PX,
    padding: [6, 18, 0, 0],
    legend: { show: false },
    cursor: { show: false },
    scales: { x: { time: false }, y: { range: [least - margin, most + margin] } },
    axes: [
      { ...AXIS, size: 22, space: 56, values: (_, ticks) => ticks.map(label) },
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
    hooks: { drawAxes: [(chart) => drawMarks(chart, marks)] },
  };
  return new uPlot(options, [xs, ...tracks.map(({ values }) => values), ...edges]);
}
