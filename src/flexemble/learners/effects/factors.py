"""How two ids interact, as the product of a short vector for each: who likes what."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..features.grid import GridKey
from ..onnx.graph import Graph

RANK = 8
SWEEPS = 5
PENALTIES = (14.0, 4.0, 1.0)  # For residuals of unit variance: from weak interactions to strong.
LEAST_DEVIATIONS = 3.5  # Of chance, by which the product must agree with held-out residuals.


@dataclass(frozen=True)
class Factors:
    keys: tuple[GridKey, GridKey]
    vectors: tuple[np.ndarray, np.ndarray]  # A row for each of a key's numbers.

    def of_training_rows(self, positions: np.ndarray) -> np.ndarray:
        first, second = (
            vectors[key.training[positions]]
            for key, vectors in zip(self.keys, self.vectors, strict=True)
        )
        return np.einsum("ij,ij->i", first, second)

    def write(self, graph: Graph) -> str:
        first, second = (
            graph.op("Gather", vectors, key.write(graph))
            for key, vectors in zip(self.keys, self.vectors, strict=True)
        )
        return graph.op(
            "ReduceSum", graph.op("Mul", first, second), np.array([2], np.int64), keepdims=0
        )


def cross_fit_factors(
    keys: tuple[GridKey, GridKey], residuals: np.ndarray, weights: np.ndarray, subsets: np.ndarray
) -> list[Factors]:
    """One fit on each subset, or none if the rows that the first leaves out show no interaction.

    `residuals` and `subsets` have a column for each fit.
    """

    def fit(subset: int, penalty: float) -> Factors:
        return _alternate(keys, residuals[:, subset], weights * subsets[:, subset], penalty)

    if min(key.count for key in keys) <= RANK:
        return []
    held = np.flatnonzero(~subsets[:, 0])
    best: tuple[float, Factors] | None = None
    to_beat = LEAST_DEVIATIONS
    for penalty in PENALTIES:
        factors = fit(0, penalty)
        products = factors.of_training_rows(held)
        agreement = products * residuals[held, 0]
        deviations = agreement.sum() / (np.linalg.norm(agreement) + 1e-30)
        if deviations > to_beat:
            best = penalty, factors
            to_beat = deviations
        elif best or products.std() > 0.1 * residuals[held, 0].std():
            break  # A lighter penalty would only fit more noise.
    if best is None:
        return []
    penalty, first = best
    return [first, *(fit(subset, penalty) for subset in range(1, subsets.shape[1]))]


def _alternate(
    keys: tuple[GridKey, GridKey], residuals: np.ndarray, weights: np.ndarray, penalty: float
) -> Factors:
    """Alternating least squares (Koren, Bell and Volinsky, 2009)."""
    first, second = keys
    is_used = (weights > 0) & (first.training < first.count) & (second.training < second.count)
    cells = first.training[is_used], second.training[is_used]
    shape = first.count + 1, second.count + 1
    scale = np.sqrt(np.average(residuals**2, weights=weights)) or 1.0
    counts = sparse.csr_array((weights[is_used], cells), shape, np.float32)
    sums = sparse.csr_array(((weights * residuals / scale)[is_used], cells), shape, np.float32)

    # A few power iterations start it near the strongest interactions.
    right = np.random.default_rng(0).normal(size=(shape[1], RANK)).astype(np.float32)
    for _ in range(3):
        right = np.linalg.qr(sums.T @ (sums @ right))[0]
    right *= np.float32(0.3 * np.sqrt(len(right)))
    for _ in range(SWEEPS):
        left = _least_squares(counts, sums, right, penalty)
        right = _least_squares(counts.T, sums.T, left, penalty)
    return Factors(keys, (left * np.float32(scale), right))


def _least_squares(
    counts: sparse.sparray, sums: sparse.sparray, others: np.ndarray, penalty: float
) -> np.ndarray:
    outer = (others[:, :, None] * others[:, None, :]).reshape(len(others), -1)
    grams = (counts @ outer).reshape(-1, RANK, RANK) + penalty * np.eye(RANK, dtype=np.float32)
    return np.linalg.solve(grams, (sums @ others)[:, :, None])[:, :, 0]
