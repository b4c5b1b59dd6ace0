"""A structural model of the target in time: levels that drift, seasons, and a damped trend.

Each exists for the whole table and for every entity, whose own effects are shrunk towards the
table's. The other columns may enter linearly. All is fitted together by penalised least squares.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from ...problem.rows import Rows
from ...problem.timeline import YEAR, Timeline
from ...runtime.member import Member
from ..features.keys import Key
from ..features.views import dense_view
from ..onnx.graph import Graph
from .axes import SeasonAxis, TimeAxis
from .clocks import GuardedClocks
from .effects import Effect, FittedEffect
from .settings import TrendSettings

MOST_COVARIATES = 300
MOST_SEASON_VALUES = 100_000  # For one effect. With more entities, they share the table's season.
REWEIGHTING_STEPS = 3
LEAST_SHARE = 0.01  # Of the mean, that is added before the first logarithm, for zeros.
MOST_LOG_MOVE = 1.0  # Past the training rows' range, so that an exponential cannot explode.
# The rest were tuned on later rows of public tables, where halving or doubling changed little.
KNOTS_IN_HORIZON = 6
ENTITY_MEMORY = 2.4  # Times the table's: an entity's own moves are more often noise.
SLOPE_HORIZONS = 6  # Over which the recent slope is measured, and then fades.
SEASON_PENALTY = 2.0  # This and the next count as so many rows.
COVARIATE_PENALTY = 15.0


class Trend:
    """`training` holds the fitted values of the training rows, standardised like the target."""

    def __init__(self, rows: Rows, settings: TrendSettings) -> None:
        assert rows.timeline is not None and rows.times is not None
        self._rows = rows
        self._timeline = rows.timeline
        self._times = rows.times
        self._settings = settings
        self._shift = rows.target.offset / rows.target.scale
        self._guard = None
        covariates = np.ones((len(rows), 1))
        if settings.covariates and rows.feature_count <= MOST_COVARIATES:
            self._guard = GuardedClocks.of(rows, "hidden")
            self._view = dense_view(self._guard.training_rows(), "robust")
            covariates = np.hstack([covariates, self._view.training])
        effects = self._effects()
        design = sparse.hstack([effect.design(self._times) for effect in effects], format="csr")
        penalty = sparse.block_diag([effect.penalty() for effect in effects], format="csc")
        values, self._coefficients = self._solve(design, penalty, covariates)
        margins = design @ values + covariates @ self._coefficients
        self._lowest = np.float32(margins.min() - MOST_LOG_MOVE)
        self._highest = np.float32(margins.max() + MOST_LOG_MOVE)
        self.training = np.exp(margins) - self._shift if settings.multiplies else margins
        parts = np.split(values, np.cumsum([effect.size for effect in effects])[:-1])
        self._fitted = [self._continued(*pair) for pair in zip(effects, parts, strict=True)]
        graph = Graph(rows.feature_count)
        self._member = Member(graph.finish(self.write(graph)))

    def predict(self, rows: Rows) -> np.ndarray:
        return rows.cached(self, lambda: self._member.predict(rows.features))

    def write(self, graph: Graph) -> str:
        times = self._write_times(graph)
        axes = dict.fromkeys(effect.axis for effect in self._fitted)
        keys = dict.fromkeys(effect.key for effect in self._fitted)
        positions = {axis: axis.write_positions(graph, times) for axis in axes}
        entities = {key: key.write(graph) for key in keys if key.columns}
        terms = [e.write(graph, positions[e.axis], entities.get(e.key)) for e in self._fitted]
        coefficients = self._coefficients.astype(np.float32)
        if self._guard:
            with graph.reading(self._guard.write(graph), len(self._guard.levels)):
                terms.append(graph.op("MatMul", self._view.write(graph), coefficients[1:, None]))
        margins = graph.op("Sum", *terms, coefficients[:1])
        if not self._settings.multiplies:
            return margins
        values = graph.op("Exp", graph.op("Clip", margins, self._lowest, self._highest))
        return graph.op("Sub", values, np.float32(self._shift))

    def _write_times(self, graph: Graph) -> str:
        """A row whose time is not known is taken to lie in the middle of the horizon."""
        usual = np.float32(self._times.max() + self._timeline.horizon / 2)
        times = graph.columns(graph.features, [self._timeline.feature or 0])
        known = usual if self._timeline.feature is None else times
        return graph.op("Where", graph.op("IsNaN", times), usual, known)

    def _effects(self) -> list[Effect]:
        timeline = self._timeline
        settings = self._settings
        span = max(np.ptp(self._times), timeline.step)
        axis = TimeAxis.over(self._times, max(timeline.step, timeline.horizon / KNOTS_IN_HORIZON))
        self._future_axis = axis.continued(timeline.horizon)
        effects = []
        for key in self._keys():
            rows_each = len(self._rows) / key.count
            memory = timeline.horizon * settings.memory * (ENTITY_MEMORY if key.columns else 1)
            # A random walk with this penalty averages over about `memory` of time.
            smoothing = rows_each / span * memory**2
            effects.append(Effect(key, axis, smoothing, shrinkage=0.1 / len(axis)))
            for season in _seasons(timeline, span):
                if key.count * len(season) <= MOST_SEASON_VALUES:
                    effects.append(Effect(key, season, SEASON_PENALTY, SEASON_PENALTY))
        return effects

    def _keys(self) -> list[Key]:
        """The whole table, each entity column, and their combination."""
        entities = self._timeline.entities
        columns = [(), *((column,) for column in entities), entities]
        return [Key(self._rows.features, each) for each in dict.fromkeys(columns)]

    def _solve(
        self, design: sparse.csr_array, penalty: sparse.csc_array, covariates: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        rows = self._rows
        ridge = np.full(covariates.shape[1], COVARIATE_PENALTY)
        ridge[0] = 1e-6  # The intercept is free.
        weights = rows.weights
        if not self._settings.multiplies:
            return _least_squares(design, penalty, covariates, ridge, rows.y, weights)
        # A Poisson regression, which predicts the mean and takes zeros in its stride.
        amounts = np.maximum(rows.y + self._shift, 0)
        margins = np.log(amounts + LEAST_SHARE * (self._shift or 1))
        for _ in range(REWEIGHTING_STEPS):
            means = np.exp(margins)
            targets = margins + np.clip(amounts / means - 1, -1, 3)
            values, coefficients = _least_squares(
                design, penalty, covariates, ridge, targets, weights * means / means.mean()
            )
            margins = design @ values + covariates @ coefficients
        return values, coefficients

    def _continued(self, effect: Effect, values: np.ndarray) -> FittedEffect:
        """A level goes on at its recent slope, which fades over as long as it was measured."""
        values = values.reshape(effect.key.count, len(effect.axis))
        if not isinstance(effect.axis, TimeAxis):
            return FittedEffect(effect.key, effect.axis, values)
        knots = effect.axis.knots
        window = min(SLOPE_HORIZONS * self._timeline.horizon, np.ptp(knots))
        earlier = [np.interp(knots[-1] - window, knots, level) for level in values]
        rise = (values[:, -1] - earlier) * self._settings.slope_share
        ahead = self._future_axis.knots[len(knots) :] - knots[-1]
        future = values[:, -1:] + np.outer(rise, 1 - np.exp(-ahead / window))
        return FittedEffect(effect.key, self._future_axis, np.hstack([values, future]))


def _seasons(timeline: Timeline, span: float) -> list[SeasonAxis]:
    """Those that the rows are fine enough to show, and that have come round at least once."""
    if not timeline.is_dated or timeline.feature is None:
        return []
    year_knots = 12 if timeline.step > 10 else 52 if timeline.is_series else 24
    seasons = [SeasonAxis(YEAR, year_knots), SeasonAxis(7, 7), SeasonAxis(1, 24)]
    return [season for season in seasons if 3 * timeline.step < season.length < span]


def _least_squares(
    design: sparse.csr_array,
    penalty: sparse.csc_array,
    covariates: np.ndarray,
    ridge: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The effects' values and the covariates' coefficients, by the Schur complement."""
    weighted = (design * weights[:, None]).T.tocsr()
    # The matrix is positive definite, so it needs no pivoting, which would fill it in.
    factor = splu(
        (weighted @ design + penalty).tocsc(),
        permc_spec="MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
        options={"SymmetricMode": True},
    )
    cross = weighted @ covariates
    explained = factor.solve(np.column_stack([weighted @ targets, cross]))
    normal = covariates.T @ (covariates * weights[:, None]) + np.diag(ridge)
    normal -= cross.T @ explained[:, 1:]
    right_side = covariates.T @ (weights * targets) - cross.T @ explained[:, 0]
    coefficients = np.linalg.solve(normal, right_side)
    return explained[:, 0] - explained[:, 1:] @ coefficients, coefficients
