"""Linear models, on scaled columns or on linear splines of them.

Ridge finds its own penalty by leave-one-out. The others are given one, `C`.
"""

import numpy as np

from ...problem.rows import Rows
from ..estimator_fit import EstimatorFit
from ..family import PAIRS, Family, Workload
from ..fit import Fit, Params, Resources
from ..generalised_linear import GeneralisedLinearFit
from ..space import Choice, Range, Space

PENALTIES = np.logspace(-5, 5, 21)
# Features of one date are nearly copies of each other. Leaving one row out does not show that
# large, cancelling coefficients on them fall apart on later dates.
LEAST_PENALTY_IN_TIME = 1.0


class Linear(Family):
    name = "linear"
    columns_when_wide = 1000
    learns_quantiles = True
    keeps_monotone = True
    preload = ("sklearn.linear_model",)

    def new_fit(self, params: Params, rows: Rows, resources: Resources) -> Fit:
        from sklearn.linear_model import LogisticRegression, RidgeCV

        if _is_generalised(rows):
            return GeneralisedLinearFit(params, rows, resources)
        if rows.classes:
            logistic = LogisticRegression(alpha=1 / params["C"], max_iter=150)
            return EstimatorFit(params, rows, resources, logistic)
        least = 0 if rows.times is None else LEAST_PENALTY_IN_TIME
        return RidgeFit(params, rows, resources, RidgeCV(alphas=PENALTIES[least <= PENALTIES]))

    def first_configurations(self, workload: Workload) -> dict[int, Params]:
        return {20: {**_usual(workload, logistic_c=1.0), "view": "linear"}}

    def space(self, rows: Rows) -> Space:
        return {**_penalty(rows, most_c=300), "pairs": PAIRS}


class Spline(Linear):
    name = "spline"
    columns_when_wide = 60

    def first_configurations(self, workload: Workload) -> dict[int, Params]:
        return {80: {**_usual(workload, logistic_c=0.3), "view": "hinges", "knots": 12}}

    def space(self, rows: Rows) -> Space:
        return {**_penalty(rows, most_c=30), "knots": Choice((4, 12, 32)), "pairs": PAIRS}


class RidgeFit(EstimatorFit):
    @property
    def training_matrix(self) -> np.ndarray:
        return self.view.training.astype(np.float64)  # The smallest penalties vanish in float32.


def _is_generalised(rows: Rows) -> bool:
    """Whether it needs more than scikit-learn's ridge and logistic regressions can do."""
    return bool(rows.monotone) or not (rows.classes or rows.loss.is_quadratic)


def _usual(workload: Workload, logistic_c: float) -> Params:
    params: Params = {"pairs": 0, "rows": workload.row_cap(50_000)}
    if workload.rows.classes:
        params["C"] = logistic_c
    elif _is_generalised(workload.rows):
        params["C"] = logistic_c / 3 / workload.dispersion**2
    return params


def _penalty(rows: Rows, most_c: float) -> Space:
    if rows.classes:
        return {"C": Range(0.003, most_c, log=True)}
    return {"C": Range(1e-5, most_c, log=True)} if _is_generalised(rows) else {}


FAMILIES = [Linear(), Spline()]
