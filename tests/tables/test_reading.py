import csv
import gzip
import json
import resource
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flexemble.cli import main
from flexemble.errors import UserError
from flexemble.options.table import ReadOptions
from flexemble.runtime.encoding import Encoder
from flexemble.runtime.encoding.cells import parse_number
from flexemble.tables import delimited, limits, read_batches, read_table, streams
from flexemble.tables.request import Request
from flexemble.tables.spelling import cast_numbers


def text(frame, **style):
    return frame.to_csv(**{"index": False, "lineterminator": "\n"} | style)


def spelled(frame, spell):
    return frame.assign(price=frame["price"].map(spell))


def european(number):
    return f"{number:,.2f} €".translate(str.maketrans(",.", ".,"))


WAYS = {
    "plain": text,
    "tabs": lambda f: text(f, sep="\t"),
    "pipes": lambda f: text(f, sep="|"),
    "spaces": lambda f: text(f, sep=" ", na_rep="?"),
    "decimal commas": lambda f: text(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: text(f, decimal=","),
    "excel's hint": lambda f: "sep=;\n" + text(f, sep=";"),
    "byte order mark": lambda f: text(f, quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "windows": lambda f: text(f, lineterminator="\r\n").encode("cp1252"),
    "utf-16": lambda f: text(f, sep="\t").encode("utf-16"),
    "old mac": lambda f: text(f, lineterminator="\r"),
    "titles": lambda f: "Homes sold, by city\nExported:,today\n\n" + text(f),
    "comments": lambda f: "# homes, flats, huts, tents, barns\n" + text(f) + "# the end\n",
    "group headings": lambda f: "where,where,what,what,what,deal,deal\n" + text(f),
    "units": lambda f: text(f).replace("\n", "\n,,count,m²,,day,€\n", 1),
    "empty margins": lambda f: ",,,,,,,,\n" + "".join(f",{x},\n" for x in text(f).split("\n")),
    "trailing separators": lambda f: text(f).replace("\n", ",\n").replace(",\n", "\n", 1),
    "blank lines": lambda f: text(f).replace("\n", "\n\n"),
    "totals and notes": lambda f: text(f) + "Total,,240,,,,99999\n\nSource: the land registry\n",
    "remarks": lambda f: text(f) + "\nExported by the land registry\nAll rights reserved\n",
    "joined files": lambda f: text(f[:30]) + text(f[30:]),
    "stray spaces": lambda f: text(f, quoting=csv.QUOTE_ALL).replace(",", " , "),
    "missing markers": lambda f: text(f, na_rep="NA"),
    "pandas' index": lambda f: text(f, index=True),
    "day first": lambda f: text(f, date_format="%d/%m/%Y"),
    "month first": lambda f: text(f, date_format="%m/%d/%y"),
    "month names": lambda f: text(f, date_format="%d %b %Y"),
    "compact dates": lambda f: text(f, date_format="%Y%m%d"),
    "dollars": lambda f: text(spelled(f, "${:,.2f}".format)),
    "euros": lambda f: text(spelled(f, european), sep=";", decimal=","),
}


def assert_same_table(path, homes, load):
    table, clean = load(path), load(homes)
    assert table.schema.feature_names == clean.schema.feature_names
    np.testing.assert_array_equal(table.features, clean.features)
    np.testing.assert_array_equal(table.y, clean.y)
    assert table.fingerprint == clean.fingerprint
    encoded = [Encoder(table.schema).encode(rows) for rows, _ in read_batches(path, table.schema)]
    np.testing.assert_array_equal(np.vstack(encoded), clean.features)


@pytest.mark.parametrize("way", WAYS)
def test_text_saved_in_any_ordinary_way_reads_as_the_clean_table(way, homes, load, saved):
    assert_same_table(saved(WAYS[way](homes)), homes, load)


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip"])
def test_compressed_text(suffix, homes, load, tmp_path):
    homes.to_csv(tmp_path / f"t.csv.{suffix}", index=False)
    assert_same_table(tmp_path / f"t.csv.{suffix}", homes, load)


def test_other_formats_and_frames(homes, load, tmp_path):
    homes.to_parquet(tmp_path / "t.parquet")
    homes.to_json(tmp_path / "t.json", orient="records", date_format="iso", indent=1)
    with pa.output_stream(tmp_path / "t.jsonl.zst") as file:
        file.write(homes.to_json(orient="records", lines=True, date_format="iso").encode())
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"about": ["homes"] * 99, "by": "us"}).to_excel(book, sheet_name="About")
        homes.to_excel(book, sheet_name="Homes", index=False, startrow=2, startcol=1)
        book.sheets["Homes"]["B1"] = "Homes sold"
    for path in tmp_path.iterdir():
        assert_same_table(path, homes, load)
    assert_same_table(pl.from_pandas(homes), homes, load)
    assert read_table(tmp_path / "t.xlsx", sheet=2).shape == homes.shape
    with pytest.raises(UserError, match="'About', 'Homes'"):
        read_table(tmp_path / "t.xlsx", sheet="Flats")


