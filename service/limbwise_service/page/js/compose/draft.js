// All that one job will be sent with. The form shows a draft and edits it, and keeps nothing of its own.

import { readHeight, readRate, readSeconds, readWhole } from "./numbers.js";
import { initialPoseOf } from "./pose.js";
import { FIELDS, fieldOf, inCameraOrder } from "./routing.js";

const MOST_OPTIONS_BYTES = 1e6;

/** The options that have a control, each with the reader of its text. */
const READERS = {
  height_m: readHeight,
  start_s: readSeconds,
  end_s: readSeconds,
  capture_fps: readRate,
  stride: readWhole,
  samples: readWhole,
  iterations: readWhole,
  seed: readWhole,
  rotate_deg: readWhole,
  people: String,
  method: String,
  renderer: String,
  detector: (text) => text !== "false",
};

const isSameFile = (a, b) => a.name === b.name && a.size === b.size && a.lastModified === b.lastModified;
const names = (files) => new Intl.ListFormat("en").format(files.map(({ name }) => name));

async function jsonObjectIn(file) {
  try {
    const content = file.size < MOST_OPTIONS_BYTES && JSON.parse(await file.text());
    return content.constructor === Object ? content : null;
  } catch {
    return null;
  }
}

export class Draft {
  /** {file, field, content}. A file that is not sent has the field "". `content` is that of a small JSON object. */
  entries = [];
  /** By option, the text in its control. An options file stands in for what has not been typed. */
  typed = {};
  /** The pose that is edited on the page. It lies on the first camera's frame at its own `start_s`. */
  pose = null;
  #mark; // undefined until the user marks or clears

  async add(files) {
    const read = async (file) => ({ file, field: await fieldOf(file), content: await jsonObjectIn(file) });
    const added = await Promise.all(files.map(read));
    const isNew = ({ file }) => !this.entries.some((entry) => isSameFile(entry.file, file));
    this.#setEntries([...this.entries, ...added.filter(isNew)]);
  }

  remove(entry) {
    this.#setEntries(this.entries.filter((other) => other !== entry));
  }

  assign(entry, field) {
    this.#setEntries(this.entries.map((other) => (other === entry ? { ...entry, field } : other)));
  }

  #setEntries(entries) {
    const [camera] = this.filesOf("media");
    this.entries = entries;
    if (camera !== this.filesOf("media")[0]) [this.#mark, this.pose] = [undefined, null]; // They were in its picture.
    if (!entries.length) this.typed = {}; // The controls go out of sight with the last file.
  }

  filesOf(field) {
    return this.entries.filter((entry) => entry.field === field).map(({ file }) => file);
  }

  get #fileOptions() {
    return this.entries.find(({ field }) => field === "options")?.content ?? {};
  }

  /** What the options file sets that no control shows. */
  get otherOptions() {
    return Object.entries(this.#fileOptions).filter(([name]) => !(name in READERS) && name !== "subject");
  }

  /** {xy_px, start_s}: a pixel on the person to follow, in the frame at that time. */
  get mark() {
    if (this.#mark !== undefined) return this.#mark;
    const { subject, start_s } = this.#fileOptions;
    return Array.isArray(subject) ? { xy_px: subject, start_s: start_s ?? 0 } : null;
  }

  set mark(mark) {
    this.#mark = mark;
  }

  /** The server looks under the mark in the frame at Start. In another frame, someone else may stand there. */
  get markIsStale() {
    return Boolean(this.mark) && !this.pose && this.mark.start_s !== this.start_s;
  }

  /** A pose on another frame says by itself whom to follow. */
  get #subject() {
    return this.mark?.start_s === this.start_s ? this.mark.xy_px : undefined;
  }

  get start_s() {
    return this.read("start_s").value ?? 0;
  }

  get rotate_deg() {
    return this.read("rotate_deg").value ?? 0;
  }

  /** The mark and the pose were in the picture as it was turned before. */
  turn(text) {
    [this.typed.rotate_deg, this.#mark, this.pose] = [text, null, null];
  }

  get detector() {
    return this.read("detector").value ?? true;
  }

  text(name) {
    return this.typed[name] ?? String(this.#fileOptions[name] ?? "");
  }

  /** An option's {value} or {fault}. One left blank has neither and is not sent, so the server's default holds. */
  read(name) {
    const text = this.text(name).normalize("NFKC").trim();
    try {
      const value = text ? READERS[name](text) : undefined;
      return name === "end_s" && value < this.start_s ? { fault: "The end lies before the start." } : { value };
    } catch (error) {
      return { fault: error.message };
    }
  }

  /** Why the files cannot make a job, if they cannot. */
  fileFault() {
    if (!this.filesOf("media").length) return "Add a video or a photo.";
    for (const [field, { label, several }] of Object.entries(FIELDS)) {
      const files = this.filesOf(field);
      if (!several && files.length > 1) return `A job takes one “${label}” file, not ${names(files)}. Keep one.`;
    }
    const broken = this.entries.find(({ field, content }) => field === "options" && !content);
    if (broken) return `${broken.file.name} is not a JSON object of options. Mend it, or remove it.`;
    const [poseFile] = this.filesOf("initial_pose");
    if (poseFile && (this.pose || this.#mark)) {
      return `${poseFile.name} says whom to follow, and so does the ${this.pose ? "pose" : "mark"}. Remove one of them.`;
    }
  }

  /** The job's fields, for `submitJob`. */
  fields() {
    const media = this.filesOf("media");
    const files = Object.keys(FIELDS).map((field) => [field, inCameraOrder(this.filesOf(field), media)]);
    const options = [...this.otherOptions, ...Object.keys(READERS).map((name) => [name, this.read(name).value])];
    return {
      ...Object.fromEntries(files),
      options: { ...Object.fromEntries(options), subject: this.#subject },
      ...(this.pose && { initial_pose: initialPoseOf(this.pose, this.detector) }),
    };
  }
}
