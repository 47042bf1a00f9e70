// The measures as cards. The result brings each number's label, unit and error, so the page knows none by name.

import { button, el } from "../dom.js";
import { inPageWords } from "../errors.js";
import { sidesHead } from "../sides.js";
import { degrees, labelOf, timecode } from "../words.js";
import { cyclesCard } from "./cycles.js";

const SIGNS = ["*", "†", "‡", "§"];

const fixed = (value, digits) => (Number(value.toFixed(digits)) || 0).toFixed(digits).replace("-", "−");

/** None is rounded down to 0. */
const error = (error90, digits) =>
  error90 != null && el("small", {}, ` ±${fixed(Math.max(error90, 10 ** -digits), digits)}`);

const hasSides = ({ values }) => values.some(({ side }) => side);

/** A card's numbers, and the notes on those that rest on a guess. Left beside right is a table; the others stand large. */
function measureCard({ kind, title, detail, start_s, end_s, rows }, notes, seek) {
  const all = rows.flatMap(({ values }) => values);
  const flags = [...new Set(all.flatMap(({ flags }) => flags ?? []))];
  const signOf = (flag) => SIGNS[flags.indexOf(flag) % SIGNS.length];
  const isRange = kind === "range";

  function number({ value, low, high, error90, low90, high90, flags } = {}, digits, unit) {
    if (value == null) return "–";
    const signs = flags?.length > 0 && el("sup", {}, flags.map(signOf));
    if (!isRange)
      return [el("b", {}, fixed(value, digits)), error(error90, digits), unit && el("small", {}, ` ${unit}`), signs];
    return [
      `${degrees(low)} to ${degrees(high)}`,
      error(low90 == null ? null : Math.max(low90, high90), digits),
      signs,
    ];
  }

  const figure = ({ label, unit, digits, values }) =>
    el("div", {}, el("dt", {}, label), el("dd", {}, number(values[0], digits, unit)));

  function line(row) {
    const { label, unit, digits, values } = row;
    const ofSide = (side) => values.find((each) => each.side === side);
    const cells = hasSides(row)
      ? ["left", "right"].map((side) => el("td", {}, number(ofSide(side), digits)))
      : el("td", { colspan: 2 }, number(values[0], digits));
    return el("tr", {}, el("th", { scope: "row" }, label, unit && !isRange && ` (${unit})`), cells);
  }

  const lines = rows.filter((row) => isRange || hasSides(row));
  const figures = rows.filter((row) => !lines.includes(row));
  const head = sidesHead();
  const when =
    !isRange && start_s != null && button(".chip", `${timecode(start_s)} to ${timecode(end_s)}`, () => seek(start_s));
  return el(
    `section.card.stack.measure.${kind}`,
    {},
    el("header", {}, el("div", {}, el("h2", {}, title), el("small", {}, detail)), when),
    el(
      "div.numbers",
      {},
      figures.length > 0 && el("dl.figures", {}, figures.map(figure)),
      lines.length > 0 && el("table.angles", {}, head, el("tbody", {}, lines.map(line))),
    ),
    all.some(({ error90 }) => error90 != null) &&
      el("small", {}, "The truth is within ± of a number, nine times in ten."),
    flags.map((flag) => el("small", {}, `${signOf(flag)} ${inPageWords(notes?.[flag] ?? labelOf(flag))}`)),
  );
}

/** The cards of what happened, and that of the range of motion. `seek` gets a time that was pressed. */
export function measureCards(measures, seek, signal) {
  const gaits = [measures?.gait, measures?.gait?.other].filter(Boolean);
  const cards = { activities: [], range: null };
  for (const card of measures?.cards ?? []) {
    const node = measureCard(card, measures.flags, seek);
    if (card.kind === "range") cards.range = node;
    else cards.activities.push(node);
  }
  cards.activities.push(...gaits.map((gait) => cyclesCard(gait, signal)));
  return cards;
}
