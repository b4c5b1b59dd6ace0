"""Runs, the pyfunc and the registry: the only package that imports mlflow.

Importing mlflow takes seconds, so importing this package does not.
"""

from .references import ResolvedModel, download, load, resolve
from .studies import log_study

__all__ = ["ResolvedModel", "download", "load", "log_study", "resolve"]
