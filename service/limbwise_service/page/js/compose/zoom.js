// Zooming and panning the picture under a pose: by buttons, by dragging, by a pinch, and by Ctrl with the wheel.

import { iconButton } from "../dom.js";
import { onResize } from "../lifetime.js";
import { boxOf } from "../skeleton.js";

const MOST_ZOOM = 12;
const ZOOM_PER_PRESS = 1.5;
const WHEEL_PX_PER_DOUBLING = 150;
const POSE_PER_STAGE = 0.8;

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** Sizes and places `layers`, which hold a picture of `size`, in `stage`. It starts close around `points_px`. */
export function zoomable(stage, layers, size, points_px, signal) {
  const box = boxOf(points_px);
  const pointers = new Map();
  let middle_px = box.middle; // the picture's pixel in the stage's middle
  let zoom, stage_px;

  const fit = () => Math.min(...size.map((side, axis) => stage_px[axis] / side));

  function place() {
    zoom = clamp(zoom, 1, MOST_ZOOM);
    const scale = fit() * zoom;
    middle_px = middle_px.map((at, axis) => {
      const half_px = Math.min(stage_px[axis] / scale, size[axis]) / 2;
      return clamp(at, half_px, size[axis] - half_px);
    });
    // Resized rather than scaled, so that the handles keep their size on the screen.
    const [width, height] = size.map((side) => `${side * scale}px`);
    const [left, top] = middle_px.map((at, axis) => `${stage_px[axis] / 2 - at * scale}px`);
    Object.assign(layers.style, { width, height, left, top });
  }

  function zoomBy(factor) {
    zoom *= factor;
    place();
  }

  function move(event) {
    const before = pointers.get(event.pointerId);
    if (!before) return;
    const now = [event.clientX, event.clientY];
    pointers.set(event.pointerId, now);
    middle_px = middle_px.map((at, axis) => at - (now[axis] - before[axis]) / (fit() * zoom * pointers.size));
    const other = [...pointers.values()].find((each) => each !== now);
    const spread = ([x, y]) => Math.max(1, Math.hypot(x - other[0], y - other[1]));
    zoomBy(other ? spread(now) / spread(before) : 1);
  }

  const listeners = {
    pointerdown(event) {
      layers.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, [event.clientX, event.clientY]);
    },
    pointermove: move,
    lostpointercapture: (event) => pointers.delete(event.pointerId),
    wheel(event) {
      if (!event.ctrlKey) return; // A pinch on a touchpad comes as this.
      event.preventDefault();
      zoomBy(2 ** (-event.deltaY / WHEEL_PX_PER_DOUBLING));
    },
  };
  for (const [type, listener] of Object.entries(listeners)) layers.addEventListener(type, listener);

  function resize(...sides_px) {
    stage_px = sides_px;
    zoom ??= (POSE_PER_STAGE * Math.min(...box.sides.map((side, axis) => stage_px[axis] / side))) / fit();
    place();
  }

  resize(stage.clientWidth, stage.clientHeight);
  onResize(stage, signal, resize);
  return [
    iconButton("plus", "Zoom in", () => zoomBy(ZOOM_PER_PRESS)),
    iconButton("minus", "Zoom out", () => zoomBy(1 / ZOOM_PER_PRESS)),
  ];
}
