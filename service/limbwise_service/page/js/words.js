// Numbers and names as people read them.

const SHORT_NAME = 16; // letters

/** `left_knee` as "Left knee". */
export function labelOf(name) {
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

/** Long names without the start and end that they all share, which are cut off between words. */
function distinctParts(names) {
  if (names.length < 2 || names.every((name) => name.length <= SHORT_NAME)) return names;
  const words = names.map((name) => name.match(/[\p{L}\p{N}]+[^\p{L}\p{N}]*|[^\p{L}\p{N}]+/gu));
  const shared = (at) => words.every((each) => each.length > 1 && each.at(at) === words[0].at(at));
  let [before, after] = ["", ""];
  for (; shared(0); before = "…") for (const each of words) each.shift();
  for (; shared(-1); after = "…") for (const each of words) each.pop();
  return words.map((each) => before + (after ? each.join("").replace(/[-_. ]+$/, "") : each.join("")) + after);
}

/** Cameras' names that fit a narrow menu, and still differ. */
export function shortNames(names) {
  const cut = distinctParts(names).map((name) => {
    const [letters, half] = [[...name], SHORT_NAME / 2];
    return letters.length <= SHORT_NAME ? name : [...letters.slice(0, half - 1), "…", ...letters.slice(-half)].join("");
  });
  return new Set(cut).size === cut.length ? cut : cut.map((name, index) => `${index + 1}: ${name}`);
}

export function jobName({ views }) {
  return [views[0], ...distinctParts(views).slice(1)].join(" + ");
}
