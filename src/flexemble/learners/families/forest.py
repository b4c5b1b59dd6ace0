"""Random forests and extra trees."""

from ...problem.rows import Rows
from ..estimator_fit import EstimatorFit
from ..family import PAIRS, Family, Workload
from ..features.views import VIEW_PARAMETERS
from ..fit import Params, Resources
from ..space import SWITCH, Range, Space

MOST_LEAVES = 2500  # Per tree, which otherwise grows with the table.
LEAST_LEAF_ROWS = 3  # A leaf of one row would give that row's target away, and of two, nearly.


class Forest(Family):
    name = "forest"
    depth_parameter = "max_depth"
    preload = ("sklearn.ensemble",)
    least_leaf_rows = LEAST_LEAF_ROWS

    def new_fit(self, params: Params, rows: Rows, resources: Resources) -> EstimatorFit:
        from sklearn import ensemble

        own = {name: value for name, value in params.items() if name not in VIEW_PARAMETERS}
        if own.pop("extra"):
            regressor, classifier = ensemble.ExtraTreesRegressor, ensemble.ExtraTreesClassifier
        else:
            regressor, classifier = ensemble.RandomForestRegressor, ensemble.RandomForestClassifier
        if "min_samples_leaf" in own:
            own["min_samples_leaf"] = max(own["min_samples_leaf"], len(rows) // MOST_LEAVES)
        own["min_samples_leaf"] = max(own.get("min_samples_leaf", 1), self.least_leaf_rows)
        forest = classifier if rows.classes else regressor
        estimator = forest(random_state=resources.seed, n_jobs=resources.threads, **own)
        return EstimatorFit(params, rows, resources, estimator)

    def first_configurations(self, workload: Workload) -> dict[int, Params]:
        usual = {"n_estimators": 60, "rows": workload.row_cap(30_000)}
        extra_trees = {"extra": True, "max_features": 0.5, "min_samples_leaf": 3, "pairs": 6}
        random_forest = {"extra": False, "max_features": 0.3, "min_samples_leaf": 4, "pairs": 0}
        rank = 100 if workload.is_small else 140
        return {rank: {**usual, **extra_trees}, 190: {**usual, **random_forest}}

    def space(self, rows: Rows) -> Space:
        return {
            "max_features": Range(0.1, 1),
            "min_samples_leaf": Range(LEAST_LEAF_ROWS, 30, log=True, integer=True),
            "extra": SWITCH,
            "pairs": PAIRS,
        }


FAMILIES = [Forest()]
