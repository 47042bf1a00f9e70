// What a user moves over a frame, by pointer or by arrow keys: the mark on a person, and a skeleton's joints.

import { svg } from "../dom.js";
import { figure, isKnown, stretch } from "../skeleton.js";
import { spoken } from "../words.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const STEP_PER_SIDE = 0.005;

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

/** A pose to drag where the detector proposes none. */
export function standingPose([width, height]) {
  const places = { ...STANDING };
  for (const [joint, [x, y]] of Object.entries(STANDING_LEFT)) {
    Object.assign(places, { [`left_${joint}`]: [x, y], [`right_${joint}`]: [-x, y] });
  }
  const points_px = Object.values(places).map(([x, y]) => [width / 2 + x * height, height / 2 + y * height]);
  return { joints: Object.keys(places), points_px };
}

const within = (point, size) => point.map((at, axis) => Math.min(Math.max(at, 0), size[axis] - 1));

/** `node` moves the point that `read` gives, and hands each new place to `write`. */
function movable(node, sheet, size, read, write) {
  const follow = (event) => {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(sheet.getScreenCTM().inverse());
    write(within([x, y], size));
  };
  node.setAttribute("tabindex", 0);
  node.setAttribute("role", "application");
  node.addEventListener("pointerdown", (event) => node.setPointerCapture(event.pointerId));
  node.addEventListener("pointermove", (event) => node.hasPointerCapture(event.pointerId) && follow(event));
  node.addEventListener("keydown", (event) => {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    const step_px = Math.max(...size) * STEP_PER_SIDE * (event.shiftKey ? 8 : 1);
    write(
      within(
        read().map((at, axis) => at + ARROWS[event.key][axis] * step_px),
        size,
      ),
    );
  });
  return follow;
}

/** Lets a click on the sheet choose a person. `chosen` gets the pixel. */
export function subjectHandle(sheet, size, point_px, chosen) {
  const strokes = [svg("path.edge"), svg("path.core")];
  const place = (point) => {
    point_px = point;
    for (const stroke of strokes) stretch(stroke, point);
  };
  const read = () => point_px ?? size.map((side) => side / 2);
  sheet.append(svg("g.subject", {}, strokes));
  sheet.classList.add("choosing");
  sheet.setAttribute("aria-label", "The person to follow. Arrow keys move the mark.");
  const follow = movable(sheet, sheet, size, read, (point) => {
    place(point);
    chosen(point);
  });
  sheet.addEventListener("click", follow);
  if (point_px) place(point_px);
}

/** Lets each joint of a pose be dragged. It changes `pose.points_px` in place. */
export function poseHandles(sheet, size, pose) {
  const { node, dots, draw } = figure(pose.joints);
  dots.forEach((dot, joint) => {
    if (!isKnown(pose.points_px[joint])) return;
    dot.setAttribute("aria-label", `${spoken(pose.joints[joint])}. Arrow keys move it.`);
    dot.append(svg("title", {}, spoken(pose.joints[joint])));
    movable(
      dot,
      sheet,
      size,
      () => pose.points_px[joint],
      (point) => {
        pose.points_px[joint] = point;
        draw(pose.points_px);
      },
    );
  });
  node.classList.add("editing");
  sheet.append(node);
  draw(pose.points_px);
}
