"""Recipes that call the stages in order. Each takes a request and gives a `Motion`."""

from collections.abc import Callable
from functools import partial

from limbwise.inputs.options import Method
from limbwise.inputs.request import Request
from limbwise.lifting.two_stage import OneStage, TwoStage
from limbwise.methods.auto import auto
from limbwise.methods.bayesian import infer_frames
from limbwise.methods.outline_fit import sample_and_fit
from limbwise.motion import Motion
from limbwise.particles.samplers.amdmc import amdmc
from limbwise.particles.samplers.baselines import apf, bpmc, mnbp
from limbwise.progress import Stages

METHODS: dict[Method, Callable[[Request, Stages], Motion]] = {
    "auto": auto,
    "amdmc": partial(sample_and_fit, sampler=amdmc),
    "two_stage": partial(infer_frames, kind=TwoStage),
    "one_stage": partial(infer_frames, kind=OneStage),
    "apf": partial(sample_and_fit, sampler=apf),
    "bpmc": partial(sample_and_fit, sampler=bpmc),
    "mnbp": partial(sample_and_fit, sampler=mnbp),
}
