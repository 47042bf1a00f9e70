"""Each angle over the gait cycle."""

from typing import Any

import numpy as np

from limbwise.body.skeleton import without_side
from limbwise.measures.estimates import SIDES
from limbwise.measures.signals import at
from limbwise.measures.step_table import Step
from limbwise.missing import known_mean, plain

CYCLE = np.linspace(0, 1, 51)
_LATERAL = ("obliquity", "bending", "rotation")
_UNSTEADY = ("shoulder_plane", "shoulder_rotation")  # A hanging arm has no plane.


def cycles_deg(steps: list[Step]) -> dict[str, dict[str, Any]]:
    """Over each leg's strides from strike to strike: its own side's angles, and the midline's."""
    found = {}
    for number, side in enumerate(SIDES):
        strides = [step for step in steps if step.side == number and np.isfinite(step.strike - step.last_strike)]
        if not strides:
            continue
        places = [step.last_strike + CYCLE * (step.strike - step.last_strike) for step in strides]
        for name in strides[0].stretch.angles_deg:
            if name.startswith(SIDES[1 - number]) or name.endswith(_UNSTEADY):
                continue
            curves = np.array(
                [at(step.stretch.angles_deg[name], each) for step, each in zip(strides, places, strict=True)]
            )
            curves = curves[np.isfinite(curves).all(1)]
            if name == "pelvis_rotation":  # about the way that the stride goes
                curves = curves - curves.mean(1, keepdims=True)
            if side == "right" and name.endswith(_LATERAL) and not name.startswith(side):
                curves = -curves  # so that a symmetric gait's two curves are one
            if len(curves):
                bounds_deg = np.concatenate([step.stretch.angles90_deg[name][step.frames] for step in strides])
                found[f"{side}_{without_side(name)}"] = {
                    "mean": plain(curves.mean(0), 1),
                    "sd": plain(curves.std(0, ddof=1), 1) if len(curves) > 1 else None,
                    "error90": plain(known_mean(bounds_deg), 1),
                    "strides": len(curves),
                }
    return found
