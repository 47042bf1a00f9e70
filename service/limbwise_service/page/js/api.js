// The public API, and the only module that talks to the server. Paths are relative, so a proxy may add a prefix.

import { askForKey, storedKey } from "./key.js";

const JOBS = "v1/jobs";
const RETRY_MS = 1000;
const UPLOAD_TRIES = 3;

export class Problem extends Error {
  constructor({ code, detail }) {
    super(detail);
    this.code = code;
  }
}

const unreachable = () =>
  new Problem({ code: "unreachable", detail: "The server does not answer. Check your connection, and that it runs." });

export const hasEnded = (job) => !["queued", "running"].includes(job.status);

export function pause(signal, ms = RETRY_MS) {
  return new Promise((resolve) => setTimeout(resolve, ms)).then(() => signal.throwIfAborted());
}

/** Runs `send(headers)` with the key, and asks for a key for as long as the server refuses it. */
async function authorised(send) {
  for (;;) {
    const key = storedKey();
    const reply = await send(key ? { Authorization: `Bearer ${key}` } : {}).catch((error) => {
      throw error.name === "AbortError" ? error : unreachable();
    });
    if (reply.ok) return reply;
    if (reply.status === 401 && ((storedKey() ?? key) !== key || (await askForKey()))) continue;
    if (reply.headers.get("Content-Type") === "application/problem+json") throw new Problem(await reply.json());
    throw new Problem({ code: "unreachable", detail: `A proxy before the server answered ${reply.status}.` });
  }
}

function call(path, options = {}) {
  return authorised((headers) => fetch(JOBS + path, { ...options, headers: { ...headers, ...options.headers } }));
}

const json = async (path, options) => (await call(path, options)).json();

export const listJobs = (query, signal) => json(`?${new URLSearchParams(query)}`, { signal });
export const readJob = (id, signal) => json(`/${id}`, { signal });
export const readResult = (id, signal) => json(`/${id}/result`, { signal });
export const readResultFile = async (id, signal) => (await call(`/${id}/result`, { signal })).blob();
export const cancelJob = (id) => json(`/${id}/cancel`, { method: "POST" });
export const deleteJob = (id) => call(`/${id}`, { method: "DELETE", keepalive: true });

export async function exampleFile(name) {
  const reply = await authorised(() => fetch(`example/${name}`));
  return new File([await reply.blob()], name);
}

/** Sends a job. Each field is a file, a list of files, or an object for JSON. `sent` gets the bytes done and in all. */
export async function submitJob(fields, signal, sent) {
  const form = new FormData();
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values ?? []].flat()) form.append(name, value instanceof Blob ? value : JSON.stringify(value));
  }
  await call("?limit=1", { signal }); // so that a missing key is found before gigabytes are sent
  const once = { "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-") };
  for (let tries = 1; ; tries++) {
    try {
      return await (await authorised((headers) => upload(form, { ...headers, ...once }, signal, sent))).json();
    } catch (error) {
      if (error.code !== "unreachable" || tries === UPLOAD_TRIES) throw error;
      await pause(signal);
    }
  }
}

/** `fetch` cannot tell an upload's progress. */
function upload(form, headers, signal, sent) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", JOBS);
    for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
    request.upload.onprogress = (event) => sent(event.loaded, event.total);
    request.onload = () => {
      const type = { "Content-Type": request.getResponseHeader("Content-Type") };
      resolve(new Response(request.response, { status: request.status, headers: type }));
    };
    request.onerror = () => reject(unreachable());
    request.onabort = () => reject(signal.reason);
    signal.addEventListener("abort", () => request.abort());
    request.send(form);
  });
}

/** Shows each state of a job to `watch`, and null while the server is away. Gives the job once it has ended. */
export async function followJob(id, signal, watch) {
  for (; ; await pause(signal)) {
    try {
      for await (const state of events(await call(`/${id}/events`, { signal }))) {
        if (state.code) throw new Problem(state);
        if (hasEnded(state)) return state;
        watch(state);
      }
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof Problem && !["unreachable", "not_ready"].includes(error.code)) throw error;
      watch(null);
    }
  }
}

/** The data of server-sent events. `EventSource` cannot send a header. */
async function* events(reply) {
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", part; !(part = await reader.read()).done;) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice("data:".length));
  }
}

/** An export as a blob. `meter` is told how far a worker is with it, and then how much of it has come. */
export async function readExport(id, name, query, signal, meter) {
  const path = `/${id}/exports/${name}?${new URLSearchParams(query)}`;
  let reply;
  for (let since = 0; ; await pause(signal, since + RETRY_MS - performance.now())) {
    since = performance.now();
    reply = await call(path, { signal, headers: { Prefer: "wait=1" } });
    if (reply.status !== 202) break;
    meter.work(await reply.json());
  }
  const total = Number(reply.headers.get("Content-Length"));
  let done = 0;
  const counter = new TransformStream({
    transform(chunk, stream) {
      meter.transfer("Downloading", (done += chunk.length), total);
      stream.enqueue(chunk);
    },
  });
  return new Response(reply.body.pipeThrough(counter), { headers: reply.headers }).blob();
}
