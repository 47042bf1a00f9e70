// The public API's calls. Those that only read try again while the server is away, and say so on their `meter`.

import { authorised, call, events, fileOf, isTransient, overNetwork, post, Problem, RETRY_MS, retrying } from "./http.js";
import { pause, unlessAborted } from "./lifetime.js";

const JOBS = "v1/jobs";
const UPLOAD_TRIES = 3;
const temporary = new Set(); // ids of jobs that the page deletes by itself

export const hasEnded = (job) => !["queued", "running"].includes(job.status);

const json = async (path, options) => overNetwork((await call(JOBS + path, options)).json());
const read = (path, signal, meter) => retrying(() => json(path, { signal }), signal, meter?.away);

export const readJob = (id, signal, meter) => read(`/${id}`, signal, meter);
export const readResult = (id, signal, meter) => read(`/${id}/result`, signal, meter);
export const readPoses = (id, signal) => read(`/${id}/initial_pose`, signal);
export const readFrames = (id, view, signal) => read(`/${id}/frames?view=${view}`, signal);
export const cancelJob = (id) => json(`/${id}/cancel`, { method: "POST" });

/** The header that makes a request safe to repeat. */
const onceOnly = () => ({ "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-") });

/** A new job on a job's files. `changes` has `options`, `initial_pose` or both. */
export function rerunJob(id, changes, signal) {
  const headers = { ...onceOnly(), "Content-Type": "application/json" };
  return retrying(
    () => json(`/${id}/rerun`, { method: "POST", headers, body: JSON.stringify(changes), signal }),
    signal,
  );
}

export async function listJobs(query, signal, meter) {
  const page = await read(`?${new URLSearchParams(query)}`, signal, meter);
  return { ...page, jobs: page.jobs.filter(({ id }) => !temporary.has(id)) };
}

/** A job that is gone already counts as deleted. */
export async function deleteJob(id) {
  try {
    await call(`${JOBS}/${id}`, { method: "DELETE", keepalive: true });
  } catch (error) {
    if (error.code !== "job_not_found") throw error;
  }
}

/** Keeps a job off the lists. Gives the function that deletes it, as closing the page does too. */
export function makeTemporary(id) {
  temporary.add(id);
  // If this fails, the job shows in the list, where it can be deleted.
  const discard = () => deleteJob(id).catch(() => {});
  addEventListener("pagehide", discard);
  return async () => {
    await discard();
    removeEventListener("pagehide", discard);
    temporary.delete(id);
  };
}

export function bundledFile(folder, name, signal, meter) {
  const fetchFile = async () =>
    new File([await overNetwork((await call(`${folder}/${name}`, { signal })).blob())], name);
  return retrying(fetchFile, signal, meter.away);
}

/** Sends a job. Each field is a file, a list of files, or an object for JSON. If the signal aborts, no job remains. */
export function submitJob(fields, signal, meter) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    const values = [value ?? []].flat();
    if (values.every((each) => each instanceof Blob)) for (const file of values) form.append(name, file);
    else form.append(name, JSON.stringify(value));
  }
  // After the last byte, the server may queue the job at any moment. Only its answer tells which job to delete.
  const submitted = upload(form, signal, meter).then((job) => {
    if (signal.aborted) makeTemporary(job.id)();
    return job;
  });
  return unlessAborted(submitted, signal);
}

async function upload(form, signal, meter) {
  const once = onceOnly();
  const sent = (done, total) =>
    done < total ? meter.transfer("Uploading", done, total) : meter.say("Checking the files");
  for (let tries = 1; ; tries++) {
    await read("?limit=1", signal, meter); // so that a missing key is found before gigabytes are sent
    meter.say("Uploading");
    try {
      return await (await authorised((headers) => post(JOBS, form, { ...headers, ...once }, signal, sent))).json();
    } catch (error) {
      // Not for ever, since a proxy that refuses the upload's size may only cut the connection.
      if (!isTransient(error) || tries === UPLOAD_TRIES) throw error;
      await pause(signal, RETRY_MS);
    }
  }
}

/** Shows each state of a job on the meter, and gives the job once it has ended. */
export async function followJob(id, signal, meter) {
  async function follow() {
    for await (const state of events(await call(`${JOBS}/${id}/events`, { signal }))) {
      if (state.code) throw new Problem(state);
      if (hasEnded(state)) return state;
      meter.work(state);
    }
  }
  for (; ; await pause(signal, RETRY_MS)) {
    const job = await retrying(follow, signal, meter.away);
    if (job) return job;
  }
}

/** The meter is told how far a worker is with the file, and then how much of it has come. */
function readFile(path, signal, meter) {
  async function fetchFile() {
    for (let since_ms = 0; ; await pause(signal, since_ms + RETRY_MS - performance.now())) {
      since_ms = performance.now();
      const reply = await call(JOBS + path, { signal, headers: { Prefer: "wait=1" } });
      if (reply.status !== 202) return fileOf(reply, (done, total) => meter.transfer("Downloading", done, total));
      meter.work(await overNetwork(reply.json()));
    }
  }
  return retrying(fetchFile, signal, meter.away);
}

export const readResultFile = (id, query, signal, meter) =>
  readFile(`/${id}/result?${new URLSearchParams(query)}`, signal, meter);
export const readExport = (id, name, query, signal, meter) =>
  readFile(`/${id}/exports/${name}?${new URLSearchParams(query)}`, signal, meter);