def test_read_table_gives_familiar_types(homes, saved):
    frame = read_table(saved(text(homes, sep=";", decimal=",", date_format="%d.%m.%Y")))
    pd.testing.assert_frame_equal(frame, homes, check_dtype=False)
    assert [frame[name].dtype.kind for name in homes.columns[2:]] == list("ifbMf")


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ('1.5   8  2.\t"a b"\n2.5   4  3.\t"c d"\n', ["0", "1", "2", "3"], 2),
        ("1,5;2,5\n3,5;4,5\n", ["0", "1"], 2),
        ("low,red\nlow,blue\nhigh,red\n", ["0", "1"], 3),
        ("size,colour\nlow,blue\nhigh,red\n", ["size", "colour"], 2),
        ("land,2019,2020\nNorway,5,7\nPeru,1,3\n", ["land", "2019", "2020"], 2),
        ("0,1,2\n0.5,7,1\n0.1,8,4\n", ["0", "1", "2"], 2),
        ("0,1,y\n0.5,7,a\n0.1,8,b\n", ["0", "1", "y"], 2),
        ("5.3,0,1,2.2\n4.1,3,4,1.5\n", ["0", "1", "2", "3"], 2),
        ("red,0,1\nred,3,4\n", ["0", "1", "2"], 2),
        ("Ada,0,1\nAlan,0,0\nKurt,1,1\n", ["0", "1", "2"], 3),
        ("1.5,2019,2020\n2.5,2011,2014\n", ["0", "1", "2"], 2),
        ("a,b\nx,1\ny,2\nSource: us\n", ["a", "b"], 2),
        ('"a" "b"\n"r1" 1 2\n"r2" 3 4\n', ["Unnamed: 0", "a", "b"], 2),
        ("full name\nAda King\nAlan Turing\nPlato\nKurt F. Gödel\n", ["full name"], 4),
    ],
)
def test_headers_are_told_from_data(content, names, rows, saved):
    frame = read_table(saved(content))
    assert (list(frame.columns), len(frame)) == (names, rows)


def test_options_overrule_detection(saved):
    path = saved("1:2\n1,234:Ж\n".encode("cp1251"))
    frame = read_table(path, header=True, separator=":", encoding="cp1251", decimal=",")
    assert frame.to_dict("records") == [{"1": 1.234, "2": "Ж"}]


def test_blocks_never_split_a_quoted_cell(monkeypatch, saved):
    monkeypatch.setattr(delimited, "_BLOCK", 64)
    frame = pd.DataFrame({"n": range(600), "say": ['a "b",\nc', "d", "é"] * 200})
    pd.testing.assert_frame_equal(read_table(saved(text(frame))), frame, check_dtype=False)


def test_spaces_around_quotes_are_dropped_and_those_inside_stay(saved):
    frame = read_table(saved('a,b\n"say ""no"" , twice" , "x"\n"y" , "z" \n'))
    assert frame.to_dict("list") == {"a": ['say "no" , twice', "y"], "b": ["x", "z"]}


def test_a_remark_is_no_footnote_if_a_later_block_has_rows(monkeypatch, saved):
    monkeypatch.setattr(delimited, "_BLOCK", 1)
    with pytest.raises(UserError, match="Line 302 has 1 cell"):
        read_table(saved("a,b\n" + "1,2\n" * 300 + "Source: us\n" + "1,2\n" * 9))


