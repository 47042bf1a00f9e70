// The upload under way. It is the one thing that outlasts a screen, so it is shown on all of them.

import { button, el, fill, iconButton } from "../dom.js";
import { progressMeter } from "../meter.js";

export function uploadBar() {
  const node = el("div.card.sending", { hidden: true });
  let upload = null;
  document.body.append(node);
  addEventListener("beforeunload", (event) => upload && node.isConnected && event.preventDefault());
  addEventListener("hashchange", () => (node.hidden = !upload));

  /** Gives what `work(signal, meter)` gives. */
  async function run(work) {
    upload = new AbortController();
    const [meter, cancel] = [progressMeter(), button("", "Cancel upload", () => upload.abort())];
    meter.say("Uploading");
    fill(node, meter.node, cancel).hidden = false;
    cancel.focus();
    try {
      return await work(upload.signal, meter);
    } finally {
      [upload, node.hidden] = [null, true];
    }
  }

  /** How an upload ended, for a user who has gone on to another screen. */
  function tell(text, label, href) {
    const dismiss = iconButton("remove", "Dismiss", () => (node.hidden = true));
    fill(node, el("p", { role: "status" }, text), el("a.button", { href }, label), dismiss).hidden = false;
  }

  return { run, tell, isBusy: () => Boolean(upload) };
}
