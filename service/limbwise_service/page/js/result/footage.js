// One camera's footage with the skeleton over it. The skeleton moves from the start, while the footage is being made.

import { readExport } from "../api.js";
import { blobUrl, el, errorBox, fill, onResize, select, toggle } from "../dom.js";
import { progressMeter } from "../meter.js";
import { figure, isKnown, sheet } from "../skeleton.js";

const PERSON_PER_STAGE = 0.72;
const MOST_ZOOM = 6;

/** Plays a video in step with the clock. `draw` gets the row that the video really shows, which lags during a seek. */
function synchronise(video, clock, draw, signal) {
  const { time_s, last } = clock;
  let sought = null;

  function seek() {
    if (clock.playing || video.seeking || sought === clock.row) return;
    jump();
  }

  function jump() {
    sought = clock.row;
    const step_s = sought < last ? time_s[sought + 1] - time_s[sought] : time_s[last] - time_s[last - 1];
    video.currentTime = time_s[sought] - time_s[0] + step_s / 4; // inside the frame, clear of rounding at its edge
  }

  function onFrame(_now, { mediaTime }) {
    const row = clock.rowAt(time_s[0] + mediaTime);
    draw(row);
    if (clock.playing && !video.seeking) clock.move(row);
    video.requestVideoFrameCallback(onFrame);
  }

  function follow() {
    video.playbackRate = clock.speed;
    if (clock.playing !== video.paused) return;
    jump();
    // A browser that saves power may refuse to play unasked; a pause that comes first is no fault.
    if (clock.playing) video.play().catch((error) => error.name === "AbortError" || clock.play(false));
    else video.pause();
  }

  clock.video = video;
  video.muted = true;
  video.requestVideoFrameCallback(onFrame);
  video.addEventListener("seeked", seek); // One seek at a time: each new one would abandon the last, and show nothing.
  clock.on("row", seek, signal);
  clock.on("mode", follow, signal);
  signal.addEventListener("abort", () => {
    clock.video = null;
    video.removeAttribute("src");
    video.load();
  });
}

/** The middle and the sides of the box around a frame's joints; null where it has none. */
function boxOf(points_px) {
  const known = points_px.filter(isKnown);
  if (!known.length) return null;
  const ranges = [0, 1]
    .map((axis) => known.map((point) => point[axis]))
    .map((at) => [Math.min(...at), Math.max(...at)]);
  return { middle: ranges.map(([low, high]) => (low + high) / 2), sides: ranges.map(([low, high]) => high - low) };
}

/** The transform that keeps the person large and in the middle of a stage, averaged over nearby rows to be steady. */
function closeUp(view, row, stage_px) {
  const boxes = view.xy_px
    .slice(Math.max(0, row - 20), row + 21)
    .map(boxOf)
    .filter(Boolean);
  if (!boxes.length) return "";
  const mean = (key, axis) => boxes.reduce((sum, box) => sum + box[key][axis], 0) / boxes.length;
  const fit = Math.min(...view.size.map((side, axis) => stage_px[axis] / side));
  const wanted = Math.min(...[0, 1].map((axis) => (PERSON_PER_STAGE * stage_px[axis]) / (mean("sides", axis) * fit)));
  const zoom = Math.min(Math.max(wanted, 1), MOST_ZOOM);
  const shift = view.size.map((side, axis) => {
    const slack = Math.max(0, side * fit * zoom - stage_px[axis]) / 2;
    return `${Math.min(Math.max((side / 2 - mean("middle", axis)) * fit * zoom, -slack), slack)}px`;
  });
  return { transform: `translate(${shift}) scale(${zoom})`, zoom };
}

export function footagePanel(job, result, clock, signal, viewChanged) {
  const error = errorBox();
  const meter = progressMeter();
  const layers = el("div.layers");
  const status = el("div.making", {}, meter.node, error.node);
  const stage = el("div.stage", {}, layers, status);
  const skeleton = figure(result.joints);
  let view,
    viewing,
    shownRow,
    zoomed = false,
    stage_px = [1, 1];

  function draw(row) {
    shownRow = stage.dataset.row = row;
    skeleton.draw(view.xy_px[row], view.visible[row]);
    const { transform = "", zoom = 1 } = zoomed && closeUp(view, row, stage_px);
    layers.style.transform = transform;
    layers.style.setProperty("--zoom", zoom);
  }

  async function load(index, signal) {
    const still = clock.last === 0;
    status.hidden = meter.node.hidden = false;
    meter.say("Preparing the footage");
    const making = readExport(job.id, still ? "footage.jpg" : "footage.mp4", { view: index }, signal, meter);
    const src = blobUrl(await making.finally(() => signal.aborted || (meter.node.hidden = true)), signal);
    status.hidden = true;
    const onerror = () => {
      if (signal.aborted) return;
      [clock.video, status.hidden] = [null, false];
      error.node.textContent = "This browser cannot play H.264 video, so only the skeleton is shown.";
    };
    const onloadedmetadata = () => synchronise(picture, clock, draw, signal);
    const picture = still
      ? el("img", { src, alt: "" })
      : el("video", { src, loop: true, playsinline: true, onloadedmetadata, onerror });
    layers.prepend(picture);
  }

  function open(index) {
    viewing?.abort();
    viewing = new AbortController();
    view = result.views[index];
    fill(
      layers,
      fill(sheet(view.size, { role: "img", "aria-label": `The skeleton over ${view.name}` }), skeleton.node),
    );
    draw(clock.row);
    error.attempt(() => load(index, viewing.signal));
    viewChanged(index);
  }

  open(0);
  signal.addEventListener("abort", () => viewing.abort());
  clock.on("row", (row) => clock.video || draw(row));
  onResize(stage, signal, (...size_px) => {
    stage_px = size_px;
    draw(shownRow);
  });
  const picker = select(
    result.views.map(({ name }, index) => [index, name]),
    { "aria-label": "Camera", onchange: () => open(Number(picker.value)) },
  );
  const tools = el(
    "div.actions",
    {},
    result.views.length > 1 && picker,
    toggle("Skeleton", true, (on) => skeleton.node.classList.toggle("unknown", !on)),
    toggle("Zoom", false, (on) => {
      zoomed = on;
      draw(shownRow);
    }),
  );
  return el("section.card.panel.footage", {}, el("header", {}, el("h2", {}, "Footage"), tools), stage);
}
