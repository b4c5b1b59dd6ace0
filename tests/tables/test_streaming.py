"""Prediction reads a file in batches of bounded size, whatever its shape."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from flexemble.errors import UserError
from flexemble.runtime.encoding import Encoder, Schema
from flexemble.runtime.encoding.columns import Number
from flexemble.tables import infer_schema, json_records, parquet, read_batches, read_table, sources

WRITERS = {
    "t.parquet": lambda frame, path: frame.to_parquet(path, row_group_size=50),
    "t.jsonl": lambda frame, path: frame.to_json(
        path, orient="records", lines=True, date_format="iso"
    ),
    "t.csv": lambda frame, path: frame.to_csv(path, index=False),
    "t.xlsx": lambda frame, path: frame.to_excel(path, index=False),
}


@pytest.fixture(params=["in memory", "through disk"])
def small_batches(request, monkeypatch):
    for module in (sources, parquet):
        monkeypatch.setattr(module, "BATCH_CELLS", 100)
    monkeypatch.setattr(json_records, "_BATCH_CELLS", 100)
    if request.param == "through disk":
        monkeypatch.setattr(parquet, "_COLUMNS_AT_ONCE", 2)
        monkeypatch.setattr(parquet, "_SMALL_ROW_GROUP_BYTES", 0)


@pytest.mark.parametrize("name", WRITERS)
def test_batches_are_sized_by_cells_and_join_up(name, homes, tmp_path, small_batches):
    schema = infer_schema(homes.drop(columns="price"))
    WRITERS[name](homes, tmp_path / name)
    batches = list(read_batches(tmp_path / name, schema, ["price"]))
    features = [Encoder(schema).encode(rows) for rows, _ in batches]
    assert max(batch.size for batch in features) <= 100
    np.testing.assert_array_equal(np.vstack(features), Encoder(schema).encode(homes))
    assert [float(x) for _, kept in batches for x in kept["price"]] == homes["price"].tolist()


def test_a_parquet_files_index_is_among_its_columns(homes, tmp_path, small_batches):
    schema = infer_schema(homes[["city", "rooms", "area"]])
    counted = homes.set_axis(pd.RangeIndex(10, 170, 2, name="zip code"))
    for frame in (counted, counted.set_index(["city", "lift"], append=True)):
        frame.to_parquet(tmp_path / "t.parquet")
        batches = list(read_batches(tmp_path / "t.parquet", schema, ["zip code"]))
        assert [n for _, kept in batches for n in kept["zip code"]] == list(range(10, 170, 2))
        assert [c for rows, _ in batches for c in rows["city"]] == homes["city"].tolist()


def test_a_wide_parquet_file_is_never_in_memory_at_once(tmp_path):
    numbers = np.random.default_rng(0).normal(size=(20_000, 600))
    pd.DataFrame(numbers).add_prefix("x").to_parquet(tmp_path / "t.parquet")
    script = """
import sys, pyarrow
from flexemble.runtime.encoding.columns import Number
from flexemble.runtime.encoding import Schema
from flexemble.tables import parquet, read_batches
parquet.BATCH_CELLS, parquet._SMALL_ROW_GROUP_BYTES = 2**20, 2**20
for width in (3, 600):
    schema = Schema(tuple(Number(f"x{n}") for n in range(width)))
    assert sum(len(rows) for rows, _ in read_batches(sys.argv[1], schema)) == 20_000
    print(pyarrow.default_memory_pool().max_memory())
"""
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "t.parquet"])
    narrow, wide = map(int, printed.split())
    assert narrow < 0.1 * numbers.nbytes
    assert wide < 0.7 * numbers.nbytes


def test_sparse_records_are_predicted_from_the_keys_in_use_but_not_trained_on(saved):
    records = [{f"k{n % 9000}": n} for n in range(100_000)]
    path = saved("\n".join(map(json.dumps, records)), "t.jsonl")
    schema = Schema((Number("k0"), Number("k8999")))
    features = np.vstack([Encoder(schema).encode(rows) for rows, _ in read_batches(path, schema)])
    assert len(features) == 100_000
    assert features[~np.isnan(features[:, 1]), 1].tolist() == list(range(8999, 100_000, 9000))
    for source in (path, records):
        with pytest.raises(UserError, match="limit of 20 cells for each value"):
            read_table(source)


def test_a_key_may_first_appear_after_the_first_batch_but_must_appear(saved, small_batches):
    path = saved('{"a": 1}\n' * 300 + '{"b": 2}\n', "t.jsonl")
    batches = [rows for rows, _ in read_batches(path, Schema((Number("b"),)))]
    np.testing.assert_array_equal(pd.concat(batches)["b"].astype(float), [np.nan] * 300 + [2])
    assert read_table(path).count().tolist() == [300, 1]
    with pytest.raises(UserError, match="no column 'c'"):
        next(read_batches(path, Schema((Number("c"),))))
