// Each angle over the gait cycle: the mean of a side's strides, from its foot's strike to the next.

import { el, fill, select } from "../dom.js";
import { onAbort, onResize } from "../lifetime.js";
import { COLOURS } from "../skeleton.js";
import { counted, labelOf } from "../words.js";
import { pairedAngles } from "./angles.js";
import { angleChart, HEIGHT_PX } from "./chart.js";

const FIRST_SHOWN = ["hip_flexion", "knee_flexion", "ankle_dorsiflexion"];

function curve(pairs, first, marks, signal) {
  const names = select(
    [...pairs.keys()].map((name) => [name, labelOf(name)]),
    { "aria-label": "Angle over the cycle", onchange: open },
  );
  const holder = el("div.chart.cycle", { "aria-hidden": "true" });
  let chart;

  function open() {
    chart?.destroy();
    const tracks = pairs.get(names.value);
    const percents = tracks[0].values.map((_, at, all) => (100 * at) / (all.length - 1));
    chart = angleChart(percents, tracks, (percent) => `${percent}%`, marks);
    chart.setSize({ width: holder.clientWidth || chart.width, height: HEIGHT_PX });
    fill(holder, chart.root);
  }

  names.value = first;
  open();
  onResize(holder, signal, (width) => chart.setSize({ width, height: HEIGHT_PX }));
  onAbort(signal, () => chart.destroy());
  return el("div.plot", {}, el("header", {}, names), holder);
}

/** Nothing where no whole stride was seen. */
export function cyclesCard({ kind, cycles_deg, stance_pct }, signal) {
  const cycles = Object.entries(cycles_deg ?? {});
  const each = (pick) => Object.fromEntries(cycles.map(([name, cycle]) => [name, pick(cycle)]));
  const pairs = pairedAngles({
    angles_deg: each(({ mean }) => mean),
    angles90_deg: each(({ mean, error90 }) => mean.map((value) => (value === null ? null : error90))),
  });
  if (!pairs.size) return null;
  const sides = ["left", "right"];
  const marks = sides
    .filter((side) => stance_pct?.[side] != null)
    .map((side) => ({ colour: `${COLOURS[side]}b0`, spans: [[stance_pct[side]]] }));
  const strides = sides.map((side) => {
    const most = Math.max(0, ...cycles.filter(([name]) => name.startsWith(side)).map(([, { strides }]) => strides));
    return el(`span.${side}`, {}, `${labelOf(side)}: ${counted(most, "stride")}. `);
  });
  const shown = [...new Set([...FIRST_SHOWN, ...pairs.keys()])].filter((name) => pairs.has(name));
  return el(
    "section.card.stack.cycles",
    {},
    el("h2", {}, kind === "running" ? "The running cycle" : "The gait cycle"),
    el(
      "div.curves",
      {},
      shown.slice(0, FIRST_SHOWN.length).map((name) => curve(pairs, name, marks, signal)),
    ),
    el(
      "small",
      {},
      strides,
      "From a foot’s strike to its next. At the upright line it leaves the floor. The band is the 90% error.",
    ),
  );
}
