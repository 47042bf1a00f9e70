// Every file of a draft, with the field that it goes to. Each can be sent to another field, or removed.

import { el, fill, iconButton, select } from "../dom.js";
import { bytes } from "../words.js";
import { FIELDS } from "./routing.js";

const USES = [["media", FIELDS.media.label]]
  .concat(Object.entries(FIELDS).flatMap(([field, { label }]) => (field === "media" ? [] : [[field, label]])))
  .concat([["", "Not used"]]);

export function fileList(draft, changed) {
  const node = el("ol.files", { "aria-label": "Files", tabindex: -1 });

  function row(entry) {
    const { file, field } = entry;
    const use = select(USES, {
      "aria-label": `Use of ${file.name}`,
      onchange() {
        const place = draft.entries.indexOf(entry);
        draft.assign(entry, use.value);
        changed();
        node.querySelectorAll("select")[place].focus();
      },
    });
    use.value = field;
    const remove = iconButton("remove", `Remove ${file.name}`, () => {
      node.focus();
      draft.remove(entry);
      changed();
    });
    const others = field === "options" ? draft.otherOptions : [];
    const facts = [bytes(file.size), ...others.map(([name, value]) => `${name}: ${JSON.stringify(value)}`)];
    const title = el("span", {}, el("strong", {}, file.name), el("small", {}, facts.join(" · ")));
    return el(field ? "li" : "li.muted", {}, title, use, remove);
  }

  return { node, update: () => fill(node, draft.entries.map(row)) };
}
