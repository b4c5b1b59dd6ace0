"""Numbers and tables as people read them."""

from collections.abc import Sequence

import pandas as pd


def figure(value: float, digits: int = 5) -> str:
    """Significant digits, with no exponent for everyday sizes."""
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e12 else f"{value:.{digits}g}"


def score(value: float, digits: int = 5) -> str:
    """A figure that keeps its trailing zeros, so that a column of them lines up."""
    return figure(value, digits) if abs(value) >= 10 ** (digits - 1) else f"{value:#.{digits}g}"


def percent(value: float) -> str:
    """Signed, and exact enough to tell near ties apart."""
    return f"{value:+,.0f}%" if abs(value) >= 100 else f"{value:+.2f}%"


def size(count: float, digits: int = 3) -> str:
    for unit, factor in (("MB", 1e6), ("kB", 1e3)):
        if count >= factor:
            return f"{figure(count / factor, digits)} {unit}"
    return f"{count:.0f} B"


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Columns of plain text, the first row being the header."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)


def leaderboard_text(leaderboard: pd.DataFrame, metric: str) -> str:
    rows = []
    for position, row in enumerate(leaderboard.itertuples()):
        cells = {"candidate": row.candidate, metric: score(row.score)}
        cells["±"] = score(row.standard_error, 2)
        if "test_score" in leaderboard:
            cells["test"] = score(row.test_score)
        cells["members"] = str(row.members)
        cells["splits"] = "" if pd.isna(row.splits) else f"{row.splits:,}"
        cells["size"] = size(row.size)
        cells["one row"] = f"{figure(row.latency_ms, 2)} ms"
        cells[""] = "" if row.within_limits else "over a limit"
        if position == 0:
            cells[""] = "<- winner"
        rows.append(list(cells.values()))
    return aligned([list(cells), *rows])
