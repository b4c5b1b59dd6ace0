"""One version of a model, warmed up and ready to answer."""

import time
from dataclasses import asdict
from typing import Any

from ..runtime.model import Model
from ..runtime.questions import PredictOptions
from .limits import MAX_EVALUATIONS, too_large
from .payloads import Question

_TRIAL_ROWS = 32


class Release:
    """Predicts while it is being built, so that a model that cannot is never served."""

    def __init__(self, model: Model, name: str, version: int | None) -> None:
        self.model = model
        self.name = name
        self.version = version
        self.columns = [column.name for column in model.schema.columns]
        self.example = model.schema.example
        self.headers = [(b"x-model-version", b"%d" % version)] if version is not None else []
        interval = model.interval
        self.max_coverage = max(interval.coverages, default=None) if interval else None
        self._first_row_seconds = self._time(1)
        self._row_seconds = max(self._time(_TRIAL_ROWS) - self._first_row_seconds, 0) / _TRIAL_ROWS

    def __str__(self) -> str:
        return self.name if self.version is None else f"{self.name} version {self.version}"

    def seconds(self, rows: int) -> float:
        """About how long so many rows take."""
        return self._first_row_seconds + rows * self._row_seconds

    def predictions_for(self, question: Question) -> int:
        """How many rows the members must predict. Refuses too many explanations."""
        rows = len(question.rows)
        if not question.options.explain:
            return rows
        each = self.model.explainer.evaluations
        if rows > (most := max(MAX_EVALUATIONS // each, 1)):
            raise too_large(f"{most:,} rows to explain with this model")
        return rows * each

    def answer(self, question: Question) -> dict[str, Any]:
        options = question.options
        if question.mlflow:
            answer = self.model.answer(question.rows, options)
            results: dict[str, Any] = {"predictions": answer.as_records()}
        else:
            answer = self.model.answer(question.rows, self.model.in_full(options))
            results = answer.as_fields()
        results["model"] = self.name
        results["version"] = self.version
        if answer.unfamiliar:
            results["warnings"] = answer.warnings()
        return results

    def describe(self) -> dict[str, Any]:
        target = self.model.target
        columns = self.model.schema.columns
        return {
            "model": self.name,
            "version": self.version,
            "task": target.task,
            "target": target.name,
            "classes": target.classes,
            "decision": self.model.decision and asdict(self.model.decision),
            "quantiles": target.quantiles,
            "exposure": self.model.exposure,
            "monotone": self.model.monotone,
            "columns": [{"name": column.name, "kind": column.kind} for column in columns],
            "members": len(self.model.members),
            "max_coverage": self.max_coverage,
            "example": self.example,
        }

    @property
    def fullest_options(self) -> PredictOptions:
        """Those that make the model give all that it can."""
        return self.model.in_full(PredictOptions(interval=self.max_coverage))

    def _time(self, rows: int) -> float:
        question = Question([self.example] * rows, self.fullest_options)
        durations = []
        # The thread's own time, as a new version is warmed up while the worker is busy.
        for _ in range(3):
            start = time.thread_time()
            self.answer(question)
            durations.append(time.thread_time() - start)
        return min(durations)
