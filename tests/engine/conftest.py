import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from clips import BACKGROUND, CAMERA, HEIGHT_M, TRUE_PX, frames, need
from limbwise import LimbwiseError
from limbwise.body.parts import Shape
from limbwise.media import open_media
from limbwise.media.picture import Picture
from limbwise.particles.appearance import AppearanceModel, Observation
from limbwise.particles.first_frame import fit_first
from limbwise.particles.fitter import Fitter
from limbwise.particles.lift import ImagePoints
from limbwise.particles.samplers.amdmc import amdmc
from limbwise.particles.samplers.pose_prior import PosePrior
from limbwise.particles.samplers.schedule import Schedule
from limbwise.particles.scoring import make_scorer
from limbwise.priors.model import bundled
from limbwise.silhouettes.background import Background


@pytest.fixture(autouse=True, scope="session")
def one_thread():
    """As in a job. On small arrays and a busy machine, more threads are ten times slower."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def fitted():
    """A fitter that has learned the example's person, and its fit of a frame with the arms before the chest."""
    size, clicks_px = CAMERA.size, np.vstack([TRUE_PX[96], np.full((2, 2), np.nan)])
    fitter = Fitter(make_scorer("cpu"), amdmc, np.random.default_rng(0), PosePrior(bundled()), Shape(HEIGHT_M))
    appearance = AppearanceModel(CAMERA, Background.from_picture(next(open_media(BACKGROUND).read([0]))[1], size, size))
    body, fitter.shape = fitter.lift_from_scratch([ImagePoints(CAMERA, clicks_px)], None)
    observations = [Observation(appearance, Picture.covering(frames()[96], size))]
    return fitter, fit_first(fitter, observations, body, clicks_px, Schedule(HEIGHT_M))


@pytest.fixture(scope="session")
def egl():
    try:
        return make_scorer("egl")
    except LimbwiseError:
        need(False, "EGL")
