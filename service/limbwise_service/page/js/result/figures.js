// Everyone's skeleton over one camera's picture, with a number on each person where there are several.

import { pixelAt } from "../compose/handles.js";
import { fill, svg } from "../dom.js";
import { boxOf, contactAt, figure, overlay } from "../skeleton.js";

const TAG_PER_SIDE = 0.022; // a number's radius, of the picture's longer side
const TAG_UNITS = 10; // that radius as the style sheet knows it, since browsers round tiny fonts
const REACH_PER_SIDE = 0.08; // how far from a joint a click still counts
const TAG_S = 0.4; // Someone who was not fitted has a place only at their first moment.

function tag(id, kind) {
  const node = svg(`g.tag.${kind}`, {}, svg("circle", { r: TAG_UNITS }), svg("text", {}, String(id)));
  function place(point_px, radius_px) {
    node.classList.toggle("unknown", !point_px);
    if (point_px) node.setAttribute("transform", `translate(${point_px}) scale(${radius_px / TAG_UNITS})`);
  }
  return { node, place };
}

export function figures(people, clock) {
  const drawn = people.fitted.map((person) => {
    const [skeleton, number] = [figure(person.joints), tag(person.person, "fitted")];
    const node = svg("g.person", { "data-person": person.person }, skeleton.node, people.several && number.node);
    return { person, skeleton, number, node };
  });
  // With several cameras, the result does not say which one their pixel is of.
  const seen = (people.subject.views.length > 1 ? [] : people.unfitted).map((each) => ({
    ...each,
    ...tag(each.id, "seen"),
  }));
  const node = svg(
    "g",
    {},
    [...drawn, ...seen].map(({ node }) => node),
  );
  let shown; // {index, row}

  function draw(index, row) {
    shown = { index, row };
    const radius_px = TAG_PER_SIDE * Math.max(...people.subject.views[index].size);
    for (const { person, skeleton, number, node } of drawn) {
      const { xy_px, visible } = person.views[index];
      skeleton.draw(xy_px[row], visible[row], contactAt(person, row));
      node.classList.toggle("other", person !== people.chosen);
      const box = people.several && boxOf(xy_px[row]);
      const top_px = box && box.middle[1] - box.sides[1] / 2;
      number.place(box && [box.middle[0], Math.max(radius_px, top_px - 2.5 * radius_px)], radius_px);
    }
    for (const { first_s, xy_px, place } of seen) {
      place(row >= clock.rowAt(first_s) && clock.time_s[row] <= first_s + TAG_S && xy_px, radius_px);
    }
  }

  /** A new drawing of them for a camera, on which a click chooses a person. */
  function over({ name, size }) {
    const onclick = (event) =>
      people.chooseNear(
        pixelAt(event, drawing, size),
        REACH_PER_SIDE * Math.max(...size),
        ({ views }) => views[shown.index].xy_px[shown.row],
      );
    const drawing = overlay(size, { role: "img", "aria-label": `The skeleton over ${name}`, onclick });
    drawing.classList.toggle("picking", people.several);
    return fill(drawing, node);
  }

  return { node, draw, over };
}
