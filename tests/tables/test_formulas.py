"""Workbook formulas that have no saved result."""

import zipfile

import openpyxl
import pytest

from flexemble.errors import UserError
from flexemble.runtime.encoding import Schema
from flexemble.runtime.encoding.columns import Number
from flexemble.tables import read_batches, read_table

TABLE = [["shop", "a", "b"], *(["north", n, f"=B{n + 2}*2"] for n in range(12))]


@pytest.fixture
def workbook(tmp_path):
    def workbook(rows, *edits):
        """As openpyxl writes it, on the second sheet, then with `edits` made to the XML."""
        book = openpyxl.Workbook()
        book.active["A1"] = "=1+1"
        sheet = book.create_sheet("Data")
        for row in rows:
            sheet.append(row)
        book.save(tmp_path / "plain.xlsx")
        with (
            zipfile.ZipFile(tmp_path / "plain.xlsx") as plain,
            zipfile.ZipFile(tmp_path / "t.xlsx", "w") as edited,
        ):
            for name in plain.namelist():
                xml = plain.read(name).decode().replace("<v></v>", "<v/>").replace("<v />", "<v/>")
                for old, new in edits:
                    xml = xml.replace(old, new)
                edited.writestr(name, xml)
        return tmp_path / "t.xlsx"

    return workbook


@pytest.mark.parametrize("result", ["<v/>", "", "<v>0</v>"])
def test_a_formula_without_a_result_is_refused_if_its_column_is_used(result, workbook, load):
    path = workbook(TABLE, ("<v/>", result))
    with pytest.raises(UserError, match="Cell C2, in column 'b', is a formula"):
        list(read_batches(path, Schema((Number("b"),))))
    with pytest.raises(UserError, match="Cell C2"):
        load(path, "a")
    assert sum(len(rows) for rows, _ in read_batches(path, Schema((Number("a"),)))) == 12
    shops = [[f"shop {n % 2}", *row[1:]] for n, row in enumerate(TABLE[1:])]
    assert len(load(workbook([TABLE[0], *shops], ("<v/>", result)), "a", drop="b").y) == 12


def test_saved_results_are_read_even_if_zero_or_empty(workbook):
    calculated = ('fullCalcOnLoad="1"', "")
    assert read_table(workbook(TABLE, ("<v/>", "<v>7</v>")))["b"].tolist() == [7] * 12
    assert read_table(workbook(TABLE, ("<v/>", "<v>0</v>"), calculated))["b"].tolist() == [0] * 12
    assert read_table(workbook(TABLE, ("><f>", ' t="str"><f>')))["b"].isna().all()


def test_a_total_needs_no_result_but_a_last_row_does(workbook):
    rows = [row[:2] for row in TABLE]
    assert len(read_table(workbook([*rows, ["Total", "=SUM(B2:B13)"]]))) == 12
    with pytest.raises(UserError, match="Cell B14"):
        read_table(workbook([*rows, [None, "=B13+1"]]))
