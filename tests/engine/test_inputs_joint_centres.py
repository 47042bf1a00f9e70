"""Joint centres from the skin markers that laboratories use."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from limbwise.body.skeleton import JOINTS
from limbwise.inputs.markers import Markers, useful_markers

# A standing person's left side in mm: to the left, up and forward. The pelvis is level, 240 wide and 160 deep.
CENTRES = {"shoulder": (180, 1388.8, 0), "elbow": (180, 1100, 0), "wrist": (180, 850, 0)}
CENTRES |= {"hip": (86.5, 900, 0), "knee": (86.5, 500, 0), "ankle": (86.5, 100, 0)}
SKIN = {"acromion": (180, 1450, 0), "asis": (120, 982.9, 48.3), "psis": (45, 982.9, -111.7)}
SKIN |= {"elbow": (225, 1100, 0), "inner_elbow": (135, 1100, 0), "radius": (215, 850, 0), "ulna": (145, 850, 0)}
SKIN |= {"knee": (136.5, 500, 0), "inner_knee": (36.5, 500, 0), "ankle": (132.5, 100, 0), "inner_ankle": (40.5, 100, 0)}
SETS = {  # in the order of SKIN
    "Plug-in Gait": "Ann:{}SHO Ann:{}ASI Ann:{}PSI Ann:{}ELB - Ann:{}WRA Ann:{}WRB Ann:{}KNE - Ann:{}ANK -",
    "Rajagopal": "{}ACR {}ASI {}PSI {}LEL {}MEL {}FAradius {}FAulna {}LFC {}MFC {}LMAL {}MMAL",
    "OpenSim's walk": "{}.Shoulder {}.ASIS {}.PSIS {}.Elbow - {}.Wrist - {}.Knee - {}.Ankle -",
    "gait2392": "{}.Acromium {}.ASIS - {}.Elbow - {}.Wrist.Lat {}.Wrist.Med {}.Knee.Lat {}.Knee.Med {}.Ankle.Lat -",
}
LOWER_ARM, LOWER_LEG = ("wrist", "radius", "ulna"), ("ankle", "inner_ankle")


def posed(points, side, hip_deg=0, knee_deg=0, elbow_deg=0):
    """The leg swings forward, and the knee and the elbow bend."""

    def bent(point, joint, angle_deg):
        return (
            Rotation.from_euler("x", angle_deg, degrees=True).apply(np.subtract(point, CENTRES[joint])) + CENTRES[joint]
        )

    for name, point in points.items():
        point = bent(point, "elbow", -elbow_deg) if name in LOWER_ARM else point
        point = bent(point, "knee", knee_deg) if name in LOWER_LEG else point
        point = bent(point, "hip", -hip_deg) if name in (*LOWER_LEG, "knee", "inner_knee") else point
        yield name, np.multiply(point, (1 if side == "L" else -1, 1, 1))


def centres_mm(labelled):
    places = useful_markers(list(labelled))
    points = np.array(list(labelled.values()), float)[None, list(places.values())]
    return dict(zip(JOINTS, 1e3 * Markers.of(np.zeros(1), list(places), points, "mm").xyz_m[0], strict=True))


def skin(labels, *angles_deg):
    labelled = {} if "PSI" in labels else {"V.Sacral": np.array([0, 982.9, -111.7])}
    for side in "LR":
        pairs = zip(labels.replace("{}", side).split(), posed(SKIN, side, *angles_deg), strict=True)
        labelled |= {label: point for label, (_, point) in pairs if label != "-"}
    return labelled


@pytest.mark.parametrize("name", SETS)
@given(st.integers(0, 999), st.floats(-20, 120), st.floats(0, 130), st.floats(0, 140))
def test_centres_are_found_in_any_pose_and_world(name, seed, hip_deg, knee_deg, elbow_deg):
    world, angles_deg = Rotation.random(rng=seed), (hip_deg, knee_deg, elbow_deg)
    found = centres_mm({label: world.apply(point) + 500 for label, point in skin(SETS[name], *angles_deg).items()})
    for side, word in (("L", "left"), ("R", "right")):
        for joint, true_mm in posed(CENTRES, side, *angles_deg):
            error_mm = np.linalg.norm(found[f"{word}_{joint}"] - world.apply(true_mm) - 500)
            assert error_mm < {"hip": 0.1, "wrist": 36 if "walk" in name else 0.1}.get(joint, 12), joint


def test_stated_centres_win_over_skin_markers():
    stated = {"LHJC": (80, 905, 3), "RHJC": (-80, 905, 3), "left_knee": (90, 505, 2)}
    found = centres_mm(skin(SETS["Plug-in Gait"]) | stated)
    np.testing.assert_allclose([found[joint] for joint in ("left_hip", "right_hip", "left_knee")], [*stated.values()])


def test_a_pose_tool_s_joints_stay_centres_beside_skin_markers():
    found = centres_mm({"LHip": (80, 905, 3), "LKnee": (90, 505, 2), "L.ASIS": (120, 980, 50)})
    np.testing.assert_allclose(found["left_knee"], (90, 505, 2))


def test_a_lost_marker_loses_only_what_needs_it():
    found = centres_mm(skin(SETS["Rajagopal"]) | {"LLFC": (0, 0, 0), "RMFC": (0, 0, 0)})
    assert np.isnan(found["left_knee"]).all()
    np.testing.assert_allclose([found["left_ankle"], found["right_knee"]], [CENTRES["ankle"], (-86.5, 500, 0)], atol=1)
