// Shows the screen that the address names: #/, #/jobs or #/jobs/ID.

import { composer } from "./compose/composer.js";
import { el, fill } from "./dom.js";
import { showJob } from "./job.js";
import { jobList } from "./job-list.js";
import { latestOnly } from "./lifetime.js";

const main = document.querySelector("main");
const compose = composer();
const nextScreen = latestOnly();

function route(event) {
  const signal = nextScreen();
  const [inJobs, id] = location.hash.match(/^#\/jobs(?:\/(\w+))?$/) ?? [];
  const view = el(id ? "div" : "div.narrow");
  document.title = inJobs ? "Jobs · Limbwise" : "Limbwise";
  fill(main, view);
  if (id) showJob(view, id, signal, compose);
  else if (inJobs) fill(view, el("h1", {}, "Jobs"), jobList(signal, 25));
  else fill(view, compose.screen(signal), el("h2.section-title", {}, "Recent jobs"), jobList(signal, 5));
  for (const link of document.querySelectorAll("nav a")) {
    link.setAttribute("aria-current", link.hash === (inJobs ? "#/jobs" : "#/") ? "page" : "false");
  }
  if (event) {
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
  }
}

addEventListener("hashchange", route);
route();
