// Numbers and names as people read them.

/** `left_knee` as "Left knee". */
export function spoken(name) {
  return name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
}

export function counted(count, noun) {
  return `${count.toLocaleString("en")}\u00a0${noun}${count === 1 ? "" : "s"}`;
}

export function bytes(count) {
  if (count >= 1e9) return `${(count / 1e9).toFixed(1)} GB`;
  return count >= 1e6 ? `${(count / 1e6).toFixed(1)} MB` : `${Math.ceil(count / 1e3)} kB`;
}

/** As a player shows it: 1:02.50. */
export function timecode(seconds) {
  const hundredths = Math.round(seconds * 100);
  return `${Math.floor(hundredths / 6000)}:${((hundredths % 6000) / 100).toFixed(2).padStart(5, "0")}`;
}

export function duration(seconds) {
  if (seconds < 90) return `${Number(seconds.toFixed(1))} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function moment(timestamp) {
  return new Date(timestamp).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

export function degrees(value) {
  return value == null ? "–" : `${Math.round(value) || 0}°`.replace("-", "−");
}

export function jobName(job) {
  return job.views.join(" + ");
}
