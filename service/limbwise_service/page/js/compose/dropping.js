// Files and folders that are dropped anywhere on the page.

const MOST_FILES = 100;
const SYSTEM_FILE = /^(\.|__MACOSX$|thumbs\.db$|desktop\.ini$)/i;

const promised = (method, owner) => new Promise((resolve, reject) => method.call(owner, resolve, reject));
const byName = (a, b) => a.name.localeCompare(b.name, "en", { numeric: true });

async function collect(entry, files) {
  if (!entry.isDirectory) files.push(entry instanceof File ? entry : await promised(entry.file, entry));
  else {
    const [reader, inside] = [entry.createReader(), []];
    for (let batch; (batch = await promised(reader.readEntries, reader)).length;) inside.push(...batch);
    for (const each of inside.sort(byName)) if (!SYSTEM_FILE.test(each.name)) await collect(each, files);
  }
  if (files.length > MOST_FILES) {
    throw new Error(`That is more than ${MOST_FILES} files. Drop one clip’s files, with OpenPose’s folders zipped.`);
  }
}

/** In the order of their names, since a drop has the order in which they happened to be picked up. */
async function filesIn(entries) {
  const files = [];
  for (const entry of entries.sort(byName)) await collect(entry, files);
  return files;
}

/** `dropped` gets a function that gives the files. */
export function onDrop(dropped) {
  const highlight = (on) => document.body.classList.toggle("dragged-over", on);
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    highlight(true);
  });
  addEventListener("dragleave", () => highlight(false));
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    highlight(false);
    // The items can be read only during the event.
    const entries = [...event.dataTransfer.items]
      .filter(({ kind }) => kind === "file")
      .map((item) => (item.webkitGetAsEntry()?.isDirectory ? item.webkitGetAsEntry() : item.getAsFile()));
    dropped(() => filesIn(entries));
  });
}
