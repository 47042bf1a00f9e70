// Past jobs, newest first.

import { deleteJob, hasEnded, listJobs, pause, readJob } from "./api.js";
import { isTrial } from "./compose/trial.js";
import { ask, button, el, errorBox, fill, iconButton } from "./dom.js";
import { jobName, moment, spoken } from "./words.js";

const REFRESH_MS = 2000;

/** Gives whether the user confirmed, and so whether the job is gone. */
export async function deleteIfSure(job) {
  const content = el("p.muted", {}, `“${jobName(job)}” goes for good, with its uploads, result and exports.`);
  if (!(await ask("Delete this job?", content, "Delete"))) return false;
  await deleteJob(job.id);
  return true;
}

export function jobList(signal, limit) {
  const error = errorBox();
  const list = el("ul.jobs", { tabindex: -1, "aria-label": "Jobs" });
  const empty = el("p.muted.no-jobs", { hidden: true }, "No jobs yet. Those that you send will be here.");
  const more = button("", "Show older jobs", () => error.attempt(load), { hidden: true });
  const unfinished = new Map(); // the badge of each, by the job's id
  let cursor = null;

  function row(job) {
    const badge = el("span.badge");
    const remove = () =>
      error.attempt(async () => {
        if (!(await deleteIfSure(job))) return;
        unfinished.delete(job.id);
        item.remove();
        list.focus();
        empty.hidden = list.children.length > 0 || !more.hidden;
      });
    const title = el(
      "span.job-title",
      {},
      el("strong", {}, jobName(job)),
      el("small", {}, `${moment(job.created_at)} · ${job.method}`),
    );
    const item = el(
      "li",
      {},
      el("a", { href: `#/jobs/${job.id}` }, title, badge),
      iconButton("bin", `Delete ${jobName(job)}`, remove),
    );
    mark(job, badge);
    return item;
  }

  function mark(job, badge) {
    badge.textContent = spoken(job.status);
    badge.dataset.status = job.status;
    if (hasEnded(job)) unfinished.delete(job.id);
    else unfinished.set(job.id, badge);
  }

  async function load() {
    const page = await listJobs({ limit, ...(cursor && { cursor }) }, signal);
    list.append(...page.jobs.filter((job) => !isTrial(job)).map(row));
    cursor = page.next_cursor;
    more.hidden = !cursor;
    empty.hidden = list.children.length > 0;
  }

  error.attempt(async () => {
    await load();
    for (;;) {
      await pause(signal, REFRESH_MS);
      // One that cannot be read now keeps its badge; its own view says why.
      for (const [id, badge] of unfinished)
        await readJob(id, signal).then(
          (job) => mark(job, badge),
          () => {},
        );
    }
  });
  return fill(el("div.stack"), error.node, list, empty, more);
}