def test_a_year_of_two_digits_is_never_guessed(saved):
    days = pd.date_range("2023-01-01", "2023-12-31")
    path = saved(text(pd.DataFrame({"a": days.strftime("%y-%m-%d"), "b": "25/12/2024"})))
    with pytest.raises(UserError, match=r"'23-01-01' .*--year-first"):
        read_table(path)
    frame = read_table(path, year_first=True)
    assert (frame["a"].tolist(), frame["b"][0]) == (days.tolist(), pd.Timestamp("2024-12-25"))
    assert read_table(path, day_first=True)["a"][0] == pd.Timestamp("2001-01-23")
    assert read_table(saved("a\n25/03/99\n01/02/03\n"))["a"][1] == pd.Timestamp("2003-02-01")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("word", ["°", "µ€½", "élevé", "cœur à Noël", "Größe", "Ärger", "ÀÉÎ"])
def test_accents_survive_each_encoding(encoding, word, saved, capsys):
    frame = read_table(saved(f'"{word}",b\n{word}x,1\ny,2\n'.encode(encoding)))
    assert frame[word].tolist() == [f"{word}x", "y"]
    assert ("Windows-1252" in capsys.readouterr().err) == (encoding == "cp1252")


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff"), min_size=1))
def test_utf8_is_never_taken_for_another_encoding(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "any.txt"
    path.write_bytes(content.encode())
    with streams.open_text(path, Request(ReadOptions())) as (stream, _):
        assert stream.read() == content


@pytest.mark.parametrize("pad", ["", "x", "xx"])
def test_a_character_may_straddle_the_sample(pad, monkeypatch, saved):
    monkeypatch.setattr(streams, "_BLOCK", 32)
    assert read_table(saved(f"a{pad},b\n" + "温度,1\n" * 9)).iloc[-1, 0] == "温度"


def test_an_encoding_shows_late_in_the_file(saved):
    path = saved(("a,b\n" + "1,x\n" * 300_000 + "2,5°\n").encode("cp1252"))
    assert read_table(path)["b"].iloc[-1] == "5°"


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "t.csv", "empty"),
        ("a,b,c\n1,2,3\n4,5,6,7\n8,9,10\n", "t.csv", "Line 3 has 4 cell"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8", "t.csv", "Line 4 has 2 cell"),
        ("a,b,c\n1,2,3\n4,5,6\n7", "t.csv", "Line 4 has 1 cell"),
        ("a,b,c\nRome,2,3\nBern,5,6\nOsl", "t.csv", "Line 4 has 1 cell"),
        ('a,b,c\n1,2,3\n"4,5,6"\n7,8,9\n', "t.csv", "Line 3 has 1 cell"),
        ("a,b,c\n1,2,red\n4,5,red\n7;8;red\n", "t.csv", "Line 4 has 1 cell"),
        ("a,b,c\n1,2,3\nsee below\n7,8,9\n", "t.csv", "Line 3 has 1 cell"),
        ('a,b\n1,x\n2,"y\n3,z\n', "t.csv", "Line 3 .* quote"),
        ('a,b\n1,x\n2,"y\n3,"z\n4,w\n', "t.csv", "Line 3 .* quote"),
        ("a,b,a\n1,2,3\n", "t.csv", "more than one column named 'a'"),
        ("a,b\n01/02/2024,1\n03/04/2024,2\n", "t.csv", "'01/02/2024' .*--day-first"),
        ("a,b\n13/02/2024,1\n02/14/2024,2\n25/02/2024,2\n", "t.csv", "'02/14/2024' is not"),
        ('a,b\n"1,234",1\n"2,500",2\n', "t.csv", "'1,234' .*--decimal"),
        ("a;b\n1.234;1\n2.500;2\n", "t.csv", "--decimal"),
        (b"\x00\x01\x02" * 50, "t.csv", "NUL"),
        (gzip.compress(b"a,b\n1,2\n" * 99, mtime=0)[:30], "t.csv.gz", "Cannot read"),
        ("a,b", "t.parquet", "Cannot read"),
        ("a,b", "t.xlsx", "Cannot read"),
        ('{"a": 1}\n{"a": \n', "t.jsonl", "Line 2 is not JSON"),
        ("[1, 2]", "t.json", "objects"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(content, name, message, saved):
    with pytest.raises(UserError, match=message):
        read_table(saved(content, name))


def test_one_column_settles_the_spelling_of_another(saved):
    frame = read_table(saved("a;b;c;d\n1.234;0,5;01/02/2024;25/12/2024\n7;1;03/04/2024;1/1/2024\n"))
    assert frame.iloc[0].tolist()[:3] == [1234, 0.5, pd.Timestamp("2024-02-01")]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("0123456789.,eE+-x ", max_size=6) | st.floats().map(str), st.sampled_from(".,"))
def test_the_quick_cast_agrees_with_the_parser(cell, decimal):
    cast = cast_numbers(pd.Series([cell, "1"]), decimal)
    if cast.dtype.kind in "fi":
        np.testing.assert_equal(cast.astype(float)[0], parse_number(cell, decimal))
    else:
        assert cast[0] == cell


def test_input_past_a_limit_is_refused_under_a_memory_cap(tmp_path, saved):
    megabyte = gzip.compress(b"1" * 2**20, mtime=0)
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "a", "stray"
    book.save(tmp_path / "stray.xlsx")
    pl.select(a=pl.repeat(True, limits.MAX_ROWS + 1)).write_parquet(tmp_path / "long.parquet")
    cases = {
        saved(megabyte * 20_000, "bomb.csv.gz"): "limit of",
        saved("a\n" + "1\n" * (limits.MAX_ROWS + 1), "long.csv"): "10,000,000 rows",
        saved(("1," * 200_000 + "1\n") * 3, "wide.csv"): "10,000 columns",
        saved("x" * (limits.MAX_LINE + 1), "line.csv"): "A line",
        tmp_path / "long.parquet": "10,000,000 rows",
        tmp_path / "stray.xlsx": "XFD1048576",
    }
    script = "import sys, flexemble.cli as c\nfor p in sys.argv[1:]: c.main(['inspect', p])"
    done = subprocess.run(
        [sys.executable, "-c", script, *cases],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31)),
        capture_output=True,
        text=True,
    )
    for message, cause in zip(done.stderr.splitlines(), cases.values(), strict=True):
        assert cause in message


