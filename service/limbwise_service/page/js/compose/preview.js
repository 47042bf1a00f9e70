// A picture of a chosen file, where the browser can decode it.

import { el } from "../dom.js";
import { blobUrl, happens, pause, unloadOnAbort } from "../lifetime.js";

const FRAME_TRIES = 20;
const FRAME_PAUSE_MS = 50;
const LARGEST_CANVAS_PX = 4096; // on a side; phones refuse much more

/** Gives an element that shows the file at `start_s` and its size in the API's pixels, or null. */
export async function preview(file, start_s, signal) {
  const src = blobUrl(file, signal);
  const image = el("img", { src, alt: "" });
  if (await happens(image, "load", signal)) return { node: image, size: [image.naturalWidth, image.naturalHeight] };
  const video = el("video", { src, muted: true, playsinline: true, preload: "auto" });
  unloadOnAbort(video, signal);
  // A video in a codec that the browser lacks still loads if it has sound, but has no width.
  if (!(await happens(video, "loadedmetadata", signal)) || !video.videoWidth) return null;
  video.currentTime = start_s;
  if (!(await happens(video, "seeked", signal))) return null;
  const scale = await storedPerShown(video, signal);
  if (!scale) return null;
  return { node: video, size: [video.videoWidth, video.videoHeight].map((side) => Math.round(side * scale)) };
}

/** A preview as the option `rotate_deg` shows it: turned clockwise. */
export function turned(shown, rotate_deg) {
  if (!shown || !rotate_deg) return shown;
  const size = rotate_deg % 180 ? [...shown.size].reverse() : shown.size;
  const scale = Math.min(1, LARGEST_CANVAS_PX / Math.max(...size));
  const node = el("canvas", { width: Math.round(size[0] * scale), height: Math.round(size[1] * scale) });
  const [width, height] = shown.size.map((side) => side * scale);
  const context = node.getContext("2d");
  context.translate(node.width / 2, node.height / 2);
  context.rotate((rotate_deg * Math.PI) / 180);
  context.drawImage(shown.node, -width / 2, -height / 2, width, height);
  return { node, size };
}

/** Where pixels are not square, the API keeps the stored height, and a browser may stretch it. */
async function storedPerShown(video, signal) {
  if (!window.VideoFrame) return 1;
  const frame = await currentFrame(video, signal);
  if (!frame) return null;
  const { width, height } = frame.visibleRect;
  // Firefox gives no rotation. Only one side is ever stretched, so a video with neither side in its place was turned.
  const tagged =
    "rotation" in frame ? frame.rotation % 180 : video.videoWidth !== width && video.videoHeight !== height;
  frame.close();
  return height / (tagged ? video.videoWidth : video.videoHeight);
}

/** Chromium may fire `seeked` a moment before it has the frame. */
async function currentFrame(video, signal) {
  for (let tries = 0; tries < FRAME_TRIES; tries++) {
    try {
      return new VideoFrame(video);
    } catch {
      await pause(signal, FRAME_PAUSE_MS);
    }
  }
  return null;
}
