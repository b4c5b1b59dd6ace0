"""The names, colours and descriptions that people see in the MLflow UI."""

import re
from collections.abc import Mapping

import numpy as np

from ..methods.descriptions import describe_candidate

_COLOURS = (
    *("#1769c4", "#e07b00", "#1d9a6c", "#d03b4b", "#8a5cc7", "#8c5a3c"),
    *("#dc6fb8", "#67717e", "#8a8a10", "#1297a8", "#1c2430", "#7a1f5c"),
)
_OVER_A_LIMIT = "#c8cdd4"
# What Markdown would take for markup, a link or an emoji. An underscore within a word is safe.
_MARKUP = re.compile(r"[\\`*<>&\[\]|~#@\r\n]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.", re.I)


def chart_keys(metric: str, higher_is_better: bool) -> tuple[str, str]:
    """The keys under which the deciding score and the gap to the winner are charted.

    The UI shows what precedes the slash as a heading, above all charts that have none. On a laptop
    it cuts the charts' own titles short, so the heading says it all.
    """
    name = re.sub(r"[^\w.-]+", " ", metric, flags=re.ASCII).strip(" .")[:100] or "score"
    heading = f"{name} - {direction(higher_is_better)}. Gap in percent"
    return f"{heading}/1. score", f"{heading}/2. gap"


def direction(higher_is_better: bool) -> str:
    return "higher is better" if higher_is_better else "lower is better"


def run_name(candidate: str, rank: int, within_limits: bool, gap: float | None) -> str:
    if rank == 1:
        return f"{candidate} (winner)"
    if not within_limits:
        return f"{candidate} (over a limit)"
    return candidate if gap is None else f"{candidate} ({gap:+.2f}%)"


def run_colour(rank: int, within_limits: bool) -> str:
    """The UI's own colours are random, so two bars often share one."""
    return _COLOURS[(rank - 1) % len(_COLOURS)] if within_limits else _OVER_A_LIMIT


def score_text(metric: str, metrics: Mapping[str, float]) -> str:
    """Such as "rmse 54.507 ± 1.6", in Markdown, from a run's metrics."""
    text = as_markdown(metric)
    if "score" in metrics:
        text += f" {_rounded(metrics['score'], 5)}"
    if "standard_error" in metrics:
        text += f" ± {_rounded(metrics['standard_error'], 2)}"
    return text


def version_description(
    candidate: str, score: str, is_winner: bool, decision: str, reason: str
) -> str:
    """It tells what happened at registration, which stays true wherever the aliases go."""
    about = [f"{candidate}, {score}.", describe_candidate(candidate)]
    if not is_winner:
        about.append("It was not its training's winner.")
    return f"{' '.join(filter(None, about))}\n\nIt was {decision}. {as_markdown(reason)}"


def as_markdown(text: str) -> str:
    """Markdown that shows `text` as it is. It may hold the user's column names and labels."""
    return _MARKUP.sub(lambda found: f"&#{ord(found[0])};", text)


def _rounded(value: float, digits: int) -> str:
    return np.format_float_positional(value, digits, fractional=False, trim="-")
