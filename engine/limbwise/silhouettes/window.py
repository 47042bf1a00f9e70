"""The pixels of the window that a fit sees, and which of them are the person's."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.geometry.camera import Camera
from limbwise.media.picture import Picture
from limbwise.silhouettes.background import Background
from limbwise.silhouettes.colours import UNIFORM_DENSITY, Palette, colour_bins
from limbwise.silhouettes.framing import WINDOW_PX, window_around

_SIZE = (WINDOW_PX, WINDOW_PX)
_SCENE_CHANGES = 0.004  # how often a pixel of a known scene shows something else that is not the person
_UNSEEN_COLOUR_DENSITY = 8 * UNIFORM_DENSITY
SURE_ODDS = 2.5


@dataclass(frozen=True)
class Window:
    camera: Camera
    pixels: Array  # [row, column, 3]
    bins: Array  # [row, column] colours
    inside: Array  # [row, column]: within the frame, and behind no occluder
    scene_density: Array  # [row, column], under the background model
    scene_trust: Array  # [row, column], 0 where there is no such model
    network_odds: Array | None  # [row, column], from the detector's mask

    @classmethod
    def cut(
        cls,
        picture: Picture,
        camera: Camera,
        joints_m: Array,
        height_m: float,
        background: Background | None,
        mask: Picture | None = None,
    ) -> "Window":
        aimed = window_around(camera, joints_m, height_m)
        return cls._through(aimed, picture, camera, background, mask)

    @classmethod
    def of_frame(cls, picture: Picture, camera: Camera, background: Background | None) -> "Window":
        """The whole frame, shrunk to fit."""
        shrunk = replace(
            camera, size=_SIZE, focal_px=camera.focal_px * WINDOW_PX / max(camera.size), off_centre_px=(0, 0)
        )
        return cls._through(shrunk, picture, camera, background, None)

    @classmethod
    def _through(
        cls, aimed: Camera, picture: Picture, camera: Camera, background: Background | None, mask: Picture | None
    ) -> "Window":
        shown_from_crop = camera.homography_from(aimed)
        pixels = picture.crop(shown_from_crop, _SIZE, cv2.BORDER_REPLICATE)
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        frame = Picture.covering(np.ones((512, 512), np.uint8), picture.size)
        inside = cv2.warpPerspective(frame.pixels, frame.stored_from_shown @ shown_from_crop, _SIZE, flags=flags) > 0
        if background and background.occluders:
            inside &= background.occluders.crop(shown_from_crop, _SIZE) < 0.5
        nothing = np.zeros(_SIZE, np.float32)
        density, trust = background.density(pixels, shown_from_crop) if background else (nothing, nothing)
        odds = None if mask is None else mask.crop(shown_from_crop, _SIZE, cv2.BORDER_REPLICATE)
        return cls(aimed, pixels, colour_bins(pixels), inside, density, trust, odds)

    def person_odds(self, palette: Palette | None) -> Array:
        """[row, column] log-odds, clipped to `SURE_ODDS`; 0 outside the frame. With no palette, colours say nothing."""
        person, scene = (palette.person[self.bins], palette.scene[self.bins]) if palette else (UNIFORM_DENSITY,) * 2
        known = self.scene_trust * np.float32(1 - _SCENE_CHANGES)
        person = person + known * np.float32(_UNSEEN_COLOUR_DENSITY)  # What is not the scene is likely the person.
        odds = np.log(person / (known * self.scene_density + (1 - known) * scene)).clip(-2 * SURE_ODDS, 2 * SURE_ODDS)
        if self.network_odds is not None:
            odds = self.network_odds.clip(-SURE_ODDS, SURE_ODDS) + np.float32(0.35) * odds
        return cv2.GaussianBlur(odds.astype(np.float32), (3, 3), 0.7).clip(-SURE_ODDS, SURE_ODDS) * self.inside
