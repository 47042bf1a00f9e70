// What a user moves over a frame, by pointer or by arrow keys: the mark on a person, and a skeleton's joints.

import { svg } from "../dom.js";
import { figure, isKnown, stretch } from "../skeleton.js";
import { labelOf } from "../words.js";
import { drag } from "./pose.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const STEP_PER_SIDE = 0.005;
const LEAST_DRAG_PX = 3; // on the screen; less is a tap

const within = (point, size) => point.map((at, axis) => Math.min(Math.max(at, 0), size[axis] - 1));

/** The picture's pixel under a pointer. The picture lies in the middle of the overlay, as large as it fits. */
export function pixelAt({ clientX, clientY }, overlay, size) {
  const { x, y, width, height } = overlay.getBoundingClientRect();
  const scale = Math.min(width / size[0], height / size[1]);
  return [clientX - x - width / 2, clientY - y - height / 2].map((at, axis) => at / scale + size[axis] / 2 - 0.5);
}

/** Arrow keys on `node` move the point that `read` gives, and hand each new place to `write`. */
function movedByKeys(node, size, read, write) {
  node.setAttribute("tabindex", 0);
  node.setAttribute("role", "application");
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
}

/** Likewise for a pointer. The point keeps its distance from the pointer, so that a finger need not hide it. */
function movedByPointer(node, overlay, size, read, write) {
  let grab;
  node.addEventListener("pointerdown", (event) => {
    event.stopPropagation(); // or the picture would move too
    node.setPointerCapture(event.pointerId);
    const offset_px = pixelAt(event, overlay, size).map((at, axis) => read()[axis] - at);
    grab = { offset_px, x: event.clientX, y: event.clientY };
  });
  node.addEventListener("pointermove", (event) => {
    if (!node.hasPointerCapture(event.pointerId)) return;
    grab.moved ||= Math.hypot(event.clientX - grab.x, event.clientY - grab.y) >= LEAST_DRAG_PX;
    const point_px = pixelAt(event, overlay, size).map((at, axis) => at + grab.offset_px[axis]);
    if (grab.moved) write(within(point_px, size));
  });
}

/** Lets a click on the overlay choose a person. `chosen` gets the pixel. */
export function subjectHandle(overlay, size, point_px, chosen) {
  const strokes = [svg("path.edge"), svg("path.core")];
  const place = (point) => {
    point_px = point;
    for (const stroke of strokes) stretch(stroke, point);
  };
  const read = () => point_px ?? size.map((side) => side / 2);
  overlay.append(svg("g.subject", {}, strokes));
  overlay.classList.add("choosing");
  overlay.setAttribute("aria-label", "The person to follow. Arrow keys move the mark.");
  const choose = (point) => {
    place(point);
    chosen(point);
  };
  movedByKeys(overlay, size, read, choose);
  overlay.addEventListener("click", (event) => choose(within(pixelAt(event, overlay, size), size)));
  if (point_px) place(point_px);
}

/** Lets each joint of a pose be dragged. It changes the pose in place. */
export function poseHandles(overlay, size, pose) {
  const { node, dots, draw } = figure(pose.joints);
  dots.forEach((dot, joint) => {
    if (!isKnown(pose.points_px[joint])) return;
    dot.setAttribute("aria-label", `${labelOf(pose.joints[joint])}. Arrow keys move it.`);
    dot.append(svg("title", {}, labelOf(pose.joints[joint])));
    dot.classList.toggle("dragged", pose.dragged.has(joint));
    const read = () => pose.points_px[joint];
    const write = (point) => {
      drag(pose, joint, point);
      dot.classList.add("dragged");
      draw(pose.points_px);
    };
    movedByKeys(dot, size, read, write);
    movedByPointer(dot, overlay, size, read, write);
  });
  node.classList.add("editing");
  overlay.append(node);
  draw(pose.points_px);
}
