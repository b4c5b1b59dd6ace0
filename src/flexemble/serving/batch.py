"""Predict a file of any size, a batch at a time."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pandas as pd

from ..errors import UserError
from ..options.table import ReadOptions
from ..runtime.answers import as_sentences, describe_unfamiliar
from ..runtime.model import Model
from ..runtime.questions import PREDICTION_ONLY, PredictOptions
from ..runtime.reference import Counts
from ..tables import read_batches, write_batches


def predict_file(
    model: Model,
    data: str,
    output: str | None = None,
    keep: Sequence[str] = (),
    options: PredictOptions = PREDICTION_ONLY,
    reading: ReadOptions | None = None,
    on_rows: Callable[[int], object] = lambda rows: None,
    escape_formulas: bool = True,
) -> None:
    """Write the `keep` columns and the results, in the rows' order, to `output` or to stdout."""
    keep = list(dict.fromkeys(keep))
    if output and _same_file(Path(data).expanduser(), Path(output).expanduser()):
        raise UserError(f"The predictions would replace {data} itself. Choose another --output.")

    options = model.in_full(options)
    # A made-up row shows a wrong option before the file is read.
    example = model.schema.example
    header = model.answer(example, options).as_columns()
    if taken := [name for name in keep if name in header]:
        raise UserError(f"The results have a column {taken[0]!r} already. Rename the one to keep.")

    unfamiliar: Counts = Counter()
    batch_sizes = []

    def frames() -> Iterator[pd.DataFrame]:
        for batch, kept in read_batches(data, model.schema, keep, reading):
            answer = model.answer(batch, options)
            unfamiliar.update(answer.unfamiliar)
            batch_sizes.append(len(batch))
            results = pd.DataFrame(answer.as_columns())
            yield pd.concat([kept.reset_index(drop=True), results], axis=1)
            on_rows(len(batch))

    write_batches(output, frames(), escape_formulas)
    if unfamiliar:
        print(as_sentences(describe_unfamiliar(unfamiliar, sum(batch_sizes))), file=sys.stderr)


def _same_file(first: Path, second: Path) -> bool:
    return first.exists() and second.exists() and first.samefile(second)
