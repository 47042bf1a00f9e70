// Telling the user what went wrong, in the page's words and where they can see it.

import { button, el, fill } from "./dom.js";

// The server names fields as a program sends them. Longer phrases come before their parts.
const PAGE_WORDS = [
  ["at options.subject", "at the mark"],
  ["options.subject", "the mark"],
  ["With detector false", "Without the neural detector"],
  ["set detector to true", "tick “Use the neural detector”"],
  ["send an initial_pose", "set the initial pose"],
  ["initial_pose.frame", "the initial pose’s frame"],
  ["an initial_pose", "an initial pose"],
  ["initial_pose", "the initial pose"],
  ['Set subject to choose another, or people to "all"', "the others are listed above the footage"],
  ["rotate_deg", "“Turn”"],
  ["For people all", "To fit everyone"],
  ["No height_m", "No height"],
  ["height_m", "“Height”"],
  ["start_s", "“Start”"],
  ["end_s", "“End”"],
  ["capture_fps", "“Slow motion”"],
  ["options.stride", "“Every n-th frame”"],
  ["options.samples", "“Samples”"],
  ["options.iterations", "“Iterations”"],
  ["options.seed", "“Seed”"],
  ["options.method", "“Method”"],
  ["options.renderer", "“Renderer”"],
  ["burn_in", "the burn-in"],
  ["two_stage", "the two-stage network"],
  ["one_stage", "the one-stage baseline"],
  ["the media", "the footage"],
  ["one of the footage", "only one"],
  ["Input should be", "it should be"],
  ["are null", "are left empty"],
];

/** Not within a longer name, such as a file's. */
const alone = (phrase) =>
  new RegExp(String.raw`(?<![\w.-])(?:options\.)?${phrase.replace(".", "\\.")}(?![\w-]|\.\w)`, "g");

export function inPageWords(message) {
  for (const [phrase, words] of PAGE_WORDS) {
    message = message.replace(alone(phrase), (_, at, whole) =>
      /(^|[.?] )$/.test(whole.slice(0, at)) ? words[0].toUpperCase() + words.slice(1) : words,
    );
  }
  return message;
}

/** A place for one error. */
export function errorBox() {
  const node = el("p.error", { role: "alert" });

  /** The page's own messages have no `code`, and may quote a user's text. With `retry`, a button offers that. */
  function show(error, retry) {
    const message = error.code ? inPageWords(error.message) : error.message;
    fill(node, el("span", {}, message), retry && button(".chip", "Try again", retry));
    node.scrollIntoView({ block: "nearest" });
  }

  /** Shows what the work throws, unless it was only stopped. */
  async function attempt(work, retry) {
    fill(node);
    try {
      return await work();
    } catch (error) {
      if (error.name !== "AbortError") show(error, error.code !== "job_not_found" && retry);
    }
  }

  /** For work that has no button of its own to press again. */
  const load = (work) => attempt(work, () => load(work));

  return { node, show, attempt, load, clear: () => fill(node) };
}
