"""One typed object behind the Python call, the flags, the YAML file and MLproject."""

from .decision import DecisionOptions
from .search import CustomMember, SearchOptions
from .table import TableOptions
from .tracking import TrackingOptions

__all__ = [
    "CustomMember",
    "DecisionOptions",
    "Options",
    "SearchOptions",
    "TableOptions",
    "TrackingOptions",
]


class Options(TrackingOptions, SearchOptions, TableOptions):
    """Everything a training run can be told. Each field's description is its `--help` text."""
