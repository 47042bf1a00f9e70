// The one moment that the footage, the 3D view and the plots all show.

import { onAbort } from "../lifetime.js";

// A video's clock is coarser than `time_s`, and may put a frame a little before its row.
const SLACK_S = 1e-3;

export class Clock extends EventTarget {
  row = 0;
  playing = false;
  speed = 1;
  /** While a video is set, it keeps the time, and moves the clock with each frame that it shows. */
  video = null;
  #tick = 0;

  constructor(time_s, signal) {
    super();
    this.time_s = time_s;
    this.last = time_s.length - 1;
    onAbort(signal, () => this.play(false));
  }

  /** Calls `show` now, and at each change of the row ("row") or of how it plays ("mode"). */
  on(change, show, signal) {
    this.addEventListener(change, () => show(this.row), { signal });
    show(this.row);
  }

  /** The last row that begins by a time. */
  rowAt(at_s) {
    let [low, high] = [0, this.last];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (this.time_s[middle] <= at_s + SLACK_S) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  move(row) {
    row = Math.min(Math.max(row, 0), this.last);
    if (row === this.row) return;
    this.row = row;
    this.dispatchEvent(new Event("row"));
  }

  /** A user's move, which stops the playing. */
  seek(row) {
    if (this.playing) this.play(false);
    this.move(row);
  }

  setSpeed(speed) {
    this.speed = speed;
    this.play(this.playing);
  }

  play(playing) {
    this.playing = playing;
    cancelAnimationFrame(this.#tick);
    if (playing) this.#run(this.time_s[this.row], performance.now());
    this.dispatchEvent(new Event("mode"));
  }

  #run(at_s, then_ms) {
    this.#tick = requestAnimationFrame((now_ms) => {
      if (this.video) return this.#run(this.time_s[this.row], now_ms);
      const lastStep_s = this.time_s[this.last] - this.time_s[this.last - 1];
      at_s += (Math.max(0, now_ms - then_ms) / 1000) * this.speed;
      if (at_s > this.time_s[this.last] + lastStep_s) at_s = this.time_s[0];
      this.#run(at_s, now_ms);
      this.move(this.rowAt(at_s));
    });
  }
}
