"""Short recipes that join evidence, scorers and samplers. Each takes a request and gives a `Motion`."""

from collections.abc import Callable
from functools import partial

from limbwise.inputs.options import Method
from limbwise.inputs.request import Request
from limbwise.methods.auto import auto
from limbwise.methods.bayesian import infer_frames
from limbwise.lifting.two_stage import OneStage, TwoStage
from limbwise.methods.samplers import track
from limbwise.progress import Stages
from limbwise.particles.samplers.amdmc import amdmc
from limbwise.particles.samplers.baselines import apf, bpmc, mnbp
from limbwise.motion import Motion

METHODS: dict[Method, Callable[[Request, Stages], Motion]] = {
    "auto": auto,
    "amdmc": partial(track, sampler=amdmc),
    "two_stage": partial(infer_frames, kind=TwoStage),
    "one_stage": partial(infer_frames, kind=OneStage),
    "apf": partial(track, sampler=apf),
    "bpmc": partial(track, sampler=bpmc),
    "mnbp": partial(track, sampler=mnbp),
}
