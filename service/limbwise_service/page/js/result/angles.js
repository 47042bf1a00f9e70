// The joint angles, with left and right together, and their table.

import { el } from "../dom.js";
import { sideOf } from "../skeleton.js";
import { sidesHead } from "../sides.js";
import { degrees, labelOf } from "../words.js";

/** By the name without its side: the tracks, each with its `side`, `values`, `bounds`, `least` and `most`. */
export function pairedAngles({ angles_deg, angles90_deg = {} }) {
  const pairs = new Map();
  for (const [name, values] of Object.entries(angles_deg)) {
    const known = values.filter((value) => value !== null);
    if (!known.length) continue;
    const [side, least, most] = [
      sideOf(name),
      known.reduce((a, b) => Math.min(a, b)),
      known.reduce((a, b) => Math.max(a, b)),
    ];
    const shared = name.replace(`${side}_`, "");
    const bounds = angles90_deg[name] ?? values.map(() => null);
    pairs.set(shared, [...(pairs.get(shared) ?? []), { side, values, bounds, least, most }]);
  }
  return pairs;
}

export const plusMinus = (bound) => (bound === null ? "" : ` ±${Math.round(bound)}`);

/** The range of each angle, or for a single frame its value. */
export function angleTable(pairs, still) {
  const span = ({ least, most, bounds }) =>
    still ? degrees(most) + plusMinus(bounds[0]) : `${degrees(least)} to ${degrees(most)}`;
  const cells = (tracks) =>
    tracks[0].side === "middle"
      ? el("td", { colspan: 2 }, span(tracks[0]))
      : ["left", "right"].map((side) => el("td", {}, tracks.filter((track) => track.side === side).map(span)));
  return el(
    "section.card.stack",
    {},
    el("h2", {}, still ? "Joint angles" : "Range of motion"),
    el(
      "table.angles",
      {},
      sidesHead(),
      el(
        "tbody",
        {},
        [...pairs].map(([name, tracks]) => el("tr", {}, el("th", { scope: "row" }, labelOf(name)), cells(tracks))),
      ),
    ),
  );
}
