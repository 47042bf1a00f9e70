import numpy as np
import pytest

from clips import BACKGROUND, HEIGHT_M, TRUE_PX, frames, need
from limbwise import LimbwiseError
from limbwise.body.camera import Camera
from limbwise.body.parts import Shape
from limbwise.evidence.background import Background
from limbwise.fitting.first import fit_first
from limbwise.fitting.fitter import Fitter
from limbwise.media import open_media
from limbwise.media.picture import Picture
from limbwise.priors.model import bundled
from limbwise.samplers.amdmc import amdmc
from limbwise.samplers.habits import Habits
from limbwise.samplers.schedule import Schedule
from limbwise.scoring import make_scorer


@pytest.fixture(scope="session")
def fitted():
    """A fitter that has learned the example's person, and its fit of a frame with the arms before the chest."""
    size = frames().shape[2:0:-1]
    random, habits = np.random.default_rng(0), Habits(bundled())
    fitter = Fitter(Camera.typical(size), make_scorer("cpu"), amdmc, random, habits, Shape(HEIGHT_M))
    fitter.background = Background.from_picture(next(open_media(BACKGROUND).read([0]))[1], size, size)
    clicks_px = np.vstack([TRUE_PX[96], np.full((2, 2), np.nan)])
    body, fitter.shape = fitter.lifted_afresh(clicks_px, None)
    return fitter, fit_first(fitter, Picture.covering(frames()[96], size), body, clicks_px, None, Schedule(HEIGHT_M))


@pytest.fixture(scope="session")
def egl():
    try:
        return make_scorer("egl")
    except LimbwiseError:
        need(False, "EGL")
