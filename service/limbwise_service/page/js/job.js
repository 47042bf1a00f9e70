// One job: its progress while it runs, and then its result or why it has none.

import { cancelJob, followJob, hasEnded, readJob, readResult } from "./api.js";
import { button, el, errorBox, fill, iconButton } from "./dom.js";
import { deleteIfSure } from "./job-list.js";
import { progressMeter } from "./meter.js";
import { jobName, moment } from "./words.js";

export function showJob(view, id, signal, compose) {
  const error = errorBox();
  const meter = progressMeter();
  const heading = el("header.job-head");
  const body = el("div.stack");
  const card = (...content) => fill(body, el("section.card.waiting", {}, content));
  fill(view, heading, error.node, body);

  function head(job, facts, ...actions) {
    const remove = () => error.attempt(async () => (await deleteIfSure(job)) && (location.hash = "#/jobs"));
    document.title = `${jobName(job)} · Limbwise`;
    fill(
      heading,
      el("div", {}, el("h1", {}, jobName(job)), el("p.muted", {}, [...facts, moment(job.created_at)].join(" · "))),
      el("div.actions", {}, actions, iconButton("bin", "Delete this job", remove)),
    );
  }

  function showEnd(job) {
    const title = job.error ? "This job failed" : "This job was cancelled";
    const back = compose.holds(id) ? "Change it and try again" : "Start a new capture";
    card(
      el("h2", {}, title),
      job.error && el("p.error", { role: "alert" }, job.error.detail),
      el("a.button", { href: "#/" }, back),
    );
  }

  error.attempt(async () => {
    const drawing = import("./result/view.js"); // The 3D and plotting libraries load while the job runs.
    let job = await readJob(id, signal);
    head(job, []);
    if (!hasEnded(job)) {
      const note = el("p.muted", {}, "You may close this page. The job carries on, and is listed under Jobs.");
      card(
        meter.node,
        note,
        button("", "Cancel job", () => error.attempt(() => cancelJob(id))),
      );
      meter.work(job);
      job = await followJob(id, signal, meter.work).finally(() => fill(body));
    }
    if (job.status !== "succeeded") return (await compose.recover(job)) || showEnd(job);
    compose.release(id);
    card(meter.node);
    meter.say("Opening the result");
    const [{ showResult }, result] = await Promise.all([drawing, readResult(id, signal)]).finally(() => fill(body));
    signal.throwIfAborted();
    const { facts, action } = showResult(body, job, result, signal);
    head(job, facts, action);
  });
}
