"""Runs, the pyfunc and the registry: the only package that imports mlflow.

Importing mlflow takes seconds, so importing this package does not.
"""

from .references import download, load, resolve
from .resolved import ResolvedModel
from .studies import log_study

__all__ = ["ResolvedModel", "download", "load", "log_study", "resolve"]
