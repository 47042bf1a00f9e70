"""How well a posed body explains the evidence."""

from limbwise.inputs.options import Renderer
from limbwise.particles.scoring.scorer import Scorer


def make_scorer(renderer: Renderer | None) -> Scorer:
    """Imports only the scorer that is asked for, since EGL's libraries may be missing."""
    if renderer == "egl":
        from limbwise.particles.scoring.egl import EglScorer

        return EglScorer()
    from limbwise.particles.scoring.cpu import CpuScorer

    return CpuScorer()
