// Everyone who was seen, and the choice of whose plots, measures and downloads are shown.

import { button, el } from "../dom.js";
import { latestOnly } from "../lifetime.js";
import { isKnown } from "../skeleton.js";
import { timecode } from "../words.js";

const MOST_LISTED = 8;

export const personName = (id) => `Person ${id}`;

export class People extends EventTarget {
  /** `result` is the subject's, which holds everyone else's. */
  constructor(result) {
    super();
    this.subject = this.chosen = result;
    this.fitted = [result, ...(result.others ?? [])];
    this.unfitted = (result.people ?? []).filter(({ fitted }) => !fitted);
  }

  get several() {
    return this.fitted.length > 1;
  }

  choose(person) {
    if (!person || person === this.chosen) return;
    this.chosen = person;
    this.dispatchEvent(new Event("chosen"));
  }

  /** Calls `show` now and at each choice, with the person's result and a signal that ends at the next. */
  on(show, signal) {
    const next = latestOnly(signal);
    this.addEventListener("chosen", () => show(this.chosen, next()), { signal });
    show(this.chosen, next());
  }

  /** Chooses whoever has a joint nearest to a point, if it is within `reach`. `jointsOf` gives a person's points. */
  chooseNear(point, reach, jointsOf) {
    const distanceOf = (person) =>
      Math.min(
        ...jointsOf(person)
          .filter(isKnown)
          .map(([x, y]) => Math.hypot(x - point[0], y - point[1])),
      );
    const nearest = this.fitted.reduce((a, b) => (distanceOf(b) < distanceOf(a) ? b : a));
    if (distanceOf(nearest) <= reach) this.choose(nearest);
  }
}

function choices(people, signal) {
  const chips = people.fitted.map((each) => button(".chip", personName(each.person), () => people.choose(each)));
  people.on((chosen) => {
    chips.forEach((chip, index) => chip.setAttribute("aria-pressed", people.fitted[index] === chosen));
  }, signal);
  return el("div.actions", {}, chips, el("small", {}, "Or click a skeleton. The plots and downloads follow."));
}

function unfittedPeople({ unfitted, subject }, clock, showRow, rerun) {
  const link = ({ id, first_s }) =>
    button(".chip", personName(id) + (clock.last > 0 ? `, from ${timecode(first_s)}` : ""), () =>
      showRow(clock.rowAt(first_s)),
    );
  const everyone = () => rerun({ options: { people: "all", method: null } });
  return el(
    "div.actions",
    {},
    el("span.muted", {}, "Also seen, but not fitted:"),
    unfitted.slice(0, MOST_LISTED).map(link),
    unfitted.length > MOST_LISTED && el("small", {}, `and ${unfitted.length - MOST_LISTED} more`),
    subject.run.options.people !== "all" && button(".chip.strong", "Run again with everyone", everyone),
  );
}

/** Nothing where one person was seen. */
export function peopleBar(people, clock, showRow, rerun, signal) {
  const parts = [
    people.several && choices(people, signal),
    people.unfitted.length > 0 && unfittedPeople(people, clock, showRow, rerun),
  ];
  return parts.some(Boolean) && el("section.card.people", { "aria-label": "People" }, parts);
}
