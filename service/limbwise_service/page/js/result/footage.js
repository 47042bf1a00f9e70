// One camera's footage with the skeleton over it. The skeleton moves from the start, while the footage is being made.

import { readExport } from "../api.js";
import { el, fill, select, toggle } from "../dom.js";
import { errorBox } from "../errors.js";
import { blobUrl, happens, latestOnly, onAbort, onResize, unloadOnAbort } from "../lifetime.js";
import { progressMeter } from "../meter.js";
import { boxOf } from "../skeleton.js";
import { shortNames } from "../words.js";
import { figures } from "./figures.js";

const PERSON_PER_STAGE = 0.72;
const MOST_ZOOM = 6;
const SETTLED_MS = 500;
const UNPLAYABLE = "This browser cannot play H.264 video, so only the skeleton is shown.";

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
    if (signal.aborted) return;
    const row = clock.rowAt(time_s[0] + mediaTime);
    draw(row);
    if (clock.playing && !video.seeking) clock.move(row);
    video.requestVideoFrameCallback(onFrame);
  }

  /** In case the browser never reports the frame that a seek ends on. */
  function settle() {
    if (!signal.aborted && !clock.playing && !video.seeking && sought === clock.row) draw(clock.row);
  }

  function follow() {
    video.playbackRate = clock.speed;
    if (clock.playing !== video.paused) return;
    jump();
    // A browser that saves power may refuse to play unasked; a pause that comes first is no fault.
    if (clock.playing) video.play().catch((error) => error.name === "AbortError" || clock.play(false));
    else video.pause();
  }

  function replay() {
    if (!clock.playing) return;
    clock.move(0);
    follow();
  }

  clock.video = video;
  video.muted = true;
  video.requestVideoFrameCallback(onFrame);
  // One seek at a time: each new one would abandon the last, and show nothing.
  video.addEventListener("seeked", seek, { signal });
  video.addEventListener("seeked", () => setTimeout(settle, SETTLED_MS), { signal });
  // With `loop`, Firefox reports no usable frame times after the first pass, and the skeleton would stand still.
  video.addEventListener("ended", replay, { signal });
  clock.on("row", seek, signal);
  clock.on("mode", follow, signal);
  onAbort(signal, () => (clock.video = null));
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

export function footagePanel(job, people, clock, signal, viewChanged) {
  const result = people.subject;
  const error = errorBox();
  const meter = progressMeter();
  const layers = el("div.layers");
  const status = el("div.making", {}, meter.node, error.node);
  const stage = el("div.stage", {}, layers, status);
  const skeletons = figures(people, clock);
  const nextView = latestOnly(signal);
  let view, // its number
    shownRow,
    zoomed = false,
    stage_px = [1, 1];

  function draw(row) {
    shownRow = stage.dataset.row = row;
    skeletons.draw(view, row);
    const { transform = "", zoom = 1 } = zoomed && closeUp(people.chosen.views[view], row, stage_px);
    layers.style.transform = transform;
    layers.style.setProperty("--zoom", zoom);
  }

  async function load(index, signal) {
    const still = clock.last === 0;
    status.hidden = meter.node.hidden = false;
    meter.say("Preparing the footage");
    try {
      const file = await readExport(job.id, still ? "footage.jpg" : "footage.mp4", { view: index }, signal, meter);
      const src = blobUrl(file, signal);
      layers.prepend(still ? el("img", { src, alt: "" }) : await playing(src, signal));
      status.hidden = true;
    } finally {
      if (!signal.aborted) meter.node.hidden = true;
    }
  }

  /** Gives the video once it follows the clock. */
  async function playing(src, signal) {
    const video = el("video", { src, playsinline: true });
    unloadOnAbort(video, signal);
    if (!(await happens(video, "loadedmetadata", signal))) throw new Error(UNPLAYABLE);
    const giveUp = () => {
      [clock.video, status.hidden] = [null, false];
      error.show(new Error(UNPLAYABLE));
    };
    video.addEventListener("error", giveUp, { signal });
    synchronise(video, clock, draw, signal);
    return video;
  }

  function open(index) {
    const viewing = nextView();
    view = index;
    fill(layers, skeletons.over(result.views[index]));
    draw(clock.row);
    error.load(() => load(index, viewing));
    picker.title = result.views[index].name;
    viewChanged(index);
  }

  const picker = select([...shortNames(result.views.map(({ name }) => name)).entries()], {
    "aria-label": "Camera",
    onchange: () => open(Number(picker.value)),
  });
  open(0);
  clock.on("row", (row) => clock.video || draw(row));
  people.on(() => draw(shownRow), signal);
  onResize(stage, signal, (...size_px) => {
    stage_px = size_px;
    draw(shownRow);
  });
  const tools = el(
    "div.actions",
    {},
    result.views.length > 1 && picker,
    toggle("Skeleton", true, (on) => skeletons.node.classList.toggle("unknown", !on)),
    toggle("Zoom", false, (on) => {
      zoomed = on;
      draw(shownRow);
    }),
  );
  return el("section.card.panel.footage", {}, el("header", {}, el("h2", {}, "Footage"), tools), stage);
}