def test_inspect_shows_each_column(homes, saved, capsys):
    path = str(saved(text(homes.assign(id=range(80), country="NO", blank=None))))
    assert main(["inspect", path, "--json", "--kind", "rooms=category"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["rows"] == 80
    assert [column["kind"] for column in report["columns"]] == [
        *("category", "category", "category", "number", "boolean", "date", "number"),
        *("id", "constant", "empty"),
    ]
    assert report["columns"][3]["missing"] == homes["area"].isna().sum()
    assert main(["inspect", path]) == 0
    assert "80 rows, 10 columns" in capsys.readouterr().out
    assert main(["inspect", path + ".gone"]) == 2
    assert "does not exist" in capsys.readouterr().err


def test_inspect_with_a_target_reads_as_training_does(homes, saved, capsys):
    path = str(saved(text(homes.assign(rooms=homes["rooms"].where(homes.index > 4)))))
    config = saved("target: rooms\ndrop: zip\ngroup: city\ntrials: 3\nregister: no", "c.yaml")
    assert main(["inspect", path, "--config", str(config), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["rows"], report["task"], report["metric"]) == (75, "classification", "logloss")
    assert [c["kind"] for c in report["columns"][:4]] == ["group", "unused", "target", "number"]
    assert main(["inspect", path, "--target", "rooms", "--metric", "MAE"]) == 0
    assert "Target 'rooms': regression, scored by mae." in capsys.readouterr().out
    assert main(["inspect", path, "--config", str(saved("drop: zip\nseed: 1", "c.yaml"))]) == 0
    assert main(["inspect", path, "--config", str(saved("trails: 3", "c.yaml"))]) == 2
    assert main(["inspect", path, "--drop", "zip"]) == 2
    assert "--drop needs a --target" in capsys.readouterr().err
