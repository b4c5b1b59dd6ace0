"""Temperature scaling: averaging members' probabilities makes them timid, and this undoes it."""

import numpy as np

EXPONENT_RANGE = (0.6, 2.0)  # Further from one, it is fitting a few confident rows.
PRIOR_ROWS = 15.0  # The pull towards an exponent of one.
NEWTON_STEPS = 4


def best_temperature(y: np.ndarray, probabilities: np.ndarray, row_weights: np.ndarray) -> float:
    """The temperature with the least log loss. Probabilities are raised to its inverse."""
    logs = np.log(probabilities)
    own = logs[np.arange(len(y)), y]
    exponent = 1.0
    for _ in range(NEWTON_STEPS):
        shares = np.exp(exponent * logs)
        shares /= shares.sum(axis=1, keepdims=True)
        mean = (shares * logs).sum(axis=1)
        variance = (shares * logs**2).sum(axis=1) - mean**2
        gradient = row_weights @ (mean - own) + PRIOR_ROWS * (exponent - 1)
        hessian = row_weights @ variance + PRIOR_ROWS
        exponent = float(np.clip(exponent - gradient / hessian, *EXPONENT_RANGE))
    return 1 / exponent
