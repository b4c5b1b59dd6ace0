"""What a training run returns, and how it reads."""

import json
import shlex
from dataclasses import asdict, dataclass, fields
from html import escape
from typing import Any

import pandas as pd

from ..runtime.answers import Answer
from ..runtime.model import Model
from ..runtime.questions import PREDICTION_ONLY
from ..selection.records import Outcome
from ..tables import TrainingTable
from .text import figure, leaderboard_text


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The winning candidate, how it compares with the others, and what became of it."""

    model: Model
    leaderboard: pd.DataFrame  # A row per candidate, the winner first.
    out_of_fold: pd.DataFrame  # The winner's held-out predictions, on the table's index.
    candidate: str  # The winner's name.
    winning_rule: str  # Why it won.
    metric: str
    score: float  # Estimated for new rows.
    standard_error: float
    baseline: str  # The best guess without a model, such as "always guessing the mean".
    baseline_score: float
    test_score: float | None
    trials: int
    seconds: float
    interrupted: bool
    run_id: str
    name: str
    version: int | None  # None unless registered.
    promoted: bool
    reason: str  # Why it is, or is not, the champion.
    link: str  # To the candidates in the MLflow UI.
    report: str  # A page of HTML.
    report_link: str
    needs_ui: bool  # Whether the links wait for `flexemble ui`, there being no tracking server.
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """All but the model, its predictions and the report, as JSON values."""
        values = {f.name: getattr(self, f.name) for f in fields(self)}
        del values["model"], values["out_of_fold"], values["report"]
        values["decision"] = self.model.decision and asdict(self.model.decision)
        values["leaderboard"] = json.loads(
            self.leaderboard.to_json(orient="records", double_precision=15)
        )
        return json.loads(json.dumps(values), parse_constant=lambda _: None)

    def _repr_html_(self) -> str:
        """For notebooks."""
        board = self.leaderboard.rename(columns={"score": self.metric})
        table = board.to_html(index=False, float_format=figure, na_rep="")
        summary = "".join(f"<p>{escape(line)}</p>" for line in self._summary())
        return (
            f"{table}{summary}<details open><summary>Report</summary>"
            f'<iframe sandbox srcdoc="{escape(self.report)}" title="Report" '
            'style="width: 100%; height: 600px; border: 0"></iframe></details>'
        )

    def _summary(self) -> list[str]:
        ending = "Interrupted after" if self.interrupted else "Ran"
        trials = "1 trial" if self.trials == 1 else f"{self.trials:,} trials"
        lines = [
            self.winning_rule,
            f"{ending} {trials} in {self.seconds:.1f} s. Scores are estimates for "
            f"new rows; {self.baseline} scores {figure(self.baseline_score)}.",
        ]
        lines += decision_lines(self.model)
        if self.version is None:
            lines.append(f"Not registered. To register it: flexemble register {self.run_id}")
        else:
            lines.append(registration_text(self.name, self.version, self.promoted, self.reason))
        return lines

    def __repr__(self) -> str:
        lines = [leaderboard_text(self.leaderboard, self.metric), "", *self._summary()]
        lines += ["", f"Run      {self.run_id}"]
        if self.needs_ui:
            lines.append("Open     flexemble ui")
        lines += [f"Compare  {self.link}", f"Report   {self.report_link}"]
        if self.version is not None:
            model = shlex.quote(self.name if self.promoted else f"{self.name}/{self.version}")
            lines.append(f"Predict  flexemble predict {model} DATA --output predictions.csv")
            lines.append(f"Serve    flexemble serve {model}")
        return "\n".join(lines)


def out_of_fold(outcome: Outcome, table: TrainingTable, index: pd.Index | None) -> pd.DataFrame:
    """A row for each of the frame's, or of the file's in use. Those not scored have no values."""
    model = outcome.best.model
    answer = Answer(model.as_answer(outcome.best.held_out, model.in_full(PREDICTION_ONLY)))
    scored = pd.DataFrame(answer.as_columns(), table.frame.index[outcome.scored_rows])
    if index is None:
        return scored.reindex(table.frame.index)
    return scored.reindex(range(len(index))).set_axis(index)


def decision_lines(model: Model) -> list[str]:
    if model.decision is None:
        return []
    return [model.decision.describe(model.target.classes[model.target.positive])]


def registration_text(name: str, version: int, promoted: bool, reason: str) -> str:
    if promoted:
        return f"Registered {name} version {version} as champion. {reason}"
    return (
        f"Registered {name} version {version} as challenger, not champion. {reason}\n"
        f"To promote it anyway: flexemble promote {shlex.quote(name)} {version}"
    )


def lookalike_notes(name: str, lookalikes: tuple[str, ...]) -> list[str]:
    return [
        f"The new model {name!r} has the same columns and target as {other!r}. If it is a "
        f"retraining, give --name {shlex.quote(other)}, so that it challenges that champion."
        for other in lookalikes[:3]
    ]
