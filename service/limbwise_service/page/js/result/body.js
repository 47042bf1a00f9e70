// The 3D skeleton, with its shadow, its contacts, each joint's uncertainty and the trails of hands and feet.

import * as THREE from "three";
import { bonesOf, COLOURS, contactAt, isKnown, sideOf } from "../skeleton.js";

const UP = new THREE.Vector3(0, 1, 0);
const BALL = new THREE.SphereGeometry(1, 20, 14);
const ROD = new THREE.CylinderGeometry(0.72, 1, 1, 14, 1, true);
const RING = new THREE.TorusGeometry(0.07, 0.011, 8, 28).rotateX(-Math.PI / 2);
const BEARING = "#62d6a0";
const UNCHOSEN = "#8793a6";
const [BONE_M, JOINT_M] = [0.023, 0.031];
const SIZES_M = { head: 0.082, nose: 0.02 };
const TRAIL_S = 0.7;
const TRAIL_POINTS = 60;

// Lays each point on the floor, along the light.
const ONTO_FLOOR = new THREE.Matrix4().set(1, 0.35, 0, 0, 0, 1e-4, 0, 0.002, 0, -0.3, 1, 0, 0, 0, 0, 1);

/** Clear in the middle and bright at the rim, so that it hides nothing. */
function bubble(colour) {
  return new THREE.ShaderMaterial({
    transparent: true,
    depthWrite: false,
    uniforms: { colour: { value: new THREE.Color(colour).convertLinearToSRGB() } },
    vertexShader: `varying vec3 facing, ray;
      void main() {
        vec4 seen = modelViewMatrix * vec4(position, 1.0);
        facing = normalMatrix * normal;
        ray = seen.xyz;
        gl_Position = projectionMatrix * seen;
      }`,
    fragmentShader: `uniform vec3 colour;
      varying vec3 facing, ray;
      void main() {
        float rim = 1.0 - abs(dot(normalize(facing), normalize(ray)));
        gl_FragColor = vec4(colour, 0.04 + 0.36 * rim * rim);
      }`,
  });
}

function paints(colour) {
  const solid = new THREE.MeshStandardMaterial({ color: colour, roughness: 0.45 });
  const faint = new THREE.MeshStandardMaterial({ color: colour, roughness: 0.9, transparent: true, opacity: 0.38 });
  return { solid, faint, bubble: bubble(colour) };
}

function trail(colour) {
  const geometry = new THREE.BufferGeometry();
  const fading = Array.from({ length: TRAIL_POINTS }, (_, age) => [
    ...new THREE.Color(colour),
    0.9 * (1 - age / TRAIL_POINTS),
  ]);
  geometry.setAttribute("position", new THREE.Float32BufferAttribute(3 * TRAIL_POINTS, 3));
  geometry.setAttribute("color", new THREE.Float32BufferAttribute(fading.flat(), 4));
  const line = new THREE.Line(geometry, new THREE.LineBasicMaterial({ vertexColors: true, transparent: true }));
  line.frustumCulled = false;
  return line;
}

/** `place` takes a point of the result to the scene, where Y is up and the floor is 0. */
export function body(result, clock, place) {
  const { joints, xyz_m, radius90_m, views, time_s } = result;
  const paint = Object.fromEntries(Object.entries(COLOURS).map(([side, colour]) => [side, paints(colour)]));
  const shade = new THREE.MeshBasicMaterial({ color: "#0a0d12", depthWrite: false });
  const [grey, green] = [paints(UNCHOSEN), new THREE.MeshBasicMaterial({ color: BEARING })];
  const [skeleton, shadow, bubbles, trails, rings] = Array.from({ length: 5 }, () => new THREE.Group());
  shadow.matrixAutoUpdate = false;
  shadow.matrix.copy(ONTO_FLOOR);

  const mesh = (group, geometry, material) => group.add(new THREE.Mesh(geometry, material)).children.at(-1);
  const part = (geometry, from, to) => ({
    from,
    to,
    meshes: [mesh(skeleton, geometry), mesh(shadow, geometry, shade)],
  });
  const parts = [
    ...bonesOf(joints).map((pair) => part(ROD, ...pair)),
    ...joints.map((_, joint) => part(BALL, joint, joint)),
  ];
  for (const patch of shadow.children) patch.renderOrder = -0.5; // after the floor, and never over a foot
  for (const name of joints) mesh(bubbles, BALL, paint[sideOf(name)].bubble);
  joints.forEach(() => mesh(rings, RING, green));
  const trailed = joints.flatMap((name, joint) => (/wrist|ankle/.test(name) ? [joint] : []));
  trails.add(...trailed.map((joint) => trail(COLOURS[sideOf(joints[joint])])));

  function pose(part, from, to) {
    part.position.lerpVectors(from, to, 0.5);
    const along = to.clone().sub(from);
    part.scale.set(BONE_M, along.length(), BONE_M);
    part.quaternion.setFromUnitVectors(UP, along.normalize());
  }

  function drawTrail({ geometry }, joint, row) {
    let count = 0;
    for (; count < TRAIL_POINTS; count++) {
      const point = xyz_m[clock.rowAt(time_s[row] - (TRAIL_S * count) / TRAIL_POINTS)][joint];
      if (!isKnown(point)) break;
      geometry.attributes.position.setXYZ(count, ...place(point));
    }
    geometry.setDrawRange(0, count);
    geometry.attributes.position.needsUpdate = true;
  }

  /** Someone who is not `chosen` is grey. */
  function draw(row, chosen) {
    const points = xyz_m[row].map((point) => isKnown(point) && place(point));
    for (const { from, to, meshes } of parts) {
      const colour = chosen ? paint[sideOf(joints[to])] : grey;
      meshes[0].material = colour[views.some((view) => view.visible[row][to]) ? "solid" : "faint"];
      for (const part of meshes) {
        part.visible = Boolean(points[from] && points[to]);
        if (!part.visible) continue;
        pose(part, points[from], points[to]);
        if (from === to) part.scale.setScalar(SIZES_M[joints[to]] ?? JOINT_M);
      }
    }
    contactAt(result, row).forEach((inContact, joint) => {
      const ring = rings.children[joint];
      ring.visible = Boolean(inContact && points[joint]);
      if (ring.visible) ring.position.copy(points[joint]).y -= JOINT_M;
    });
    if (!chosen) return;
    bubbles.children.forEach((ball, joint) => {
      ball.visible = Boolean(points[joint] && radius90_m[row][joint]);
      if (!ball.visible) return;
      ball.position.copy(points[joint]);
      ball.scale.setScalar(radius90_m[row][joint]);
    });
    trails.children.forEach((line, index) => drawTrail(line, trailed[index], row));
  }

  return { node: new THREE.Group().add(shadow, skeleton, rings, bubbles, trails), bubbles, trails, draw };
}
