// The 3D view: the body on its floor, among the cameras, seen from a point that the user orbits.

import * as THREE from "three";
import { OrbitControls } from "../../vendor/three/OrbitControls.js";
import { button, el, toggle } from "../dom.js";
import { onAbort, onResize } from "../lifetime.js";
import { isKnown } from "../skeleton.js";
import { body } from "./body.js";

const BACKDROP = "#10141b";
const FLOOR_M = 60;
const FIRST_VIEW = { distance_m: 4.3, polar_rad: 1.35, beside_rad: -0.35 };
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

/** A small pyramid where a camera stands, opening the way that it looks. */
function cameraMark({ size, camera: { matrix, rotation, translation } }, toScene) {
  const corners = [
    [-1, -1],
    [1, -1],
    [1, 1],
    [-1, 1],
  ].map(([x, y]) => new THREE.Vector3((x * size[0]) / 2, (y * size[1]) / 2, matrix[0][0]).setLength(0.25));
  const edges = corners.flatMap((corner, index) => [new THREE.Vector3(), corner, corner, corners[(index + 1) % 4]]);
  const mark = new THREE.LineSegments(
    new THREE.BufferGeometry().setFromPoints(edges),
    new THREE.LineBasicMaterial({ color: "#7f8b9e" }),
  );
  const axis = new THREE.Vector3(...rotation);
  const fromWorld = new THREE.Matrix4()
    .makeRotationAxis(axis.clone().normalize(), axis.length())
    .setPosition(...translation);
  mark.applyMatrix4(fromWorld.invert().premultiply(toScene));
  return mark;
}

/** Where to look at a row: the mean place of the joints around then, which is steadier than any one of them. */
function focusOf({ xyz_m, time_s }, clock, row, place) {
  const points = [];
  for (let step = -8; step <= 8; step++) points.push(...xyz_m[clock.rowAt(time_s[row] + step / 8)].filter(isKnown));
  if (!points.length) return null;
  return points.reduce((sum, point) => sum.add(place(point)), new THREE.Vector3()).divideScalar(points.length);
}

function start(canvas, stage, result, clock, signal) {
  const renderer = new THREE.WebGLRenderer({ canvas, antialias: true });
  const toScene = sceneFromWorld(result);
  const place = (point) => new THREE.Vector3(...point).applyMatrix4(toScene);
  const [person, ground] = [body(result, clock, place), floor()];
  const marks = result.views.map((view) => cameraMark(view, toScene));
  const eye = new THREE.PerspectiveCamera(30, 1, 0.1, 200);
  const light = new THREE.DirectionalLight("#ffffff", 1.9);
  const scene = new THREE.Scene().add(
    ground,
    person.node,
    ...marks,
    light,
    new THREE.HemisphereLight("#ffffff", "#4a5468", 1.5),
  );
  scene.background = new THREE.Color(BACKDROP);
  scene.fog = new THREE.Fog(BACKDROP);
  const orbit = Object.assign(new OrbitControls(eye, canvas), { enablePan: false, minDistance: 1, maxDistance: 20 });
  canvas.style.touchAction = "pan-y pinch-zoom"; // On a phone the view fills the width, and the page must still scroll.
  let pending = 0;

  function render() {
    pending = 0;
    const focus = focusOf(result, clock, clock.row, place);
    if (focus) {
      eye.position.add(focus).sub(orbit.target);
      orbit.target.copy(focus);
      ground.position.set(Math.round(focus.x), 0, Math.round(focus.z));
    }
    Object.assign(scene.fog, { near: orbit.getDistance() + 0.5, far: orbit.getDistance() + 9 });
    light.position.subVectors(eye.position, orbit.target).normalize().y += 0.8;
    for (const mark of marks) mark.visible = mark.position.distanceTo(eye.position) > 2.5; // Nearer, it fills the view.
    person.draw(clock.row);
    renderer.render(scene, eye);
    stage.dataset.row = clock.row;
  }

  const redraw = () => (pending ||= requestAnimationFrame(render));

  /** From a little beside the first camera, so that depth shows. */
  function reset() {
    const row = Math.max(
      clock.row,
      result.xyz_m.findIndex((points) => points.some(isKnown)),
    );
    orbit.target.copy(focusOf(result, clock, row, place) ?? orbit.target);
    const { theta } = new THREE.Spherical().setFromVector3(marks[0].position.clone().sub(orbit.target));
    eye.position
      .setFromSphericalCoords(FIRST_VIEW.distance_m, FIRST_VIEW.polar_rad, theta + FIRST_VIEW.beside_rad)
      .add(orbit.target);
    orbit.update();
  }

  orbit.addEventListener("change", redraw);
  canvas.addEventListener("keydown", (event) => {
    if (!KEYS[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    KEYS[event.key](orbit);
  });
  onResize(stage, signal, (width, height) => {
    renderer.setDrawingBufferSize(width, height, Math.min(devicePixelRatio, 2));
    eye.aspect = width / height;
    eye.zoom = Math.min(1, eye.aspect * 1.2);
    eye.updateProjectionMatrix();
    render();
  });
  onAbort(signal, () => {
    cancelAnimationFrame(pending);
    orbit.dispose();
    renderer.dispose();
    renderer.forceContextLoss(); // A browser allows only a few contexts at once.
  });
  reset();
  clock.on("row", redraw);

  const shows = (group) => (on) => {
    group.visible = on;
    redraw();
  };
  const hasRadii = result.radius90_m.some((radii) => radii.some(Boolean));
  return [
    hasRadii && toggle("Uncertainty", true, shows(person.bubbles)),
    clock.last > 0 && toggle("Trails", true, shows(person.trails)),
    button(".chip", "Reset", reset, { "aria-label": "Reset the view" }),
  ];
}

export function scenePanel(result, clock, signal) {
  const canvas = el("canvas", {
    tabindex: 0,
    role: "application",
    "aria-label": "The 3D view. Arrow keys orbit; plus and minus zoom.",
  });
  const stage = el("div.stage", {}, canvas);
  let tools = [];
  try {
    tools = start(canvas, stage, result, clock, signal);
    stage.append(el("small.corner", {}, "Drag to orbit · squares are 0.5 m"));
  } catch (error) {
    stage.replaceChildren(el("p.muted.unshown", {}, `The 3D view needs WebGL 2. ${error.message}`));
  }
  return el("section.card.panel.scene", {}, el("header", {}, el("h2", {}, "3D"), el("div.actions", {}, tools)), stage);
}
