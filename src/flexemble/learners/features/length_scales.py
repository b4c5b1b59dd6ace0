"""How far apart two rows are in each column, as a Gaussian process finds it."""

import numpy as np
from scipy import linalg, optimize

from .neighbours import squared_distances

SAMPLE_ROWS = 400  # The cost is cubic, and more rows barely move the scales.
MOST_EVALUATIONS = 22  # Stopping this early also keeps the scales from overfitting.


def fit_length_scales(matrix: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, float]:
    """Inverse length scales and noise that maximise the marginal likelihood of a sample.

    Rasmussen and Williams (2006), equation 5.9, for the Matérn 3/2 kernel with the signal's
    variance profiled out.
    """
    sample = np.random.default_rng(0).permutation(len(matrix))[:SAMPLE_ROWS]
    matrix = matrix[sample].astype(np.float64)
    targets = targets[sample]
    count, width = matrix.shape
    # A prior holds the scales together, the more so the more columns there are to overfit.
    prior_strength = min(4, 0.2 + 10 * width / count)

    def objective(logs: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log likelihood per row, and its gradient by the logs of scales and noise."""
        log_scales = logs[:-1]
        noise = np.exp(logs[-1])
        points = matrix * np.exp(log_scales)
        distances = np.sqrt(squared_distances(points, points))
        decay = np.exp(-distances)
        gram = (1 + distances) * decay
        gram[np.diag_indices(count)] += noise
        root = linalg.cholesky(gram, lower=True, check_finite=False)
        inverse = linalg.lapack.dpotri(root, lower=True)[0]
        inverse += np.tril(inverse, -1).T
        solved = inverse @ targets
        variance = (solved * targets).mean() + 1e-12
        loss = count / 2 * np.log(variance) + np.log(root.diagonal()).sum()

        by_gram = inverse - solved @ solved.T / (variance * targets.shape[1])
        by_noise = noise * np.trace(by_gram) / 2
        by_gram *= decay
        by_scale = (points * (by_gram @ points)).sum(axis=0) - by_gram.sum(axis=1) @ points**2

        deviations = log_scales - log_scales.mean()
        by_prior = deviations * prior_strength
        loss += by_prior @ deviations / 2
        return loss / count, np.append(by_scale + by_prior, by_noise) / count

    # Start where two random rows are about one length scale apart.
    typical = -0.5 * np.log(max(matrix.var(axis=0).sum(), 1e-6)) - 0.3
    start = np.append(np.full(width, typical), np.log(0.05))
    bounds = [(typical - 6, typical + 4)] * width + [(np.log(1e-7), np.log(30))]
    options = {"maxfun": MOST_EVALUATIONS, "ftol": 3e-4}
    logs = optimize.minimize(objective, start, jac=True, bounds=bounds, options=options).x
    return np.exp(logs[:-1]), float(np.exp(logs[-1]))
