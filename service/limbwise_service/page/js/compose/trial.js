// A job of one frame, for a proposed skeleton or a picture of a file that the browser cannot decode.

import { followJob, makeTemporary, readExport, readResult, submitJob } from "../api.js";
import { Problem } from "../http.js";

// A stride past any video's length keeps only the first frame from start_s, and at 1 fps its time is its number.
const ONE_NUMBERED_FRAME = { stride: 1_000_000, capture_fps: 1 };

/** Gives the frame's number, picture and size, and the joints' names and pixels. */
export async function tryFrame(file, options, signal, meter) {
  const fields = { media: file, options: { ...options, ...ONE_NUMBERED_FRAME } };
  const { id } = await submitJob(fields, signal, meter);
  const discard = makeTemporary(id);
  try {
    const job = await followJob(id, signal, meter);
    if (job.error) throw new Problem(job.error);
    const {
      joints,
      time_s,
      views: [view],
    } = await readResult(id, signal, meter);
    const picture = await readExport(id, "footage.jpg", {}, signal, meter);
    return { frame: Math.round(time_s[0]), picture, size: view.size, joints, points_px: view.xy_px[0] };
  } finally {
    discard();
  }
}
