"""Watching a model on later files: its scores, and how far the data has moved."""

from .evaluation import Evaluation
from .run import evaluate

__all__ = ["Evaluation", "evaluate"]
