// The life of drafts. One is being written; a job that is accepted takes it away, and gives it back only if asked.

import { makeTemporary, submitJob } from "../api.js";
import { onAbort } from "../lifetime.js";
import { Draft } from "./draft.js";
import { onDrop } from "./dropping.js";
import { FELL_BACK, samplerFields, walkFields } from "./example.js";
import { captureScreen } from "./screen.js";
import { uploadBar } from "./upload-bar.js";

export function composer() {
  const bar = uploadBar();
  const sent = new Map(); // drafts, by the id of their job
  let draft = new Draft();
  let screen = null; // while it is on show
  let waiting = null; // what the screen is to do when it next opens
  let exampleId, fallbackId;

  function open(signal) {
    screen = captureScreen(draft, signal, { send: sendDraft, sendExample });
    screen.node.inert = bar.isBusy();
    onAbort(signal, () => (screen = null));
    queueMicrotask(() => {
      waiting?.(); // once the screen is on the page
      waiting = null;
    });
    return screen.node;
  }

  /** Uploads what `gather(signal, meter)` gives. `accepted` gets the job's id. */
  async function send(gather, accepted) {
    const address = location.hash;
    screen?.error.clear();
    if (screen) screen.node.inert = true;
    try {
      const { id } = await bar.run(async (signal, meter) => submitJob(await gather(signal, meter), signal, meter));
      accepted(id);
      if (screen || location.hash === address) location.hash = `#/jobs/${id}`;
      else bar.tell("Your job has been sent.", "Open it", `#/jobs/${id}`);
    } catch (error) {
      if (screen) screen.node.inert = false;
      if (error.name === "AbortError") return;
      if (screen) return screen.error.show(error);
      waiting = () => screen.error.show(error);
      bar.tell("Your job was not accepted.", "See why", "#/");
    }
  }

  function sendDraft() {
    const fields = draft.fields();
    send(
      () => fields,
      (id) => {
        sent.set(id, draft);
        draft = new Draft();
      },
    );
  }

  const sendExample = () => send(walkFields, (id) => (exampleId = id));

  onDrop((gather) => {
    if (bar.isBusy()) return;
    if (screen) return screen.add(gather);
    waiting = () => screen.add(gather);
    location.hash = "#/";
  });

  return {
    screen: open,
    /** Whether what this job was sent with is still at hand. */
    holds: (id) => sent.has(id),
    /** Puts that back into the form. */
    restore(id) {
      if (!bar.isBusy()) draft = sent.get(id);
    },
    /** What the user should know of a job that the page chose by itself. */
    noteOn: (id) => id === fallbackId && FELL_BACK,
    /** A server with no internet may lack the detector's weights, and the samplers need none. */
    async recover(job) {
      if (job.id !== exampleId || job.error?.code !== "weights_unavailable" || bar.isBusy()) return false;
      fallbackId = null;
      await send(samplerFields, (id) => (fallbackId = id));
      if (!fallbackId) return false;
      await makeTemporary(job.id)();
      return true;
    },
  };
}
