"""Predict a file of any size, a batch at a time."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pandas as pd

from ..errors import UserError
from ..options.table import ReadOptions
from ..runtime.model import Model
from ..tables import read_batches, write_batches


def predict_file(
    model: Model,
    data: str,
    output: str | None = None,
    keep: Sequence[str] = (),
    coverage: float | None = None,
    reading: ReadOptions | None = None,
    on_rows: Callable[[int], object] = lambda rows: None,
    escape_formulas: bool = True,
) -> None:
    """Write the `keep` columns and the results, in the rows' order, to `output` or to stdout."""
    keep = list(dict.fromkeys(keep))
    if output and _same_file(Path(data).expanduser(), Path(output).expanduser()):
        raise UserError(f"The predictions would replace {data} itself. Choose another --output.")

    def results(rows: object) -> pd.DataFrame:
        features = model.encode(rows)
        return pd.DataFrame(model.tabulate(features, bool(model.target.classes), coverage))

    # A made-up row shows a wrong option before the file is read.
    header = results({column.name: column.example for column in model.schema.columns}).iloc[:0]
    if taken := [name for name in keep if name in header]:
        raise UserError(f"The results have a column {taken[0]!r} already. Rename the one to keep.")

    def frames() -> Iterator[pd.DataFrame]:
        for batch, kept in read_batches(data, model.schema, keep, reading):
            yield pd.concat([kept.reset_index(drop=True), results(batch)], axis=1)
            on_rows(len(batch))

    write_batches(output, frames(), escape_formulas)


def _same_file(first: Path, second: Path) -> bool:
    return first.exists() and second.exists() and first.samefile(second)
