"""Settling whether, and by which column, a training table is validated on later rows."""

from dataclasses import replace

from ..errors import UserError
from ..options import TableOptions
from .hashing import fingerprint
from .kinds import Cells, Reading, read_dates
from .reading import Sheet
from .table import TrainingTable
from .times import TimeColumn, date_columns, followed_column, latest_column, times_of


def set_time_order(
    table: TrainingTable,
    sheet: Sheet,
    readings: dict[str, Reading | None],
    named: str | None,
    dropped: list[str],
) -> None:
    """`named` is the column that the user gave as the time."""
    options = table.options
    assert options is not None
    if named:
        column = times_of(named, time_reading(sheet, named))
        if column.span == 0:
            raise UserError(f"The time column {named!r} has one value, so no rows are later.")
        table.notes.append(f"Validating on later rows of {named!r}.")
        _order_by(table, column)
    elif options.time_order:
        _find_time(table, sheet, readings, dropped)
    for option in ("time_gap", "horizon"):
        if getattr(options, option) is not None and table.time is None:
            what = option.replace("_", " ")
            raise UserError(f"A {what} needs validation in time order. Give --time COLUMN.")


def time_reading(sheet: Sheet, name: str) -> Reading | None:
    """Of a column or, failing that, of the frame's dated index."""
    if name in sheet.frame.columns or sheet.index_dates is None:
        return sheet.interpret([name])[name]
    dates = sheet.index_dates[sheet.frame.index]
    return read_dates(Cells(name, dates, sheet.options))


def with_time(table: TrainingTable, column: TimeColumn | None) -> TrainingTable:
    """A copy that is validated on later rows of this column, or else on shuffled rows."""
    table = replace(table, time=None, undecided_time=None, notes=list(table.notes))
    if column:
        _order_by(table, column)
    return replace(table, fingerprint=fingerprint(table))


def _order_by(table: TrainingTable, column: TimeColumn) -> None:
    options = table.options or TableOptions.parse(target=table.target.name)
    table.time = column
    if options.time_gap is not None:
        table.time_gap = column.parse_length(options.time_gap, "time gap")
        if table.time_gap >= column.span:
            raise UserError(
                f"The time gap {options.time_gap} is longer than {column.name!r} lasts."
            )
    if options.horizon is None:
        table.horizon = column.usual_horizon()
        table.notes.append(
            f"The model is tuned to predict up to {column.describe_length(table.horizon)} past "
            "its latest row; --horizon changes that."
        )
    else:
        table.horizon = column.parse_length(options.horizon, "horizon")
        if table.horizon == 0:
            raise UserError("The horizon must be longer than zero.")


def _find_time(
    table: TrainingTable, sheet: Sheet, readings: dict[str, Reading | None], dropped: list[str]
) -> None:
    if sheet.index_dates is not None:
        name = str(sheet.index_dates.name)
        readings = {**readings, name: time_reading(sheet, name)}
    columns = date_columns(readings)
    table.dates = tuple(columns)
    followed = followed_column(columns)
    latest = latest_column(columns)
    options = table.options
    looks_ahead = options is not None and (options.horizon or options.time_gap) is not None
    if table.groups is not None or not latest:
        if not followed:
            unused = replace(sheet, notes=[]).interpret(dropped, strict=False)
            followed = followed_column(date_columns(unused))
        if followed:
            table.notes.append(
                f"Rows follow {followed.name!r}; --time would validate on later ones."
            )
    elif followed:
        table.notes.append(
            f"Rows are in the order of {followed.name!r}, so validating on later rows; "
            "--no-time-order shuffles them instead."
        )
        _order_by(table, followed)
    elif looks_ahead:
        table.notes.append(f"Validating on later rows of {latest.name!r}.")
        _order_by(table, latest)
    else:
        table.undecided_time = latest
