// Past jobs, newest first.

import { deleteJob, hasEnded, listJobs, readJob } from "./api.js";
import { ask, button, el, fill, iconButton } from "./dom.js";
import { errorBox } from "./errors.js";
import { pause } from "./lifetime.js";
import { SERVER_AWAY } from "./meter.js";
import { jobName, moment, labelOf } from "./words.js";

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
  const away = el("p.muted", { role: "status" });
  const more = button("", "Show older jobs", () => error.attempt(load), { hidden: true });
  const unfinished = new Map(); // the row of each, by the job's id
  let cursor = null;

  function row(job) {
    const remove = () =>
      error.attempt(async () => {
        if (!(await deleteIfSure(job))) return;
        drop(job.id, item);
        list.focus();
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
      el("a", { href: `#/jobs/${job.id}` }, title, el("span.badge")),
      iconButton("bin", `Delete ${jobName(job)}`, remove),
    );
    mark(job, item);
    return item;
  }

  function drop(id, item) {
    unfinished.delete(id);
    item.remove();
    empty.hidden = list.children.length > 0 || !more.hidden;
  }

  function mark(job, item) {
    const badge = item.querySelector(".badge");
    badge.textContent = labelOf(job.status);
    badge.dataset.status = job.status;
    if (hasEnded(job)) unfinished.delete(job.id);
    else unfinished.set(job.id, item);
  }

  async function load() {
    more.disabled = true; // A second press would list the same jobs twice.
    try {
      const meter = { away: () => fill(away, SERVER_AWAY) };
      const page = await listJobs({ limit, ...(cursor && { cursor }) }, signal, meter);
      list.append(...page.jobs.map(row));
      cursor = page.next_cursor;
      more.hidden = !cursor;
      empty.hidden = list.children.length > 0;
    } finally {
      more.disabled = false;
      fill(away);
    }
  }

  error.load(async () => {
    await load();
    for (;;) {
      await pause(signal, REFRESH_MS);
      // One that cannot be read now keeps its badge; its own screen says why.
      for (const [id, item] of unfinished)
        await readJob(id, signal).then(
          (job) => mark(job, item),
          (problem) => problem.code === "job_not_found" && drop(id, item),
        );
    }
  });
  return fill(el("div.stack"), error.node, list, away, empty, more);
}
