"""Text in a CSV that a spreadsheet would run as a formula."""

import re
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from ..runtime.encoding.cells import number_readings
from ..runtime.encoding.frames import distinct

_FORMULA_STARTS = ("=", "+", "-", "@")
# Signs alone, as in the labels + and +/-, or digits in groups, as in +47 (0) 123-45.
_INERT = re.compile(r"[-+=@/<> ]+|[-+][-0-9 ().,/%]+")
_LONE_RETURN = re.compile(r"\r(?!\n)")


def could_run(text: str) -> bool:
    """Whether a spreadsheet would take it for a formula, and not for a number or a mere sign."""
    text = normalize("NFKC", text).strip()  # Spreadsheets take the full-width signs too.
    return text.startswith(_FORMULA_STARTS) and not (
        _INERT.fullmatch(text) or number_readings(text)
    )


@dataclass
class CsvText:
    """Prepares columns for the CSV writer, and counts the cells that it escapes."""

    escape_formulas: bool
    escaped: int = 0

    def of_column(self, series: pd.Series) -> Any:
        if series.dtype.kind not in "OU":
            return series.array
        codes, values = distinct(series)
        cells = np.fromiter(values, object, len(values))
        is_escaped = np.zeros(len(values), bool)
        for position, value in enumerate(values):
            if not isinstance(value, str):
                continue
            # The csv module leaves a lone carriage return unquoted, and it would start a row.
            cells[position] = _LONE_RETURN.sub("\n", value)
            if self.escape_formulas and could_run(value):
                cells[position] = f"'{cells[position]}"
                is_escaped[position] = True
        self.escaped += int(is_escaped[codes].sum())
        return cells[codes]
