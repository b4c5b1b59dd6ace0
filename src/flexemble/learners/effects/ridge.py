"""Ridge regression on a sparse design, in which each group of weights finds its own penalty."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from .blocks import Block

# Predictions settle long before the weights do. Forty steps gained nothing on held-out rows.
MOST_STEPS = 16
TUNING_STEPS = 8
TOLERANCE = 3e-3  # Of the first residual, at which fewer steps do.
PENALTY_RANGE = (1e-2, 1e6)


class Ridge:
    def __init__(self, blocks: Sequence[Block], row_weights: np.ndarray) -> None:
        self.blocks = blocks
        self._row_weights = row_weights.astype(np.float32)[:, None]
        self._matrix = sparse.hstack([block.matrix for block in blocks], format="csr")
        self._columns = _slices([block.matrix.shape[1] for block in blocks])
        self._weights = _slices([len(block.groups) for block in blocks])
        self._group_ends = np.cumsum([len(block.penalties) for block in blocks])
        self._groups = np.concatenate(
            [
                block.groups + end - len(block.penalties)
                for block, end in zip(blocks, self._group_ends, strict=True)
            ]
        )
        squares = self._matrix.power(2).T @ self._row_weights
        self._diagonal = np.vstack(
            [
                block.collect_squares(squares[own])
                for block, own in zip(blocks, self._columns, strict=True)
            ]
        )

    def tune(self, targets: np.ndarray, rounds: int) -> np.ndarray:
        """Move the blocks' penalties towards the greatest evidence, and return the residuals.

        The update is MacKay's (1992): a group's variance is the sum of its squared weights over
        the number of them that the rows determine. That number is a trace, which is estimated
        from the fit to one random probe (Hutchinson, 1989).
        """
        count = targets.shape[1]
        signs = np.random.default_rng(0).choice([-1, 1], (len(self._groups), 1)).astype(np.float32)
        solved = None
        for _ in range(rounds):
            by_group = np.concatenate([block.penalties for block in self.blocks])
            penalties = by_group.astype(np.float32)[self._groups, None]
            roots = np.sqrt(penalties)
            wanted = np.hstack([targets, self._predict(signs / roots)])
            solved = self._solve(wanted, self._row_weights, penalties, TUNING_STEPS, solved)
            weights, probed = np.hsplit(solved, [count])
            determined = self._by_group((signs * roots * probed)[:, 0]).clip(min=0.5)
            residuals = targets - self._predict(weights)
            # Where the weights could fit every row, what is left says little about the noise.
            free_rows = max(len(targets) - determined.sum(), len(targets) / 20)
            noise = (self._row_weights * residuals**2).sum() / free_rows
            spreads = self._by_group((weights**2).sum(axis=1)) / determined
            tuned = np.clip(noise / (spreads + 1e-30), *PENALTY_RANGE)
            for block, own in zip(self.blocks, np.split(tuned, self._group_ends), strict=False):
                block.penalties = own
        return residuals

    def fit(self, targets: np.ndarray, subsets: np.ndarray) -> dict[Block, np.ndarray]:
        """For each block, (weights, subsets, outputs): one fit on each subset of the rows.

        `subsets` is (rows, subsets). Fitted together, they share each pass over the design.
        """
        shape = subsets.shape[1], targets.shape[1]
        row_weights = np.repeat(subsets * self._row_weights, targets.shape[1], axis=1)
        targets = np.tile(targets, shape[0])
        by_block = [block.final_penalties(targets, row_weights) for block in self.blocks]
        # From zero: a start from the fit to all rows would leave a trace of those held out.
        weights = self._solve(
            targets, row_weights, np.vstack(by_block, dtype=np.float32), MOST_STEPS
        )
        owned = zip(self.blocks, self._weights, strict=True)
        return {block: weights[own].reshape(-1, *shape) for block, own in owned}

    def _solve(
        self,
        targets: np.ndarray,
        row_weights: np.ndarray,
        penalties: np.ndarray,
        steps: int,
        start: np.ndarray | None = None,
    ) -> np.ndarray:
        """Conjugate gradients on the normal equations, for every column of `targets` at once."""

        def curvature(weights: np.ndarray) -> np.ndarray:
            return self._gradient(row_weights * self._predict(weights)) + penalties * weights

        scales = 1 / (self._diagonal + penalties)
        residual = self._gradient(row_weights * targets)
        enough = TOLERANCE**2 * _dots(residual, scales * residual)
        weights = np.zeros_like(residual)
        if start is not None:
            weights += start
            residual -= curvature(start)
        direction = scales * residual
        size = _dots(residual, direction)
        for _ in range(steps):
            if (size <= enough).all():
                break
            change = curvature(direction)
            step = size / (_dots(direction, change) + 1e-30)
            weights += step * direction
            residual -= step * change
            scaled = scales * residual
            last_size = size
            size = _dots(residual, scaled)
            direction = scaled + size / (last_size + 1e-30) * direction
        return weights

    def _predict(self, weights: np.ndarray) -> np.ndarray:
        owned = zip(self.blocks, self._weights, strict=True)
        return self._matrix @ np.vstack([block.expand(weights[own]) for block, own in owned])

    def _gradient(self, errors: np.ndarray) -> np.ndarray:
        values = self._matrix.T @ errors
        owned = zip(self.blocks, self._columns, strict=True)
        return np.vstack([block.collect(values[own]) for block, own in owned])

    def _by_group(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._groups, values, self._group_ends[-1])


def _slices(sizes: list[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(np.cumsum([0, *sizes]))]


def _dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", first, second)
