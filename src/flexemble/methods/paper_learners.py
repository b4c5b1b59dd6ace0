"""The paper's two learners that a default run does not use."""

from typing import Any

import numpy as np

from ..learners.estimator_fit import EstimatorFit
from ..learners.families.kernel import KernelFit
from ..learners.family import Family
from ..learners.features.neighbours import made_up_centres
from ..learners.fit import Fit, Params, Resources
from ..learners.onnx.graph import Graph
from ..problem.rows import Rows

CENTRES = 1500
PROJECTION_NOISE = 1e-3  # The machine's function has none; this only keeps the solve stable.
EPSILON = 0.1  # scikit-learn's default, which the paper used.


class Lasso(Family):
    """As published: `alpha` refers to the target before standardising."""

    name = "lasso"

    def new_fit(self, params: Params, rows: Rows, resources: Resources) -> Fit:
        from sklearn import linear_model

        if rows.classes:
            penalty = params["alpha"] * len(rows)  # Lasso's is for the mean loss, and this the sum.
            estimator = linear_model.LogisticRegression(alpha=penalty, l1_ratio=1, solver="saga")
        else:
            estimator = linear_model.Lasso(params["alpha"] / rows.target.scale)
        estimator.set_params(random_state=resources.seed)
        return EstimatorFit(params, rows, resources, estimator)


class SupportVectors(Family):
    """The RBF machine. As published, `C` refers to the target before standardising."""

    name = "svm"

    def new_fit(self, params: Params, rows: Rows, resources: Resources) -> Fit:
        return ProjectedMachineFit(params, rows, resources)


def support_vector_machine(params: Params, rows: Rows) -> Any:
    from sklearn.svm import SVC, SVR

    if rows.classes:
        return SVC(C=params["C"], gamma=params["gamma"])
    scale = rows.target.scale
    return SVR(C=params["C"] / scale, epsilon=EPSILON / scale, gamma=params["gamma"])


class ProjectedMachineFit(KernelFit):
    """Support vectors are training rows, so the function is projected onto made-up centres."""

    def grow(self, rounds: int) -> None:
        rows = self.rows
        matrix = self.view.training
        machine = support_vector_machine(self.params, rows).fit(matrix, rows.y, rows.sample_weight)
        decide = machine.decision_function if rows.classes else machine.predict
        scores = decide(matrix).reshape(len(rows), -1)
        self.scales = np.full(matrix.shape[1], np.sqrt(self.params["gamma"]))
        points = matrix * self.scales
        self.centres = made_up_centres(points, CENTRES, self.resources.seed)
        self.bias = scores.mean(axis=0)
        fitted = self.regress(points, scores - self.bias, PROJECTION_NOISE)
        if rows.classes:
            self.calibrate(fitted)

    def kernel(self, squares: np.ndarray) -> np.ndarray:
        return np.exp(-squares)

    def write_kernel(self, graph: Graph, squares: str) -> str:
        return graph.op("Exp", graph.op("Neg", squares))


PAPER_FAMILIES = {family.name: family for family in (Lasso(), SupportVectors())}
