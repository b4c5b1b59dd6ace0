"""What a column holds, judged from its cells."""

from .choice import interpret
from .dates import read_dates
from .numbers import read_numbers, read_quantities
from .study import AmbiguousColumnError, Cells, Reading
from .words import find_twins, has_few_values, read_category, read_levels, usual_spellings

__all__ = [
    "AmbiguousColumnError",
    "Cells",
    "Reading",
    "find_twins",
    "has_few_values",
    "interpret",
    "read_category",
    "read_dates",
    "read_levels",
    "read_numbers",
    "read_quantities",
    "usual_spellings",
]
