// The 3D view: everyone on the floor, among the cameras, seen from a point that the user orbits.

import * as THREE from "three";
import { OrbitControls } from "../../vendor/three/OrbitControls.js";
import { button, el, toggle } from "../dom.js";
import { onAbort, onResize } from "../lifetime.js";
import { isKnown } from "../skeleton.js";
import { body } from "./body.js";
import { cameraMark } from "./cameras.js";

const BACKDROP = "#10141b";
const FLOOR_M = 60;
const FIRST_VIEW = { distance_m: 4.3, per_spread: 1.6, polar_rad: 1.35, beside_rad: -0.35 };
const OVERVIEW = { distance_m: 3, per_spread: 2.6, polar_rad: 1.05, beside_rad: -0.9 };
const CLICK_PX = 4; // A pointer that moves further has orbited.
const REACH_PX = 50;
const TURN_RAD = 0.12;
const KEYS = {
  ArrowLeft: (orbit) => orbit.rotateLeft(-TURN_RAD),
  ArrowRight: (orbit) => orbit.rotateLeft(TURN_RAD),
  ArrowUp: (orbit) => orbit.rotateUp(-TURN_RAD),
  ArrowDown: (orbit) => orbit.rotateUp(TURN_RAD),
  "+": (orbit) => orbit.dollyIn(0.9),
  "=": (orbit) => orbit.dollyIn(0.9),
  "-": (orbit) => orbit.dollyOut(0.9),
};

/** From the result's axes to the scene's, where Y is up and the floor is 0. */
export function sceneFromWorld({ up, floor_m }) {
  const turn = new THREE.Quaternion().setFromUnitVectors(new THREE.Vector3(...up), new THREE.Vector3(0, 1, 0));
  return new THREE.Matrix4().makeRotationFromQuaternion(turn).setPosition(0, -floor_m, 0);
}

/** Squares of half a metre, which fade into the backdrop. */
function floor() {
  const [light, dark] = [
    [44, 52, 66, 255],
    [36, 43, 55, 255],
  ];
  const tiles = new THREE.DataTexture(new Uint8Array([light, dark, dark, light].flat()), 2, 2);
  Object.assign(tiles, {
    wrapS: THREE.RepeatWrapping,
    wrapT: THREE.RepeatWrapping,
    colorSpace: THREE.SRGBColorSpace,
    needsUpdate: true,
  });
  tiles.repeat.setScalar(FLOOR_M);
  const plane = new THREE.PlaneGeometry(FLOOR_M, FLOOR_M).rotateX(-Math.PI / 2);
  // It writes no depth, so that a foot which dips below it stays in sight.
  const mesh = new THREE.Mesh(plane, new THREE.MeshBasicMaterial({ map: tiles, depthWrite: false }));
  mesh.renderOrder = -1;
  return mesh;
}

/** Where to look at a row: the mean place of the joints around then, which is steadier than any one of them. */
function focusOf({ xyz_m, time_s }, clock, row, place) {
  const points = [];
  for (let step = -8; step <= 8; step++) points.push(...xyz_m[clock.rowAt(time_s[row] + step / 8)].filter(isKnown));
  if (!points.length) return null;
  return points.reduce((sum, point) => sum.add(place(point)), new THREE.Vector3()).divideScalar(points.length);
}

