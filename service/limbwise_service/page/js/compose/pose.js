// A pose while it is edited: {joints, points_px, dragged, proposed, swapped, frame, start_s}.
// `dragged` is a set of places in `joints`. `proposed` tells the detector's pose from a standing figure.

import { isKnown } from "../skeleton.js";

const JOINTS_FOR_A_BODY = 4; // The server needs as many to place a body by them alone.

// The small parts, by the joint that carries them.
const CARRIERS = { hand: "wrist", heel: "ankle", toe: "ankle", nose: "head" };
const carrierOf = (name) => name.replace(/[a-z]+$/, (part) => CARRIERS[part] ?? part);

// A standing person who faces the camera: from the picture's middle, in picture heights.
const STANDING = { head: [0, -0.33], neck: [0, -0.26], pelvis: [0, -0.01] };
const STANDING_LEFT = {
  shoulder: [0.08, -0.24],
  elbow: [0.11, -0.11],
  wrist: [0.12, 0.01],
  hip: [0.045, 0],
  knee: [0.05, 0.18],
  ankle: [0.05, 0.36],
};

/** Joints to drag where the detector proposes none. */
export function standingJoints([width, height]) {
  const places = { ...STANDING };
  for (const [joint, [x, y]] of Object.entries(STANDING_LEFT)) {
    Object.assign(places, { [`left_${joint}`]: [x, y], [`right_${joint}`]: [-x, y] });
  }
  const points_px = Object.values(places).map(([x, y]) => [width / 2 + x * height, height / 2 + y * height]);
  return { joints: Object.keys(places), points_px };
}

/** Moves a joint, and with it the small parts that it carries, unless they were placed themselves. */
export function drag({ joints, points_px, dragged }, joint, to_px) {
  const shift_px = to_px.map((at, axis) => at - points_px[joint][axis]);
  joints.forEach((name, part) => {
    if (part === joint || dragged.has(part) || carrierOf(name) !== joints[joint] || !isKnown(points_px[part])) return;
    points_px[part] = points_px[part].map((at, axis) => at + shift_px[axis]);
  });
  points_px[joint] = to_px;
  dragged.add(joint);
}

export function swapSides(pose) {
  pose.swapped = !pose.swapped;
  pose.joints = pose.joints.map((name) =>
    name.replace(/^(left|right)/, (side) => (side === "left" ? "right" : "left")),
  );
}

/** How many dragged joints can be sent alone. One is enough where the detector will find the rest as it is shown. */
export function fewestExact({ proposed, swapped }, detector) {
  return proposed && !swapped && detector ? 1 : JOINTS_FOR_A_BODY;
}

/** As the API takes it. `exact` holds for all joints of a pose, so an exact one has only those that were dragged. */
export function initialPoseOf(pose, detector) {
  const { joints, points_px, dragged, frame } = pose;
  const exact = dragged.size >= fewestExact(pose, detector);
  const sent = [...joints.keys()].filter((joint) => (exact ? dragged.has(joint) : isKnown(points_px[joint])));
  return { frame, xy_px: Object.fromEntries(sent.map((joint) => [joints[joint], points_px[joint]])), exact };
}

/** As an exact pose for the API: the dragged joints, and the main ones too where the fit does not already have them. */
export function correctionOf({ joints, points_px, dragged, proposed, swapped }, view, frame) {
  const isMain = (joint) => carrierOf(joints[joint]) === joints[joint] && isKnown(points_px[joint]);
  const sent = [...joints.keys()].filter((joint) => dragged.has(joint) || ((swapped || !proposed) && isMain(joint)));
  return {
    view,
    frame,
    xy_px: Object.fromEntries(sent.map((joint) => [joints[joint], points_px[joint]])),
    exact: true,
  };
}
