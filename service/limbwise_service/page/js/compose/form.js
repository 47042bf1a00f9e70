// A new job: its files, the person, the options, and the upload.

import { deleteJob, exampleFile, submitJob } from "../api.js";
import { button, el, errorBox, fill, icon, iconButton } from "../dom.js";
import { progressMeter } from "../meter.js";
import { bytes } from "../words.js";
import { frameEditor } from "./frame.js";
import { optionControls } from "./options.js";

const WITHOUT_DETECTOR = { detector: false, stride: 2 };

async function exampleFields(changes) {
  const names = ["cam1.mp4", "cam1_background.jpg", "initial_pose.json", "truth.json", "options.json"];
  const [video, background, initial_pose, reference, options] = await Promise.all(names.map(exampleFile));
  const media = new File([video], "Example.mp4");
  return { media, background, initial_pose, reference, options: { ...JSON.parse(await options.text()), ...changes } };
}

export function composer() {
  const error = errorBox();
  const meter = progressMeter();
  const options = optionControls(() => options.start_s() === shownStart_s || openFrame());
  const picker = el("input", {
    type: "file",
    multiple: true,
    hidden: true,
    id: "media",
    onchange: () => add(picker.files),
  });
  const cameras = el("ol.cameras", { "aria-label": "Cameras" });
  const frameSlot = el("div.frame");
  const sending = el(
    "div.card.sending",
    { hidden: true },
    meter.node,
    button("", "Cancel upload", () => upload.abort()),
  );
  let media = [];
  let editor, editing, shownStart_s, upload, sentId, exampleId;

  const welcome = el(
    "section.welcome",
    {},
    el("h1", {}, "Motion capture from ordinary video"),
    el("p.lead", {}, "Get 3D joints and joint angles from a phone’s footage. Your files stay on this server."),
    el(
      "div.drop",
      {},
      icon("upload"),
      el("strong", {}, "Drop a video or a photo here"),
      el("span.muted", {}, "Or one video from each camera."),
      el(
        "div.actions",
        {},
        button(".primary", "Choose files", () => picker.click()),
        button("", "Try the example", () => sendExample()),
      ),
    ),
  );
  const form = el(
    "form.compose",
    { hidden: true, tabindex: -1, onsubmit: submit, "aria-label": "New capture" },
    frameSlot,
    el(
      "div.card.stack",
      {},
      cameras,
      button(".quiet", "Add a camera", () => picker.click()),
      options.node,
      el("button.primary", {}, "Capture motion"),
    ),
  );
  // A browser cannot point at a fault inside a closed section.
  form.addEventListener("invalid", (event) => event.target.closest("details")?.setAttribute("open", ""), true);

  function add(files) {
    const isCalibration = (file) => /\.toml$/i.test(file.name);
    [...files].filter(isCalibration).forEach(options.setCalibration);
    setMedia([...media, ...[...files].filter((file) => !isCalibration(file))]);
    picker.value = "";
    form.focus({ preventScroll: true });
  }

  function setMedia(files) {
    const firstChanged = files[0] !== media[0];
    media = files;
    sentId = null;
    error.node.textContent = "";
    welcome.hidden = !(form.hidden = media.length === 0);
    fill(
      cameras,
      media.map((file) => {
        const remove = iconButton("remove", `Remove ${file.name}`, () =>
          setMedia(media.filter((other) => other !== file)),
        );
        return el("li", {}, el("strong", {}, file.name), el("small", {}, bytes(file.size)), remove);
      }),
    );
    if (firstChanged) openFrame();
  }

  function openFrame() {
    editing?.abort();
    editing = new AbortController();
    shownStart_s = options.start_s();
    editor = media[0] && frameEditor(media[0], shownStart_s, editing.signal);
    fill(frameSlot, editor?.node);
  }

  /** Uploads what `gather` gives, and opens the job. Gives its id, unless that failed. */
  async function send(gather) {
    upload = new AbortController();
    meter.say("Uploading");
    busy(true);
    const sent = (done, total) =>
      done < total ? meter.transfer("Uploading", done, total) : meter.say("Checking the files");
    const job = await error.attempt(async () => submitJob(await gather(), upload.signal, sent));
    busy(false);
    if (job) location.hash = `#/jobs/${job.id}`;
    else error.node.scrollIntoView({ block: "nearest" });
    return job?.id;
  }

  function busy(isBusy) {
    form.inert = welcome.inert = isBusy;
    sending.hidden = !isBusy;
    if (isBusy) sending.lastChild.focus();
  }

  async function submit(event) {
    event.preventDefault();
    const [fields, { subject, initial_pose }] = [options.fields(), editor.fields()];
    sentId = await send(() => ({ media, ...fields, options: { ...fields.options, subject }, initial_pose }));
  }

  async function sendExample(changes) {
    exampleId = await send(() => exampleFields(changes));
    return exampleId;
  }

  const node = el("div.stack", {}, welcome, form, sending, error.node, picker);
  addEventListener("beforeunload", (event) => sending.hidden || event.preventDefault());
  addEventListener("dragover", (event) => {
    event.preventDefault();
    node.classList.add("dragged-over");
  });
  addEventListener("dragleave", () => node.classList.remove("dragged-over"));
  addEventListener("drop", (event) => {
    event.preventDefault();
    node.classList.remove("dragged-over");
    if (!event.dataTransfer.files.length || !sending.hidden) return;
    add(event.dataTransfer.files);
    location.hash = "#/";
  });

  return {
    node,
    /** Whether the form still holds what this job was sent with. */
    holds: (id) => id === sentId,
    /** Empties the form once its job has succeeded. */
    release(id) {
      if (id !== sentId) return;
      form.reset();
      setMedia([]);
    },
    /** A server with no internet may lack the detector's weights, and the example runs without them too. */
    async recover(job) {
      if (job.id !== exampleId || job.error?.code !== "weights_unavailable") return false;
      return (await sendExample(WITHOUT_DETECTOR)) && deleteJob(job.id);
    },
  };
}
