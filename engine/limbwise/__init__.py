"""Motion capture from ordinary video."""

from limbwise.errors import LimbwiseError
from limbwise.pipeline import estimate
from limbwise.saving import Result
from limbwise.version import __version__

__all__ = ["LimbwiseError", "Result", "__version__", "estimate"]
