"""Small neural networks."""

from ...problem.rows import Rows
from ..estimator_fit import EstimatorFit
from ..family import Family, Workload
from ..features.views import ALL_DERIVED, SUMMARIES
from ..fit import Fit, Params, Resources
from ..networks.fit import AdamFit
from ..space import Choice, Range, Space


class Network(Family):
    """Trained by Adam or, given `iterations`, by L-BFGS, which suits small, smooth tables."""

    name = "network"
    learns_quantiles = True

    def new_fit(self, params: Params, rows: Rows, resources: Resources) -> Fit:
        if "iterations" not in params:
            return AdamFit(params, rows, resources)
        from sklearn.neural_network import MLPClassifier, MLPRegressor

        network = MLPClassifier if rows.classes else MLPRegressor
        estimator = network(
            hidden_layer_sizes=(params["width"],) * params["layers"],
            activation="tanh",
            solver="lbfgs",
            alpha=params["decay"],
            max_iter=params["iterations"],
            tol=1e-7,
            random_state=resources.seed,
        )
        return EstimatorFit(params, rows, resources, estimator)

    def first_configurations(self, workload: Workload) -> dict[int, Params]:
        usual = _usual(workload)
        root = workload.root
        plain = {**usual, "view": "robust", "pairs": SUMMARIES}
        curved = {**usual, "view": "quantile", "activation": "silu", "pieces": 32}
        if workload.is_small:
            configurations = {
                70: {**usual, "view": "hinges", "learning_rate": 0.012},
                110: {**plain, "learning_rate": 0.012, **root},
                210: {**curved, "pieces": 12, "learning_rate": 0.012},
            }
            if not workload.rows.loss.quantiles:
                configurations[160] = {**usual, "view": "robust", "iterations": 300, "width": 32}
            return configurations
        smooth = {**plain, "activation": "silu", **root}
        deep = {**smooth, "view": "quantile", "layers": 3, "pairs": ALL_DERIVED}
        patient = {"width": 128, "decay": 0.3, "learning_rate": 0.004, **root}
        return {
            70: {**curved, **root},
            87: {**smooth, "width": 96},
            110: {**deep, "width": 96, "learning_rate": 0.006},
            205: {**usual, "view": "hinges", "learning_rate": 0.005},
            210: {**curved, **patient, "pieces": 24, "pairs": ALL_DERIVED},
            # From here on, configurations are for runs of minutes.
            250: {**smooth, **patient, "width": 256},
            255: {**curved, **patient, "pieces": 48, "pairs": SUMMARIES},
        }

    def compact_configurations(self, workload: Workload) -> list[Params]:
        return [{**_usual(workload), "view": "robust", "width": 24}]

    def space(self, rows: Rows) -> Space:
        return {
            "width": Range(16, 320, log=True, integer=True),
            "layers": Range(1, 3, integer=True),
            "decay": Range(1e-3, 1, log=True),
            "learning_rate": Range(1e-3, 2e-2, log=True),
            "view": Choice(("robust", "quantile")),
        }


def _usual(workload: Workload) -> Params:
    return {
        "width": 64,
        "layers": 2,
        "decay": 0.1,
        "learning_rate": 0.008,
        "rows": workload.row_cap(200_000),
    }


FAMILIES = [Network()]
