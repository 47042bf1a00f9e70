// A progress bar, with what is being done and the time that this step still needs.

import { el } from "./dom.js";
import { bytes, duration, labelOf } from "./words.js";

const STAGES = {
  finding: "Finding the person",
  detecting: "Reading the frames",
  lifting: "Lifting to 3D",
  fitting: "Fitting one body to the motion",
  "first pose": "Fitting the first pose",
  correcting: "Following gaps and corrections",
  reporting: "Working out the angles",
};
const SETTLING_S = 2;
export const SERVER_AWAY = "The server does not answer. Trying again…";

export function progressMeter() {
  const label = el("span", { role: "status" });
  const amount = el("span.muted");
  const bar = el("progress", { "aria-label": "Progress" });
  let start;

  function show(text, done = 0, total = 0, count = "") {
    const now_s = performance.now() / 1000;
    if (label.textContent !== text || done < start.done) start = { done, now_s };
    if (label.textContent !== text) label.textContent = text;
    const known = done > 0 && total > 0;
    const spent_s = now_s - start.now_s;
    const left_s = (spent_s * (total - done)) / (done - start.done);
    const left =
      spent_s > SETTLING_S && left_s > 1 && left_s < Infinity ? ` · ${duration(Math.ceil(left_s))} left` : "";
    amount.textContent = known ? count + left : "";
    if (known) bar.value = done / total;
    else bar.removeAttribute("value");
  }

  return {
    node: el("div.meter", {}, el("div", {}, label, amount), bar),
    say: (text) => show(text),
    transfer: (text, done, total) => show(text, done, total, `${bytes(done)} of ${bytes(total)}`),
    away: () => show(SERVER_AWAY),
    /** A job or an export that is not ready. */
    work(state) {
      if (state.blocked) return show(state.blocked.detail);
      if (state.status === "queued") return show("Waiting for a free worker");
      const { stage, frames_done: done, frames_total: total } = state.progress;
      show(STAGES[stage] ?? labelOf(stage || "starting"), done, total, `${done} of ${total}`);
    },
  };
}
