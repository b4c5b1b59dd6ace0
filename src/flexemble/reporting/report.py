"""One self-contained HTML page: what was tried, what won, and why."""

import json
from collections import Counter
from collections.abc import Callable

import jinja2
import numpy as np

from ..selection.records import Candidate, Outcome
from ..tables import TrainingTable
from . import charts, diagnostics
from .charts import Axis, Chart, Series
from .findings import Findings
from .result import decision_lines
from .rules import booster_rules
from .text import figure, score, size

_MOST_POINTS = 300


def render_report(name: str, table: TrainingTable, outcome: Outcome, findings: Findings) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(figure=figure, score=score, size=size, settings=_settings)
    best, y = outcome.best, table.y[outcome.scored_rows]
    if table.target.classes:
        errors = [diagnostics.calibration_chart(best.model, y, best.held_out)]
        errors += diagnostics.decision_charts(best)
        confusion = diagnostics.confusion(best.model, y, best.held_out)
    else:
        errors, confusion = (
            diagnostics.residual_charts(y, best.model.target.central(best.held_out)),
            None,
        )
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
            _trade_off(outcome, "one-row latency", lambda c: c.latency_ms, "{:g} ms".format),
        ],
        progress=_progress(outcome, findings),
        schedules=_schedules(outcome),
        decision=decision_lines(best.model),
        directions={effect.column: effect.direction for effect in findings.effects},
        readable=readable,
        rules=booster_rules(readable.model, readable.trees) if readable else [],
        errors=errors,
        confusion=confusion,
    )


def _trade_off(
    outcome: Outcome, cost: str, measure: Callable[[Candidate], float], text: Callable[[float], str]
) -> Chart:
    series = [
        Series("dots", [(measure(candidate), candidate.score)], candidate.name, colour)
        for colour, candidate in enumerate(outcome.candidates)
    ]
    title = f"Score against {cost}"
    return Chart(title, cost, outcome.metric.name, series, log_x=True, x_text=text)


def _progress(outcome: Outcome, findings: Findings) -> Chart:
    records = findings.progress
    ends = [*(when for when, _ in records[1:]), max(t.finished_at for t in outcome.trials)]
    steps = [
        (at, score) for (when, score), end in zip(records, ends, strict=False) for at in (when, end)
    ]
    series = [Series("line", steps), Series("dots", records)]
    return Chart("Best trial so far", "seconds", f"{outcome.metric.name} on the folds", series)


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
    return [Chart(parameter, "tree", "", lines[parameter], whole_x=True) for parameter in shown]


def _settings(params: dict) -> str:
    def short(value: object) -> str:
        if isinstance(value, list) and len(value) > 3:
            return f"[{short(value[0])} … {short(value[-1])}]"
        if isinstance(value, list):
            return f"[{', '.join(map(short, value))}]"
        return figure(value, 3) if isinstance(value, float) else json.dumps(value).strip('"')

    return ", ".join(f"{key}={short(value)}" for key, value in params.items())
