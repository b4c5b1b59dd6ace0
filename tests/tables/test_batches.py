import csv

import numpy as np
import pandas as pd
import pytest

from flexemble.errors import UserError
from flexemble.runtime.encoding import Encoder, Schema
from flexemble.runtime.encoding.columns import Category, Number
from flexemble.tables import delimited, read_batches, read_table, write_batches

SCHEMA = Schema((Number("x"), Category("code", levels=("007", "7"))))


def encode(path, schema=SCHEMA):
    return np.vstack([Encoder(schema).encode(batch) for batch, _ in read_batches(path, schema)])


def test_cells_are_read_by_the_schema_and_kept_as_written(saved):
    path = saved("ref,CODE,x,x2,x2\n0012,7,1.50,,\n1e3,7,2,,\n")
    ((batch, kept),) = read_batches(path, SCHEMA, ["ref", "X"])
    assert kept.to_dict("list") == {"ref": ["0012", "1e3"], "X": ["1.50", "2"]}
    assert Encoder(SCHEMA).encode(batch).tolist() == [[1.5, 1], [2, 1]]


def test_a_file_has_its_own_decimal_mark(saved):
    assert encode(saved("x;code\n1,250;7\n0,5;7\n"))[:, 0].tolist() == [1.25, 0.5]
    german = Schema((Number("x", decimal=",", thousands="."),))
    assert encode(saved("x\n1.250\n0.5\n"), german)[:, 0].tolist() == [1.25, 0.5]
    assert encode(saved("x\n1.250\n5\n"), german)[:, 0].tolist() == [1250, 5]


def test_predictions_line_up_with_the_rows(saved):
    assert len(encode(saved("x,code\n1,7\n,\n2,7\n,\n,\n"))) == 3
    single = encode(saved("x\n1,5\n\n2,5\n"), Schema((Number("x"),)))
    np.testing.assert_array_equal(single[:, 0], [1.5, np.nan, 2.5])
    assert encode(saved("x,code\n")).shape == (0, 2)
    sparse = Schema((Category("city"), Number("x"), Number("y")))
    assert len(encode(saved("city,x,y\nOslo,1,2\nNew York,,\n"), sparse)) == 2


def test_a_file_is_streamed_and_a_late_mistake_has_its_row(saved, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 500)
    path = saved("x,code\n" + "1,7\n" * 1000 + "oops,7\n")
    assert len(next(read_batches(path, SCHEMA))[0]) < 500
    with pytest.raises(UserError, match="Row 1001, column 'x': 'oops'"):
        encode(path)


def written(cells, path, **options):
    write_batches(path, [pd.DataFrame({"=name": cells, "n": -1})] * 2, **options)
    with path.open(newline="", encoding="utf-8") as file:
        names, numbers = zip(*csv.reader(file), strict=True)
    assert set(numbers[1:]) == {"-1"}
    return list(names[: len(cells) + 1])


def test_only_what_a_spreadsheet_could_run_is_escaped_and_it_is_counted(tmp_path, capsys):
    formulas = ["=1+1", "=5", "@SUM(A1)", " +cmd|' /C calc'!A0", "-2+3", "\t=A1", "-A1", "＝A1"]
    inert = ["+4712345678", "+47 123 45 678", "+1 (555) 123-4567", "+", "-", "++", "+/-", "="]
    inert += ["-2.5", "-1e-05", "-$5", "\tplain", "a=b", "a\r\nb"]
    escaped = [f"'{cell}" for cell in ["=name", *formulas]]
    assert written([*formulas, *inert], tmp_path / "out.csv") == [*escaped, *inert]
    assert f"before {1 + 2 * len(formulas)} cell(s)" in capsys.readouterr().err
    assert written(formulas, tmp_path / "out.csv", escape_formulas=False) == ["=name", *formulas]
    assert not capsys.readouterr().err


def test_a_carriage_return_does_not_start_a_row(tmp_path):
    assert written(["a\r=1"], tmp_path / "out.csv")[1] == "a\n=1"


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.parquet"])
def test_a_file_is_written_whole_or_not_at_all(name, tmp_path):
    frame = pd.DataFrame({"ref": ["a", "é"], "p": [0.1, 1 / 3]})

    def failing():
        yield frame
        raise UserError("late")

    write_batches(tmp_path / name, [frame, frame])
    with pytest.raises(UserError, match="late"):
        write_batches(tmp_path / name, failing())
    written = (pd.read_parquet if "parquet" in name else pd.read_csv)(tmp_path / name)
    pd.testing.assert_frame_equal(written, pd.concat([frame, frame], ignore_index=True))
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_standard_output_and_bad_destinations(tmp_path, capsys):
    write_batches(None, [pd.DataFrame({"a": [1]})] * 2)
    assert capsys.readouterr().out == "a\n1\n1\n"
    for path in (tmp_path, tmp_path / "absent" / "out.csv", tmp_path / "out.xlsx"):
        with pytest.raises(UserError, match="Cannot write"):
            write_batches(path, [])


def test_a_point_in_a_semicolon_file_is_never_taken_for_a_decimal_unasked(saved, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 5000)
    rows = "x;code\n" + "955;7\n" * 3001 + "1.955;7\n"
    for read in (encode, read_table):
        with pytest.raises(UserError, match=r"'1.955' in column 'x'.*--decimal"):
            read(saved(rows))
    assert encode(saved(rows), Schema((Number("x", decimal=","),)))[-1, 0] == 1955
    for proof, value in (("0,5", 1955), ("0.5", 1.955)):
        path = saved(f"{rows}{proof};7\n")
        assert encode(path)[-2, 0] == pytest.approx(value)
        assert read_table(path)["x"].iloc[-2] == value


def test_long_cells_are_read_and_the_hosts_csv_limit_stays(saved):
    before = csv.field_size_limit(1000)
    try:
        # The space before the quote takes the block to the csv module.
        batches = read_batches(saved(f'x,code\n1, "{"a" * 5000}"\n'), SCHEMA)
        assert len(next(batches)[0]["code"][0]) == 5000
        assert csv.field_size_limit() == 1000
        with pytest.raises(UserError, match="quote"):
            read_table(saved('a,b\n1,x\n2,"y\n3,z\n', "bad.csv"))
        assert csv.field_size_limit() == 1000
    finally:
        csv.field_size_limit(before)
