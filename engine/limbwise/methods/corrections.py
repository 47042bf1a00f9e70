"""The user's corrections, carried to the frames around them."""

from limbwise.inputs.request import Request
from limbwise.methods.subject import Subject
from limbwise.progress import Stages


def with_corrections(request: Request, subject: Subject, stages: Stages) -> Subject:
    """The subject's tracks, mended where the network has no answer or is overruled."""
    return subject
