import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from limbwise.body import skeleton as sk
from limbwise.body.assembly import assemble
from limbwise.body.frames import body_through
from limbwise.body.occlusion import hidden_by_body
from limbwise.body.parts import PARTS, Shape

SHAPE = Shape(1.7)


def joints(**turns_deg):
    turns = np.radians([turns_deg.get(name, (0, 0, 0)) for name in PARTS])
    return SHAPE.joints_m(assemble(np.zeros(3), Rotation.from_rotvec(turns), SHAPE.sockets_m))[None]


@given(st.integers(0, 999))
def test_parts_can_be_laid_through_joints(seed):
    turns = dict(zip(PARTS, np.random.default_rng(seed).normal(0, 30, (len(PARTS), 3)), strict=True))
    np.testing.assert_allclose(SHAPE.joints_m(body_through(joints(**turns))), joints(**turns), atol=1e-5)


def test_the_far_side_is_hidden_from_the_side_only():
    assert not hidden_by_body(joints(), np.array([0, 0, 4.0]), 1.7).any()
    hidden = hidden_by_body(joints(), np.array([4.0, 0, 0]), 1.7)[0]
    assert hidden[[sk.RIGHT_SHOULDER, sk.RIGHT_ELBOW, sk.RIGHT_HIP, sk.RIGHT_KNEE]].all()
    assert not hidden[[sk.LEFT_SHOULDER, sk.LEFT_ELBOW, sk.LEFT_KNEE, sk.HEAD]].any()
