// Which field of a job each file belongs to, by its name and, for JSON, by its keys.

const HEAD_BYTES = 256e3;
const VIDEO_OR_PHOTO =
  /\.(mp4|m4v|mov|avi|mkv|webm|m?ts|m2ts|mxf|wmv|mpe?g|3gp|jpe?g|png|hei[cf]|avif|webp|tiff?|bmp)$/i;

/** The first row whose `name` or `keys` match takes the file. `several`: the field takes a file for each camera. */
export const FIELDS = {
  background: {
    label: "Empty scene",
    several: true,
    name: /(background|empty|(\b|_)bg)[-_ \d]*\.(jpe?g|png|hei[cf]|webp|avif|tiff?|bmp)$/i,
  },
  media: { label: "Camera", several: true, name: VIDEO_OR_PHOTO },
  calibration: { label: "Calibration", several: true, name: /\.toml$/i, keys: /"intrinsicMat"\s*:/ },
  keypoints: { label: "Keypoints", several: true, name: /\.zip$/i, keys: /"(keypoints|annotations|images)"\s*:\s*\[/ },
  reference: { label: "Reference", name: /\.(trc|c3d)$/i, keys: /"(joints|time_s)"\s*:|"xyz_m"\s*:\s*\[/ },
  initial_pose: { label: "Initial pose", keys: /"(xy_px|xyz_m)"\s*:\s*\{/ },
  options: {
    label: "Options",
    name: /options.*\.json$/i,
    keys: /"(height_m|method|start_s|end_s|subject|people|rotate_deg)"\s*:/,
  },
  model: { label: "Model", name: /\.npz$/i },
};

/** The field's name, or "" for a file that is of no use to a job. */
export async function fieldOf(file) {
  const head = await file.slice(0, HEAD_BYTES).text();
  const json = /^\s*[[{]/.test(head) ? head : "";
  const [field] = Object.entries(FIELDS).find(([, { name, keys }]) => name?.test(file.name) || keys?.test(json)) ?? [];
  // The server reads more formats than a browser can name, so an unknown binary file may well be a video.
  const mayBeMedia = /^(video|image)\//.test(file.type) || (/^$|octet-stream/.test(file.type) && head.includes("\0"));
  return field ?? (mayBeMedia ? "media" : "");
}

/** In the cameras' order, where each file is named after one camera; else as they are. */
export function inCameraOrder(files, media) {
  const words = (file) =>
    ` ${file.name
      .replace(/\.\w+$/, "")
      .toLowerCase()
      .match(/\p{L}+|\d+/gu)
      ?.join(" ")} `;
  const named = media.map((camera) => files.filter((file) => words(file).includes(words(camera))));
  const oneEach = files.length === media.length && named.every((found) => found.length === 1);
  return oneEach && new Set(named.flat()).size === files.length ? named.flat() : files;
}
