"""Formulas that a program wrote into an .xlsx file, and that no spreadsheet has calculated since.

The workbook reader gives them as empty cells or zeros, so they are looked for in the file's XML.
"""

import re
import zipfile
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

_BOOK = "xl/workbook.xml"
_FORMULA_TAG = re.compile(rb"<(\w+:)?f[ >/]")


@dataclass(frozen=True)
class Uncalculated:
    """Stands in the cell of such a formula."""

    reference: str  # As in "B2".

    @property
    def row(self) -> int:
        return int(re.sub(r"\D", "", self.reference)) - 1

    @property
    def column(self) -> int:
        return column_number(self.reference.rstrip("0123456789")) - 1


def column_number(letters: str) -> int:
    """1 for A, and 27 for AA."""
    number = 0
    for letter in letters:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number


def find_uncalculated(path: Path, sheet: str) -> list[Uncalculated]:
    if not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as archive:
        if _BOOK not in archive.namelist():
            return []
        book = ElementTree.fromstring(archive.read(_BOOK))
        member = _member_of(archive, book, sheet)
        if member is None or not _FORMULA_TAG.search(archive.read(member)):
            return []
        results = _saved_results(archive, member)
    # XlsxWriter saves 0 for every formula, and asks whoever opens the file to calculate them.
    asks = any(e.get("fullCalcOnLoad") in ("1", "true") for e in book.iterfind("{*}calcPr"))
    if asks and set(results.values()) == {"0"}:
        return list(map(Uncalculated, results))
    return [Uncalculated(reference) for reference, result in results.items() if result is None]


def _member_of(archive: zipfile.ZipFile, book: ElementTree.Element, sheet: str) -> str | None:
    """The name, in the archive, of the sheet's XML."""
    relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {relation.get("Id"): relation.get("Target", "") for relation in relations}
    for entry in book.iterfind("{*}sheets/{*}sheet"):
        for attribute, value in entry.items():
            if entry.get("name") == sheet and attribute.endswith("}id"):
                name = "xl/" + targets.get(value, "").removeprefix("/").removeprefix("xl/")
                return name if name in archive.namelist() else None
    return None


def _saved_results(archive: zipfile.ZipFile, member: str) -> dict[str, str | None]:
    """Each formula's result by its cell, or None if it has none."""
    results = {}
    with archive.open(member) as stream:
        for _, element in ElementTree.iterparse(stream):
            if not element.tag.endswith("}row"):
                continue
            for cell in element:
                if cell.find("{*}f") is not None and (reference := cell.get("r")):
                    result = cell.findtext("{*}v")
                    is_text = cell.get("t") == "str"  # Then "" is a result.
                    results[reference] = result if result or is_text else None
            element.clear()
    return results