function start(canvas, stage, people, clock, signal) {
  const result = people.subject;
  const renderer = new THREE.WebGLRenderer({ canvas, antialias: true });
  const toScene = sceneFromWorld(result);
  const place = (point) => new THREE.Vector3(...point).applyMatrix4(toScene);
  const [bodies, ground] = [people.fitted.map((person) => body(person, clock, place)), floor()];
  const cameras = result.views.map((view) => cameraMark(view, toScene));
  const shown = { bubbles: true, trails: true };
  const viewCamera = new THREE.PerspectiveCamera(30, 1, 0.1, 200);
  const light = new THREE.DirectionalLight("#ffffff", 1.9);
  const scene = new THREE.Scene().add(
    ground,
    ...bodies.map(({ node }) => node),
    ...cameras.flatMap(({ mark, path }) => [mark, path]),
    light,
    new THREE.HemisphereLight("#ffffff", "#4a5468", 1.5),
  );
  scene.background = new THREE.Color(BACKDROP);
  scene.fog = new THREE.Fog(BACKDROP);
  const orbit = new OrbitControls(viewCamera, canvas);
  Object.assign(orbit, { enablePan: false, minDistance: 1, maxDistance: 40 });
  canvas.style.touchAction = "pan-y pinch-zoom"; // On a phone the view fills the width, and the page must still scroll.
  let pending = 0;

  function render() {
    pending = 0;
    const focus = focusOf(people.chosen, clock, clock.row, place);
    if (focus) {
      viewCamera.position.add(focus).sub(orbit.target);
      orbit.target.copy(focus);
      ground.position.set(Math.round(focus.x), 0, Math.round(focus.z));
    }
    Object.assign(scene.fog, { near: orbit.getDistance() + 0.5, far: orbit.getDistance() + 9 });
    light.position.subVectors(viewCamera.position, orbit.target).normalize().y += 0.8;
    for (const { mark, move } of cameras) {
      move(clock.row);
      mark.visible = mark.position.distanceTo(viewCamera.position) > 2.5; // Nearer, it fills the view.
    }
    bodies.forEach((each, index) => {
      const chosen = people.fitted[index] === people.chosen;
      for (const part in shown) each[part].visible = chosen && shown[part];
      each.draw(clock.row, chosen);
    });
    renderer.render(scene, viewCamera);
    stage.dataset.row = clock.row;
  }

  const redraw = () => (pending ||= requestAnimationFrame(render));

  /** From a little beside the first camera, so that depth shows, and far enough for everyone and, if asked, the cameras. */
  function look(atCameras) {
    const row = Math.max(
      clock.row,
      people.chosen.xyz_m.findIndex((points) => points.some(isKnown)),
    );
    orbit.target.copy(focusOf(people.chosen, clock, row, place) ?? orbit.target);
    const others = people.fitted.map((person) => focusOf(person, clock, row, place)).filter(Boolean);
    const places = atCameras ? [...others, ...cameras.map(({ mark }) => mark.position)] : others;
    const spread_m = Math.max(0, ...places.map((each) => each.distanceTo(orbit.target)));
    const { theta } = new THREE.Spherical().setFromVector3(cameras[0].mark.position.clone().sub(orbit.target));
    const { distance_m, per_spread, polar_rad, beside_rad } = atCameras ? OVERVIEW : FIRST_VIEW;
    viewCamera.position
      .setFromSphericalCoords(distance_m + per_spread * spread_m, polar_rad, theta + beside_rad)
      .add(orbit.target);
    orbit.update();
  }

  let pressed;
  canvas.addEventListener("pointerdown", (event) => (pressed = event));
  canvas.addEventListener("click", ({ offsetX, offsetY }) => {
    if (!pressed || Math.hypot(offsetX - pressed.offsetX, offsetY - pressed.offsetY) > CLICK_PX) return;
    const onCanvas = (point) => {
      const { x, y } = place(point).project(viewCamera);
      return [((1 + x) * canvas.clientWidth) / 2, ((1 - y) * canvas.clientHeight) / 2];
    };
    people.chooseNear([offsetX, offsetY], REACH_PX, ({ xyz_m }) => xyz_m[clock.row].filter(isKnown).map(onCanvas));
  });
  orbit.addEventListener("change", redraw);
  canvas.addEventListener("keydown", (event) => {
    if (!KEYS[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    KEYS[event.key](orbit);
  });
  onResize(stage, signal, (width, height) => {
    renderer.setDrawingBufferSize(width, height, Math.min(devicePixelRatio, 2));
    viewCamera.aspect = width / height;
    viewCamera.zoom = Math.min(1, viewCamera.aspect * 1.2);
    viewCamera.updateProjectionMatrix();
    render();
  });
  onAbort(signal, () => {
    cancelAnimationFrame(pending);
    orbit.dispose();
    renderer.dispose();
    renderer.forceContextLoss(); // A browser allows only a few contexts at once.
  });
  look(false);
  clock.on("row", redraw);
  people.on(redraw, signal);

  const shows = (part) => (on) => {
    shown[part] = on;
    redraw();
  };
  const hasRadii = result.radius90_m.some((radii) => radii.some(Boolean));
  return [
    hasRadii && toggle("Uncertainty", true, shows("bubbles")),
    clock.last > 0 && toggle("Trails", true, shows("trails")),
    result.views.some(({ camera_path }) => camera_path) &&
      button(".chip", "Path", () => look(true), { "aria-label": "Show the camera’s path" }),
    button(".chip", "Reset", () => look(false), { "aria-label": "Reset the view" }),
  ];
}

export function scenePanel(people, clock, signal) {
  const canvas = el("canvas", {
    tabindex: 0,
    role: "application",
    "aria-label": "The 3D view. Arrow keys orbit; plus and minus zoom.",
  });
  const stage = el("div.stage", {}, canvas);
  let tools = [];
  try {
    tools = start(canvas, stage, people, clock, signal);
    stage.append(el("small.corner", {}, "Drag to orbit · squares are 0.5 m"));
  } catch (error) {
    stage.replaceChildren(el("p.muted.unshown", {}, `The 3D view needs WebGL 2. ${error.message}`));
  }
  return el("section.card.panel.scene", {}, el("header", {}, el("h2", {}, "3D"), el("div.actions", {}, tools)), stage);
}
