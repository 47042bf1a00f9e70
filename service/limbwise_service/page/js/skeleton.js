// The skeleton's bones and colours, and its drawing over a picture.

import { svg } from "./dom.js";

export const COLOURS = { left: "#2f9bff", right: "#ff8a3d", middle: "#f2f2f2" };

const LIMBS = [
  ["neck", "shoulder", "elbow", "wrist", "hand"],
  ["pelvis", "hip", "knee", "ankle", "toe"],
  ["ankle", "heel", "toe"],
];
const BONES = [
  ["pelvis", "neck"],
  ["neck", "head"],
  ["head", "nose"],
].concat(
  ["left", "right"].flatMap((side) =>
    LIMBS.flatMap((limb) => {
      const chain = limb.map((joint) => (["neck", "pelvis"].includes(joint) ? joint : `${side}_${joint}`));
      return chain.slice(1).map((_, index) => chain.slice(index, index + 2));
    }),
  ),
);

export function sideOf(name) {
  return name.match(/^(left|right)_/)?.[1] ?? "middle";
}

export const isKnown = (point) => point[0] !== null;

/** For each of a result's joints, whether it bears on something at a row. */
export const contactAt = ({ joints, contact }, row) => joints.map((name) => Boolean(contact?.[name]?.[row]));

/** The middle and the sides of the box around a frame's joints; null where it has none. */
export function boxOf(points_px) {
  const known = points_px.filter(isKnown);
  if (!known.length) return null;
  const ranges = [0, 1]
    .map((axis) => known.map((point) => point[axis]))
    .map((at) => [Math.min(...at), Math.max(...at)]);
  return { middle: ranges.map(([low, high]) => (low + high) / 2), sides: ranges.map(([low, high]) => high - low) };
}

/** Pairs of positions in `joints`, for the bones whose ends it names. A bone has the side of its second joint. */
export function bonesOf(joints) {
  return BONES.map((names) => names.map((name) => joints.indexOf(name))).filter((pair) => !pair.includes(-1));
}

/** An empty drawing in a picture's pixels, whose centres lie at integers. */
export function overlay([width, height], attributes) {
  return svg("svg.overlay", { viewBox: `-0.5 -0.5 ${width} ${height}`, ...attributes });
}

/** Puts a line's ends. A line of no length is a dot, of the same size on every screen. */
export function stretch(node, from, to = from) {
  node.setAttribute("d", `M${from}L${to}`);
}

/** The skeleton as a group for an overlay. `draw` takes the joints' pixels, and which are visible and in contact. */
export function figure(joints) {
  const mark = (kind, from, to) => {
    const strokes = [svg("path.edge"), svg("path.core")];
    return { from, to, strokes, node: svg(`g.${kind}.${sideOf(joints[to])}`, { "data-joint": joints[to] }, strokes) };
  };
  const bones = bonesOf(joints).map(([from, to]) => mark("bone", from, to));
  const dots = joints.map((_, joint) => mark("joint", joint, joint));
  const marks = [...bones, ...dots];

  function draw(points_px, visible, inContact = []) {
    for (const { from, to, strokes, node } of marks) {
      const known = isKnown(points_px[from]) && isKnown(points_px[to]);
      node.classList.toggle("unknown", !known);
      node.classList.toggle("unseen", Boolean(visible) && !visible[to]);
      node.classList.toggle("contact", from === to && Boolean(inContact[to]));
      if (known) for (const stroke of strokes) stretch(stroke, points_px[from], points_px[to]);
    }
  }

  return {
    node: svg(
      "g.figure",
      {},
      marks.map(({ node }) => node),
    ),
    dots: dots.map(({ node }) => node),
    draw,
  };
}
