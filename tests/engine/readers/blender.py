"""Run inside Blender: imports each BVH and glTF file in the folder, and notes where its bones and skin go."""

import json
from pathlib import Path

import bpy
import numpy as np

np.bool = bool  # Blender 3.4's importers predate Debian's NumPy.
io_bvh = __import__("io_anim_bvh.import_bvh").import_bvh
io_bvh.open = lambda path, mode: Path(path).open()  # noqa: SIM115  It asks for mode "rU", which Python 3.11 dropped.


def play(path):
    for thing in list(bpy.data.objects):
        bpy.data.objects.remove(thing)
    scene = bpy.context.scene
    if path.suffix == ".bvh":
        bpy.ops.import_anim.bvh(filepath=str(path), update_scene_fps=True)
    else:
        bpy.ops.import_scene.gltf(filepath=str(path))
    [armature] = [thing for thing in scene.objects if thing.type == "ARMATURE"]
    frames = [key.co.x for key in armature.animation_data.action.fcurves[0].keyframe_points]
    seen = {
        "time_s": [(frame - frames[0]) * scene.render.fps_base / scene.render.fps for frame in frames],
        "heads_m": {},
        "parents": {bone.name: bone.parent.name for bone in armature.pose.bones if bone.parent},
    }
    for frame in frames:
        scene.frame_set(int(frame), subframe=frame % 1)
        for bone in armature.pose.bones:
            seen["heads_m"].setdefault(bone.name, []).append(list(armature.matrix_world @ bone.head))
    for body in (thing for thing in armature.children if thing.type == "MESH"):
        mesh, seen["last_skin_m"] = body.evaluated_get(bpy.context.evaluated_depsgraph_get()).data, {}
        for face in mesh.polygons:
            side = mesh.materials[face.material_index].name.split(".")[0]
            seen["last_skin_m"].setdefault(side, []).append(list(body.matrix_world @ face.center))
    return seen


paths = [*Path.cwd().glob("*.bvh"), *Path.cwd().glob("*.glb")]
Path("played.json").write_text(json.dumps({path.name: play(path) for path in paths}))
