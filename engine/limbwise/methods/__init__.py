"""Recipes that call the stages in order. Each takes a request and gives a `Motion`."""

from collections.abc import Callable
from functools import partial

from limbwise.inputs.options import BAYESIAN_METHODS, Method
from limbwise.inputs.request import Request
from limbwise.motion import Motion
from limbwise.progress import Stages


def recipe(method: Method) -> Callable[[Request, Stages], Motion]:
    """Each is imported on first use, so that a job loads only its own."""
    if method == "auto":
        from limbwise.methods.auto import auto

        return auto
    if method in BAYESIAN_METHODS:
        from limbwise.lifting.two_stage import OneStage, TwoStage
        from limbwise.methods.bayesian import infer_frames

        return partial(infer_frames, kind=TwoStage if method == "two_stage" else OneStage)
    from limbwise.methods.outline_fit import sample_and_fit
    from limbwise.particles.samplers.amdmc import Sampler, amdmc
    from limbwise.particles.samplers.baselines import apf, bpmc, mnbp

    samplers: dict[str, Sampler] = {"amdmc": amdmc, "apf": apf, "bpmc": bpmc, "mnbp": mnbp}
    return partial(sample_and_fit, sampler=samplers[method])
