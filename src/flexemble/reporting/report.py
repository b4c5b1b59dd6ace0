"""One self-contained HTML page: what was tried, what won, and why."""

from collections import Counter
from collections.abc import Callable

import jinja2
import numpy as np

from ..methods.descriptions import describe_candidate
from ..selection.records import Candidate, Outcome
from ..tables import TrainingTable
from . import charts, diagnostics
from .charts import Axis, Chart, Series
from .effects import common_range
from .findings import Findings
from .members import family_text, settings_text
from .result import decision_lines
from .rules import booster_rules
from .text import figure, percent, score, size

_MOST_POINTS = 300


def render_report(name: str, table: TrainingTable, outcome: Outcome, findings: Findings) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(figure=figure, percent=percent, score=score, size=size)
    environment.filters.update(family=family_text, settings=settings_text)
    environment.filters.update(description=describe_candidate)
    best, y = outcome.best, table.y[outcome.scored_rows]
    if table.target.classes:
        errors = [diagnostics.calibration_chart(best.model, y, best.held_out)]
        errors += diagnostics.decision_charts(best)
        confusion = diagnostics.confusion(best.model, y, best.held_out)
    else:
        errors = diagnostics.residual_charts(y, best.model.target.central(best.held_out))
        confusion = None
    readable = next((candidate for candidate in outcome.candidates if candidate.trees), None)
    ends = [c.score + side * c.standard_error for c in outcome.candidates for side in (-1, 1)]
    return environment.get_template("report.html").render(
        name=name,
        table=table,
        outcome=outcome,
        best=best,
        findings=findings,
        frame=charts,
        statuses=Counter(trial.status for trial in outcome.trials),
        score_axis=Axis.around([end for end in ends if np.isfinite(end)], False, (0, 100)),
        trade_offs=[
            _trade_off(outcome, "size", lambda c: c.size, size),
            _trade_off(outcome, "time for one row", lambda c: c.latency_ms, _milliseconds),
        ],
        progress=_progress(outcome, findings),
        schedules=_schedules(outcome),
        decision=decision_lines(best.model),
        directions={effect.column: effect.direction for effect in findings.effects},
        effect_range=common_range(findings.effects),
        readable=readable,
        rules=booster_rules(readable.model, readable.trees) if readable else [],
        errors=errors,
        confusion=confusion,
    )


def _trade_off(
    outcome: Outcome,
    cost: str,
    measure: Callable[[Candidate], float],
    text: Callable[[float, int], str],
) -> Chart:
    series = [
        Series(
            "marker",
            [(measure(candidate), candidate.score)],
            candidate.name,
            colour=position,
            label=str(position + 1),
            is_hollow=not candidate.within_limits,
        )
        for position, candidate in enumerate(outcome.candidates)
    ]
    title = f"Score against {cost}"
    return Chart(title, cost, outcome.metric.name, series, log_x=True, x_text=text)


def _milliseconds(value: float, digits: int) -> str:
    return f"{figure(value, digits)} ms"


def _progress(outcome: Outcome, findings: Findings) -> Chart:
    records = findings.progress
    ends = [*(when for when, _ in records[1:]), max(t.finished_at for t in outcome.trials)]
    steps = [
        (at, score) for (when, score), end in zip(records, ends, strict=False) for at in (when, end)
    ]
    series = [Series("line", steps), Series("dots", records)]
    return Chart("Best trial so far", "seconds", f"{outcome.metric.name} in the search", series)


def _schedules(outcome: Outcome) -> list[Chart]:
    """A chart for each parameter that some booster varies, or else for the first two."""
    lines: dict[str, list[Series]] = {}
    varied = set()
    for colour, candidate in enumerate(outcome.candidates):
        if candidate.schedule is None:
            continue
        schedule = candidate.schedule.drop(columns="tree", errors="ignore").select_dtypes("number")
        trees = np.unique(np.linspace(1, len(schedule), _MOST_POINTS).round().astype(int))
        for parameter, values in schedule.items():
            points = list(zip(trees, values.to_numpy(float)[trees - 1], strict=True))
            series = Series("line" if len(trees) > 1 else "dots", points, candidate.name, colour)
            lines.setdefault(str(parameter), []).append(series)
            if values.nunique() > 1:
                varied.add(parameter)
    shown = [parameter for parameter in lines if parameter in varied] or list(lines)[:2]
    return [
        Chart(name, "tree", "", lines[name], whole_x=True, whole_y=name in ("splits", "max_depth"))
        for name in shown
    ]
