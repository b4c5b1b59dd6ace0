"""A fitted model: predict, save, load.

Saved pyfuncs and bentos carry a copy of this package, `encoding` and `errors`. So these use
relative imports only, and no library that prediction does not need.
"""

from .blend import Blend
from .interval import Interval
from .member import Member, Predictor
from .model import Model

__all__ = ["Blend", "Interval", "Member", "Model", "Predictor"]
