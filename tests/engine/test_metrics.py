import numpy as np
from scipy.spatial.transform import Rotation

from clips import TRUTH
from limbwise.inputs.reference import ReferenceDocument
from limbwise.metrics.reference import compare

REFERENCE = ReferenceDocument.model_validate(TRUTH).arrays()


def scores(xyz_m=REFERENCE.xyz_m, xy_px=REFERENCE.xy_px, rows=slice(None), delay_s=0.0):
    time_s = REFERENCE.time_s[rows] + delay_s
    return compare(time_s, xyz_m[rows], xy_px[rows], np.ones(len(time_s)), REFERENCE)


def test_each_score_forgives_what_it_should():
    moved_m = REFERENCE.xyz_m @ Rotation.from_euler("xy", [0.4, 2]).as_matrix() + 3
    assert scores(moved_m)["rooted_mm"] == 0
    assert scores(1.1 * moved_m)["aligned_mm"] == 0 < 30 < scores(1.1 * moved_m)["rooted_mm"]
    assert scores(moved_m * (-1, 1, 1))["aligned_mm"] > 50
    off_px = REFERENCE.xy_px + 0.06 * REFERENCE.height_px[:, None, None] * (1, 0)
    assert (scores(xy_px=off_px)["e2d_pct"], scores(xy_px=off_px)["pck_pct"], scores()["pck_pct"]) == (6, 0, 100)


def test_frames_pair_by_time():
    assert (scores(rows=slice(3, None, 7))["e2d_pct"], scores(rows=slice(3, None, 7))["frames_compared"]) == (0, 17)
    assert (scores(delay_s=60)["e2d_pct"], scores(delay_s=60)["frames_compared"]) == (None, 0)
