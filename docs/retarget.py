"""Put Limbwise's motion on a character, in Blender's Scripting workspace.

Select the imported armature, then the character's with Shift, and run this. The character's bones have Mixamo's names,
with any prefix up to a colon. At rest it stands in a T-pose on the floor at the origin, and faces -Y.
"""

import bpy
from mathutils import Matrix, Quaternion


def retarget(source: bpy.types.Object, target: bpy.types.Object) -> None:
    """Each bone turns from its rest as its namesake does. The hips' travel is scaled by the legs' lengths."""
    named = {bone.name.split(":")[-1]: bone for bone in target.pose.bones}
    pairs = {named[bone.name]: bone for bone in source.pose.bones if bone.name in named}

    def rest(bone: bpy.types.PoseBone) -> Matrix:
        return bone.id_data.matrix_world @ bone.bone.matrix_local

    def leg_m(bones: dict[str, bpy.types.PoseBone]) -> float:
        return (rest(bones["LeftUpLeg"]).translation - rest(bones["LeftFoot"]).translation).length

    def turn(bone: bpy.types.PoseBone | None) -> Quaternion:
        """In the world. A bone with no namesake turns with its parent."""
        if bone not in pairs:
            return turn(bone.parent) if bone else Quaternion()
        return (source.matrix_world @ pairs[bone].matrix).to_quaternion() @ rest(pairs[bone]).to_quaternion().inverted()

    scale, hips = leg_m(named) / leg_m(source.pose.bones), named["Hips"]
    first, last = source.animation_data.action.frame_range
    for frame in range(round(first), round(last) + 1):
        bpy.context.scene.frame_set(frame)
        for bone in pairs:
            axes, before = rest(bone).to_quaternion(), bone.rotation_quaternion.copy()
            local = axes.inverted() @ turn(bone.parent).inverted() @ turn(bone) @ axes
            bone.rotation_mode, bone.rotation_quaternion = "QUATERNION", local if local.dot(before) > 0 else -local
            bone.keyframe_insert("rotation_quaternion", frame=frame)
        hips.location = rest(hips).inverted() @ (scale * (source.matrix_world @ pairs[hips].head))
        hips.keyframe_insert("location", frame=frame)


if __name__ == "__main__":
    [captured] = [each for each in bpy.context.selected_objects if each != bpy.context.active_object]
    retarget(captured, bpy.context.active_object)
