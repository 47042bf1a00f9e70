// The cameras in the 3D view: a small pyramid where each stands, and the line along which a moving one goes.

import * as THREE from "three";

const COLOUR = "#7f8b9e";
const PYRAMID_M = 0.25;
const MOST_PATH_POINTS = 2000;

const lines = () => new THREE.LineBasicMaterial({ color: COLOUR, fog: false });

/** It opens the way that the camera looks, along Z, and is as wide as its view. */
function pyramid(size, focal_px) {
  const corners = [
    [-1, -1],
    [1, -1],
    [1, 1],
    [-1, 1],
  ].map(([x, y]) => new THREE.Vector3((x * size[0]) / 2, (y * size[1]) / 2, focal_px).setLength(PYRAMID_M));
  const edges = corners.flatMap((corner, index) => [new THREE.Vector3(), corner, corner, corners[(index + 1) % 4]]);
  return new THREE.LineSegments(new THREE.BufferGeometry().setFromPoints(edges), lines());
}

/** Gives the `mark`, which `move` puts where the camera is at a row, and the `path`. */
export function cameraMark({ size, camera, camera_path }, toScene) {
  const at = (field, row) => camera_path?.[field]?.[row] ?? camera[field];

  function sceneFromCamera(row) {
    const axis = new THREE.Vector3(...at("rotation", row));
    const fromWorld = new THREE.Matrix4()
      .makeRotationAxis(axis.clone().normalize(), axis.length())
      .setPosition(...at("translation", row));
    return fromWorld.invert().premultiply(toScene);
  }

  const rows = camera_path?.translation?.length ?? 0;
  const step = Math.ceil(rows / MOST_PATH_POINTS);
  const points = [];
  for (let row = 0; row < rows; row += step)
    points.push(new THREE.Vector3().setFromMatrixPosition(sceneFromCamera(row)));
  const path = new THREE.Line(new THREE.BufferGeometry().setFromPoints(points), lines());
  const mark = pyramid(size, camera.matrix[0][0]);

  function move(row) {
    sceneFromCamera(row).decompose(mark.position, mark.quaternion, mark.scale);
    const narrowing = camera.matrix[0][0] / at("matrix", row)[0][0];
    mark.scale.set(narrowing, narrowing, 1);
  }

  move(0);
  return { mark, path, move };
}
