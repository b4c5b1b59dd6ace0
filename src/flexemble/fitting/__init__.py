"""From a table to scored candidates, with no tracking."""

from .fitter import Fitter

__all__ = ["Fitter"]
