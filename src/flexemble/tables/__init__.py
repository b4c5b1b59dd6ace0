"""Read a file or frame, infer its schema, and prepare it for training."""

from .batches import read_batches
from .inference import infer_schema
from .loading import load_test_table, load_training_table
from .reading import read_table
from .summary import summarise
from .table import TrainingTable
from .targets import describe_target
from .writing import write_batches

__all__ = [
    "TrainingTable",
    "describe_target",
    "infer_schema",
    "load_test_table",
    "load_training_table",
    "read_batches",
    "read_table",
    "summarise",
    "write_batches",
]
