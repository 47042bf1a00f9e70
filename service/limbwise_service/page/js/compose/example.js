// The jobs behind "Try the example", as `limbwise serve --demo` sends them.

import { bundledFile } from "../api.js";

const filesIn = (folder, names, signal, meter) =>
  Promise.all(names.map((name) => bundledFile(folder, name, signal, meter)));

/** The default method on a walk. */
export async function walkFields(signal, meter) {
  const [video, reference, options] = await filesIn("demo", ["walk.mp4", "truth.json", "options.json"], signal, meter);
  return { media: new File([video], "Example.mp4"), reference, options };
}

/** With no weights: the samplers, on a clip from a still camera that has its empty scene and a first pose. */
export async function samplerFields(signal, meter) {
  const names = ["cam1.mp4", "cam1_background.jpg", "initial_pose.json", "truth.json", "options.json"];
  const [video, background, initial_pose, reference, given] = await filesIn("example", names, signal, meter);
  const options = { ...JSON.parse(await given.text()), method: "amdmc", detector: false, stride: 4 };
  return { media: new File([video], "Example without the detector.mp4"), background, initial_pose, reference, options };
}

export const FELL_BACK =
  "The server could not fetch the neural detector’s weights. So this is another clip, tracked by the samplers " +
  "from a given first pose, which is far less accurate. The command “limbwise doctor” says how to get the weights.";
