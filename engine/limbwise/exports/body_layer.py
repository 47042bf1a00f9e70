"""The fitted body over a picture, rendered by pyrender."""

import cv2
import numpy as np
import trimesh

from limbwise import gl
from limbwise.arrays import Array
from limbwise.body.model import ORIGINS
from limbwise.exports.colours import colour_of
from limbwise.exports.posed_body import PosedBody
from limbwise.exports.skin import skin_of
from limbwise.geometry.camera import Camera
from limbwise.media.picture import resizing, transform
from limbwise.result import View

_OPACITY = 0.7
_NEAREST_M = 0.05
_STEP_PX = 64  # Few distinct sizes, since a new size means new buffers.


class BodyLayer:
    """GL draws only straight lines, so each vertex is first moved to where the view's lens shows it.

    That bends the body by any distortion, with no need to warp the picture.
    """

    def __init__(self, body: PosedBody, view: View, size: tuple[int, int]) -> None:
        self._pyrender, _ = gl.context()
        self._view, self._size = view, size
        self._picture_from_view = resizing(view.size, size)
        self._rotations, self._origins_m = body.by_row(body.rotations), body.by_row(body.markers_m[:, ORIGINS])
        self._pieces = skin_of(body)
        _, self._faces = trimesh.util.append_faces(
            *zip(*((each.rest_m, each.faces) for each in self._pieces), strict=True)
        )
        self._colours = np.vstack([np.tile(colour_of(each.name), (len(each.rest_m), 1)) for each in self._pieces]) / 255

    def __call__(self, pixels: Array, row: int) -> None:
        rotations, origins_m = self._rotations[row], self._origins_m[row]
        if np.isnan(origins_m).any():
            return
        world_m = np.vstack([piece.posed_m(rotations, origins_m) for piece in self._pieces])
        camera = Camera.from_fields(self._view.camera_at(row))
        depths_m = camera.depths_m(world_m)
        faces = self._faces[(depths_m[self._faces] > _NEAREST_M).all(1)]
        if not len(faces):
            return
        xy_px = transform(self._picture_from_view, camera.project(world_m))
        low = np.floor(xy_px[faces].min((0, 1)).clip(0, self._size)).astype(int)
        high = np.ceil((xy_px[faces].max((0, 1)) + 1).clip(0, self._size)).astype(int)
        if (high > low).all():
            normals = np.vstack([piece.normals(rotations) for piece in self._pieces])
            colours = self._shaded(normals, camera.position_m - world_m)
            window = pixels[low[1] : high[1], low[0] : high[0]]
            paint = self._render(xy_px - low, depths_m, colours, faces, high - low)[: len(window), : window.shape[1]]
            # Multisampling leaves the rim's colours already weighted by their cover.
            cover = cv2.cvtColor(np.ascontiguousarray(paint[..., 3]), cv2.COLOR_GRAY2RGB)
            behind = cv2.subtract(window, cv2.multiply(window, cover, scale=_OPACITY / 255))
            window[:] = cv2.addWeighted(behind, 1, np.ascontiguousarray(paint[..., :3]), _OPACITY, 0)

    def _shaded(self, normals: Array, rays: Array) -> Array:
        """[vertex, 3] under a lamp at the camera, which darkens the rims and so parts one limb from the next."""
        facing = (normals * rays).sum(1, keepdims=True) / np.linalg.norm(rays, axis=1, keepdims=True)
        return self._colours * (0.3 + 0.7 * facing.clip(0, 1))

    def _render(self, xy_px: Array, depths_m: Array, colours: Array, faces: Array, size: Array) -> Array:
        """RGBA of at least `size`, on transparent black."""
        width, height = (-(-size // _STEP_PX) * _STEP_PX).tolist()
        pinhole = Camera((width, height), float(max(width, height)))
        scene = gl.scene_for(pinhole, _NEAREST_M, depths_m.max() + 1, bg_color=(0, 0, 0, 0))
        paint = self._pyrender.MetallicRoughnessMaterial(baseColorFactor=(1.0, 1.0, 1.0, 1.0), doubleSided=True)
        vertices_m = pinhole.unproject(xy_px, depths_m)
        body = self._pyrender.Primitive(vertices_m, color_0=colours, indices=faces, material=paint)
        scene.add(self._pyrender.Mesh([body]))
        flags = self._pyrender.RenderFlags
        return gl.draw(scene, (width, height), flags.FLAT | flags.RGBA)[0]
