// Requests to the server: the key, errors, and trying again. Paths are relative, so a proxy may add a prefix.

import { askForKey, storedKey } from "./key.js";
import { onAbort, pause } from "./lifetime.js";

export const RETRY_MS = 1000;
const LONGEST_RETRY_MS = 4000;
const GATEWAY_STATUSES = [502, 503, 504];
const TRANSIENT_CODES = ["unreachable", "not_ready"];

export class Problem extends Error {
  constructor({ code, detail }) {
    super(detail);
    this.code = code;
  }
}

export const isTransient = (error) => TRANSIENT_CODES.includes(error.code);

const unreachable = () =>
  new Problem({ code: "unreachable", detail: "The server does not answer. Check your connection, and that it runs." });

/** For a request, or for reading a body: a browser has only its own words for a connection that broke. */
export function overNetwork(promise) {
  return promise.catch((error) => {
    if (error instanceof SyntaxError)
      throw new Problem({ code: "garbled", detail: "The server’s answer is not JSON." });
    throw error.name === "AbortError" || error instanceof Problem ? error : unreachable();
  });
}

/** Runs `send(headers)` with the key, and asks for a key for as long as the server refuses it. */
export async function authorised(send) {
  for (;;) {
    const key = storedKey();
    const reply = await overNetwork(send(key ? { Authorization: `Bearer ${key}` } : {}));
    if (reply.ok) return reply;
    if (reply.status === 401) {
      if ((storedKey() ?? key) !== key || (await askForKey())) continue;
      throw new Problem({ code: "unauthorized", detail: "This server needs an API key." });
    }
    if (reply.headers.get("Content-Type") === "application/problem+json") {
      throw new Problem(await overNetwork(reply.json()));
    }
    const code = GATEWAY_STATUSES.includes(reply.status) ? "unreachable" : "proxy";
    throw new Problem({ code, detail: `A proxy before the server answered ${reply.status}.` });
  }
}

export function call(path, options = {}) {
  return authorised((headers) => fetch(path, { ...options, headers: { ...headers, ...options.headers } }));
}

/** Repeats `read` for as long as the server is away, and calls `away` before each wait. */
export async function retrying(read, signal, away) {
  for (let wait_ms = RETRY_MS; ; wait_ms = Math.min(2 * wait_ms, LONGEST_RETRY_MS)) {
    try {
      const value = await read();
      signal.throwIfAborted();
      return value;
    } catch (error) {
      signal.throwIfAborted();
      // Firefox reports a body that broke off as an abort, though nobody asked for one.
      if (!isTransient(error) && error.name !== "AbortError") throw error;
    }
    away?.();
    await pause(signal, wait_ms);
  }
}

/** `sent` gets the bytes done and in all, which `fetch` cannot tell. The signal stops it only while bytes are due. */
export function post(path, form, headers, signal, sent) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const request = new XMLHttpRequest();
    let allSent = false;
    request.open("POST", path);
    for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
    request.upload.onprogress = ({ loaded, total }) => {
      allSent = loaded === total;
      sent(loaded, total);
    };
    request.onload = () => {
      const type = { "Content-Type": request.getResponseHeader("Content-Type") };
      resolve(new Response(request.response, { status: request.status, headers: type }));
    };
    request.onerror = request.onabort = () => reject(signal.reason ?? unreachable());
    onAbort(signal, () => allSent || request.abort());
    request.send(form);
  });
}

/** The data of server-sent events. `EventSource` cannot send a header. */
export async function* events(reply) {
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", part; !(part = await overNetwork(reader.read())).done;) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice("data:".length));
  }
}

/** A reply's body as a file, under the name that the server gives it. `received` gets the bytes done and in all. */
export async function fileOf(reply, received) {
  const [reader, chunks] = [reply.body.getReader(), []];
  const total = Number(reply.headers.get("Content-Length"));
  for (let done = 0, part; !(part = await overNetwork(reader.read())).done;) {
    chunks.push(new Blob([part.value])); // A browser may keep blobs on disk.
    received((done += part.value.length), total);
  }
  return new File(chunks, nameIn(reply.headers), { type: reply.headers.get("Content-Type") });
}

/** RFC 6266: `filename*` has the name in UTF-8, where `filename` has only ASCII. */
function nameIn(headers) {
  const disposition = headers.get("Content-Disposition") ?? "";
  const encoded = disposition.match(/filename\*=utf-8''([^;]+)/i)?.[1];
  return encoded ? decodeURIComponent(encoded) : (disposition.match(/filename="([^"]*)"/)?.[1] ?? "");
}
