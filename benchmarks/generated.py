"""A generated table of 50 mixed columns and a target, of any length, for the benchmarks."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

TARGET = "target"
_CHUNK_ROWS = 100_000
_LEVEL_COUNTS = (2, 3, 4, 5, 8, 12, 20, 50, 200, 2000)
_WORDS = np.array(["late", "broken", "fine", "quick", "refund", "great", "slow", "box", "gift"])


def generate(rows: int, seed: int = 0) -> pd.DataFrame:
    """28 floats, 8 counts, 10 categories, 2 booleans, a date and a text. Seeds share one law."""
    law, draw = np.random.default_rng(2024), np.random.default_rng(seed)
    x = draw.normal(size=(28, rows)).round(4)
    signal = law.normal(size=12) @ x[:12] / 2 + 2 * np.sin(2 * x[0]) * x[1] + np.abs(x[2] * x[3])
    x[::4][draw.random((7, rows)) < 0.05] = np.nan
    columns = {f"x{i}": values for i, values in enumerate(x)}
    for i in range(8):
        columns[f"count{i}"] = draw.poisson(2.0 ** (i + 1), rows)
    signal += np.log1p(columns["count0"]) * (columns["count1"] > 4)
    for i, count in enumerate(_LEVEL_COUNTS):
        codes = (count * draw.random(rows) ** 2).astype(int)
        columns[f"category{i}"] = np.array([f"c{i}_{n}" for n in range(count)], object)[codes]
        signal += law.normal(scale=0.5, size=count)[codes]
    for i in range(2):
        columns[f"flag{i}"] = draw.random(rows) < 0.3
    days = draw.integers(0, 1500, rows)
    columns["day"] = (np.datetime64("2020-01-01") + days).astype(str)
    words = _WORDS[draw.integers(0, len(_WORDS), (6, rows))]
    columns["comment"] = [" ".join(row) for row in words.T.tolist()]
    signal += columns["flag0"] * x[5] + np.sin(days / 58) + (words == "refund").any(axis=0)
    return pd.DataFrame({**columns, TARGET: (signal + draw.normal(size=rows)).round(4)})


def write_csv(path: Path, rows: int, seed: int = 0) -> Path:
    """Write the table a chunk at a time, so that making it takes little memory."""
    with path.open("wb") as file:
        for start in range(0, rows, _CHUNK_ROWS):
            frame = generate(min(_CHUNK_ROWS, rows - start), seed * 2**32 + start)
            options = csv.WriteOptions(include_header=start == 0, quoting_style="none")
            csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), file, options)
    return path
