// The API key. It lives in the browser's storage and travels in a header, never in a URL.

import { ask, el } from "./dom.js";

const NAME = "limbwise-key";
// When the key was last forgotten. Each tab has its own session storage, so this is how it learns to drop its copy.
const FORGOTTEN = "limbwise-forgotten";
const forget = document.getElementById("forget-key");
let asking = null;

export function storedKey() {
  return sessionStorage.getItem(NAME) ?? localStorage.getItem(NAME);
}

function drop() {
  sessionStorage.removeItem(NAME);
  localStorage.removeItem(NAME);
}

/** Asks once, however many calls were refused. Gives whether there is a new key to try. */
export function askForKey() {
  asking ??= dialog().finally(() => (asking = null));
  return asking;
}

async function dialog() {
  const refused = storedKey() !== null;
  drop();
  forget.hidden = true;
  const key = el("input", {
    type: "password",
    required: true,
    autocomplete: "off",
    pattern: "\\s*[!-~]+\\s*",
    title: "A key has no spaces or accents.",
  });
  const remember = el("input", { type: "checkbox" });
  const content = [
    refused
      ? el("p.error", {}, "The server does not know that key.")
      : el("p.muted", {}, "Ask whoever runs it for one. You will see the jobs that were sent with that key."),
    el("label.field", {}, "API key", key),
    el("label.check", {}, remember, "Remember it on this device"),
  ];
  if (!(await ask("This server needs a key", content, "Continue"))) return false;
  (remember.checked ? localStorage : sessionStorage).setItem(NAME, key.value.trim());
  forget.hidden = false;
  return true;
}

/** Drops this tab's key if any tab has forgotten its own since. Gives whether one has. */
function catchUp() {
  const forgotten = localStorage.getItem(FORGOTTEN);
  if (forgotten === null || forgotten === sessionStorage.getItem(FORGOTTEN)) return false;
  sessionStorage.setItem(FORGOTTEN, forgotten);
  sessionStorage.removeItem(NAME);
  return true;
}

/** The page goes blank at once, since a reload needs the server. */
function lockIfForgotten() {
  if (!catchUp()) return;
  document.body.replaceChildren();
  location.reload();
}

catchUp();
forget.hidden = storedKey() === null;
forget.addEventListener("click", () => {
  drop();
  localStorage.setItem(FORGOTTEN, Date.now());
  lockIfForgotten();
});
// A tab that was frozen, or kept for the Back button, hears of no change to the storage.
for (const type of ["storage", "pageshow", "visibilitychange"]) addEventListener(type, lockIfForgotten);
