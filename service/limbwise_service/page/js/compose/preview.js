// A picture of a chosen file, where the browser can decode it.

import { blobUrl, el } from "../dom.js";

const happens = (node, event) =>
  new Promise((resolve) => {
    node.addEventListener(event, () => resolve(true), { once: true });
    node.addEventListener("error", () => resolve(false), { once: true });
  });

/** Gives an element that shows the file at `start_s` and its size in the API's pixels, or null. */
export async function preview(file, start_s, signal) {
  const src = blobUrl(file, signal);
  const image = el("img", { src, alt: "" });
  if (await happens(image, "load")) return { node: image, size: [image.naturalWidth, image.naturalHeight] };
  const video = el("video", { src, muted: true, playsinline: true, preload: "auto" });
  // A video in a codec that the browser lacks still loads if it has sound, but has no width.
  if (!(await happens(video, "loadedmetadata")) || !video.videoWidth) return null;
  video.currentTime = start_s;
  if (!(await happens(video, "seeked"))) return null;
  const scale = storedPerShown(video);
  return { node: video, size: [video.videoWidth, video.videoHeight].map((side) => Math.round(side * scale)) };
}

/** Where pixels are not square, the API keeps the stored height, and a browser may stretch it. */
function storedPerShown(video) {
  if (!window.VideoFrame) return 1;
  const frame = new VideoFrame(video);
  const scale = frame.visibleRect.height / (frame.rotation % 180 ? frame.displayWidth : frame.displayHeight);
  frame.close();
  return scale;
}
