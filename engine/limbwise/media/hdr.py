"""HDR's colours as an ordinary screen shows them. Light is counted in diffuse whites of 203 nits (ITU-R BT.2408)."""

from functools import cache

import cv2
import numpy as np

from limbwise.arrays import Array

PQ, HLG = HDR_TRANSFERS = 16, 18  # H.273's codes
_WHITE_NITS = 203
_LUMINANCE = np.array([[0.2627, 0.678, 0.0593]])
_BT709_FROM_BT2020 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
_KNEE = 0.35  # Up to here light is kept as it is. All that is brighter is bent into the rest of the range.
_STEPS_PER_WHITE = 8192


def tone_mapped(pixels: Array, transfer: int) -> Array:
    """RGB in BT.709 for [row, column, 3] of PQ or HLG in BT.2020, both of 8 bits."""
    light = cv2.LUT(pixels, _light(transfer))
    if transfer == HLG:  # It codes the scene's light, which a screen of 1,000 nits shows with a gamma of 1.2.
        gain = cv2.pow(cv2.transform(light, _LUMINANCE) + 1e-9, 0.2) * (1000 / _WHITE_NITS)
        light = cv2.multiply(light, cv2.cvtColor(gain, cv2.COLOR_GRAY2RGB))
    steps = cv2.transform(light, _STEPS_PER_WHITE * _BT709_FROM_BT2020)
    return _levels().take(steps.astype(np.int32), mode="clip")


@cache
def _light(transfer: int) -> Array:
    """[256], by the curves of ITU-R BT.2100."""
    signal = np.arange(256) / 255
    if transfer == HLG:
        light = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    else:
        power = signal ** (1 / 78.84375)
        ratio = np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)
        light = ratio ** (1 / 0.1593017578125) * 10_000 / _WHITE_NITS
    return light.astype(np.float32)


@cache
def _levels() -> Array:
    """The level for each step of light, on a screen with a gamma of 2.4."""
    light = np.arange(8 * _STEPS_PER_WHITE) / _STEPS_PER_WHITE
    excess = np.maximum(light - _KNEE, 0)
    bent = np.minimum(light, _KNEE) + excess / (1 + excess / (1 - _KNEE))
    return np.rint(255 * bent ** (1 / 2.4)).astype(np.uint8)
