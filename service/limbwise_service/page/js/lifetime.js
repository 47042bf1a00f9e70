// Whatever a screen starts takes its abort signal, and ends with it. Every wait here throws once it has aborted.

/** Unlike a listener, it also runs if the signal has aborted already. */
export function onAbort(signal, end) {
  if (signal.aborted) end();
  else signal.addEventListener("abort", end, { once: true });
}

/** For things that replace one another. Each call aborts the last signal, and gives one that ends with `parent`. */
export function latestOnly(parent) {
  let controller;
  if (parent) onAbort(parent, () => controller?.abort());
  return () => {
    controller?.abort();
    controller = new AbortController();
    if (parent?.aborted) controller.abort();
    return controller.signal;
  };
}

/** The promise's outcome, unless the signal aborts first. The work behind it goes on. */
export function unlessAborted(promise, signal) {
  return new Promise((resolve, reject) => {
    const stop = () => reject(signal.reason);
    onAbort(signal, stop);
    promise.then(resolve, reject).finally(() => signal.removeEventListener("abort", stop));
  });
}

export function pause(signal, ms) {
  return unlessAborted(new Promise((resolve) => setTimeout(resolve, ms)), signal);
}

/** Gives true when a picture or video has the event, and false if it fails instead. */
export function happens(node, event, signal) {
  const outcome = new Promise((resolve) => {
    node.addEventListener(event, () => resolve(true), { once: true });
    node.addEventListener("error", () => resolve(false), { once: true });
  });
  return unlessAborted(outcome, signal);
}

export function blobUrl(blob, signal) {
  const url = URL.createObjectURL(blob);
  onAbort(signal, () => URL.revokeObjectURL(url));
  return url;
}

/** A video that is only taken off the page keeps its decoder. */
export function unloadOnAbort(video, signal) {
  onAbort(signal, () => {
    video.removeAttribute("src");
    video.load();
  });
}

/** Calls back whenever a node's size changes. */
export function onResize(node, signal, callback) {
  const observer = new ResizeObserver(([{ contentRect }]) => callback(contentRect.width, contentRect.height));
  observer.observe(node);
  onAbort(signal, () => observer.disconnect());
}
