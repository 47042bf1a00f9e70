// Left and right, in the colours that the skeleton has.

import { el } from "./dom.js";
import { labelOf } from "./words.js";

export function sidesNote() {
  const side = (name) => el(`b.${name}`, {}, name);
  return el("span", {}, "Sides are the person’s own ", side("left"), " and ", side("right"), ".");
}

/** For a table with a column of names, and one for each side. */
export function sidesHead() {
  const column = (side) => el(`th.${side}`, { scope: "col" }, labelOf(side));
  return el("thead", {}, el("tr", {}, el("td"), column("left"), column("right")));
}
