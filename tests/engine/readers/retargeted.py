"""Run inside Blender: docs/retarget.py on a character that is 1.5 times as large, with other names, units and axes."""

import json
import runpy
from pathlib import Path

import bpy
import numpy as np
from mathutils import Euler, Vector

np.bool = bool  # Blender 3.4's importer predates Debian's NumPy.
bpy.ops.import_scene.gltf(filepath="0.glb")
[source] = [thing for thing in bpy.context.scene.objects if thing.type == "ARMATURE"]
target = bpy.data.objects.new("Character", bpy.data.armatures.new("Character"))
bpy.context.scene.collection.objects.link(target)
target.rotation_euler, target.scale = Euler((np.pi / 2, 0, 0)), (0.01,) * 3  # as an FBX file comes in
bpy.ops.object.select_all(action="DESELECT")
bpy.context.view_layer.objects.active = target
bpy.ops.object.mode_set(mode="EDIT")
for bone, tail in zip(source.data.bones, np.random.default_rng(0).normal(0, 9, (99, 3)), strict=False):
    own = target.data.edit_bones.new(f"mixamorig:{bone.name}")
    own.head = target.matrix_world.inverted() @ (1.5 * (source.matrix_world @ bone.head_local))
    own.tail, own.parent = (
        own.head + Vector(tail),
        bone.parent and target.data.edit_bones[f"mixamorig:{bone.parent.name}"],
    )
bpy.ops.object.mode_set(mode="OBJECT")
source.select_set(True)
runpy.run_path(str(Path(__file__).parents[3] / "docs" / "retarget.py"), run_name="__main__")

heads_m = []
for frame in (0, 7, 19):
    bpy.context.scene.frame_set(frame)
    heads_m.append([[list(each.matrix_world @ bone.head) for bone in each.pose.bones] for each in (source, target)])
Path("retargeted.json").write_text(json.dumps(heads_m))
