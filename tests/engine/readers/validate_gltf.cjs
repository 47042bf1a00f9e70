// Prints a line for each file: the errors and warnings of Khronos's validator.
const { readFileSync } = require("node:fs");
const { validateBytes } = require("gltf-validator");

(async () => {
  for (const path of process.argv.slice(2)) {
    const { issues } = await validateBytes(new Uint8Array(readFileSync(path)));
    console.log(JSON.stringify(issues.messages.filter((message) => message.severity < 2)));
  }
})();
