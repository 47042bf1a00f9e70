// One job: its progress while it runs, and then its result or why it has none.

import { cancelJob, followJob, hasEnded, readJob, readResult, rerunJob } from "./api.js";
import { button, el, fill, iconButton } from "./dom.js";
import { errorBox, inPageWords } from "./errors.js";
import { deleteIfSure } from "./job-list.js";
import { progressMeter } from "./meter.js";
import { showResult } from "./result/view.js"; // not on demand: a browser never repeats an import that has failed
import { jobName, moment } from "./words.js";

const rerunOf = new Map(); // by a job's id, that of the job which this page made it from

export function showJob(view, id, signal, compose) {
  const error = errorBox();
  const meter = progressMeter();
  const heading = el("header.job-head");
  const body = el("div.stack");
  const card = (...content) => fill(body, el("section.card.waiting", {}, content));
  fill(view, heading, el("p.note", { role: "status" }, compose.noteOn(id)), error.node, body);

  function head(job, facts, ...actions) {
    const remove = () =>
      error.attempt(async () => {
        if ((await deleteIfSure(job)) && !signal.aborted) location.hash = "#/jobs";
      });
    document.title = `${jobName(job)} · Limbwise`;
    fill(
      heading,
      el("div", {}, el("h1", {}, jobName(job)), el("p.muted", {}, [...facts, moment(job.created_at)].join(" · "))),
      el("div.actions", {}, actions, iconButton("bin", "Delete this job", remove)),
    );
  }

  async function rerun(changes, until = signal) {
    const job = await rerunJob(id, changes, until);
    rerunOf.set(job.id, id);
    location.hash = `#/jobs/${job.id}`;
  }

  /** For a button on the result, which a second press must not send again. */
  async function attemptRerun(changes) {
    body.inert = true;
    await error.attempt(() => rerun(changes));
    body.inert = false;
  }

  function showEnd(job) {
    const title = job.error ? "This job failed" : "This job was cancelled";
    const back = compose.holds(id)
      ? el("a.button", { href: "#/", onclick: () => compose.restore(id) }, "Change it and try again")
      : rerunOf.has(id)
        ? el("a.button", { href: `#/jobs/${rerunOf.get(id)}` }, "Back to the result before")
        : el("a.button", { href: "#/" }, "Start a new capture");
    card(el("h2", {}, title), job.error && el("p.error", { role: "alert" }, inPageWords(job.error.detail)), back);
  }

  /** Shows the meter until the promise settles. */
  function whileWaiting(promise, ...content) {
    card(meter.node, content);
    return promise.finally(() => fill(body));
  }

  error.load(async () => {
    meter.say("Opening the job");
    let job = await whileWaiting(readJob(id, signal, meter));
    head(job, []);
    if (!hasEnded(job)) {
      meter.work(job);
      job = await whileWaiting(
        followJob(id, signal, meter),
        el("p.muted", {}, "You may close this page. The job carries on, and is listed under Jobs."),
        button("", "Cancel job", () => error.attempt(() => cancelJob(id))),
      );
      error.clear();
    }
    if (job.status !== "succeeded") return (await compose.recover(job)) || showEnd(job);
    meter.say("Opening the result");
    const result = await whileWaiting(readResult(id, signal, meter));
    const { facts, actions } = showResult(body, job, result, signal, { send: rerun, attempt: attemptRerun });
    head(job, facts, actions);
  });
}
