"""Rows to features, by the schema saved with a model. Needs only NumPy."""

from .columns import Column
from .encoder import Encoder
from .schema import Schema
from .target import Target

__all__ = ["Column", "Encoder", "Schema", "Target"]
