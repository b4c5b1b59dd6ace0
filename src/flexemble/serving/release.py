"""One version of a model, warmed up and ready to answer."""

import time
from typing import Any

import numpy as np

from ..errors import UserError
from ..runtime.model import Model
from .payloads import Question

_TRIAL_ROWS = 32


class Release:
    """Predicts while it is being built, so that a model that cannot is never served."""

    def __init__(self, model: Model, name: str, version: int | None) -> None:
        self.model, self.name, self.version = model, name, version
        self.columns = [column.name for column in model.schema.columns]
        self.example = {column.name: column.example for column in model.schema.columns}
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

    def answer(self, question: Question) -> dict[str, Any]:
        if (
            question.coverage is not None
            and not self.model.target.classes
            and not self.max_coverage
        ):
            raise UserError("This model was saved without intervals.")
        features = self.model.encode(question.rows)
        results = (self._like_pyfunc if question.mlflow else self._by_field)(features, question)
        results["model"], results["version"] = self.name, self.version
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
            "columns": [{"name": column.name, "kind": column.kind} for column in columns],
            "members": len(self.model.members),
            "max_coverage": self.max_coverage,
            "example": self.example,
        }

    def _by_field(self, features: np.ndarray, question: Question) -> dict[str, Any]:
        model = self.model
        outputs = model.outputs(features)
        results: dict[str, Any] = {"predictions": model.decide(outputs).tolist()}
        if model.target.classes:
            if question.probabilities is not False:
                results["probabilities"] = outputs.tolist()
                results["classes"] = model.target.classes
        elif question.probabilities:
            raise UserError("This is a regression model, so it has no probabilities.")
        if question.coverage is not None:
            bounds = model.bounds(features, outputs, question.coverage)
            results["lower"], results["upper"] = bounds.T.tolist()
        return results

    def _like_pyfunc(self, features: np.ndarray, question: Question) -> dict[str, Any]:
        table = self.model.tabulate(features, bool(question.probabilities), question.coverage)
        columns = [values.tolist() for values in table.values()]
        if len(columns) == 1:
            return {"predictions": columns[0]}
        rows = zip(*columns, strict=True)
        return {"predictions": [dict(zip(table, row, strict=True)) for row in rows]}

    def _time(self, rows: int) -> float:
        question = Question([self.example] * rows, coverage=self.max_coverage)
        durations = []
        # The thread's own time, as a new version is warmed up while the worker is busy.
        for _ in range(3):
            start = time.thread_time()
            self.answer(question)
            durations.append(time.thread_time() - start)
        return min(durations)
