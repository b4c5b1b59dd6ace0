"""Samplers over the unit cube. Each can be told of points that it did not propose."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np


class Sampler(Protocol):
    def ask(self) -> np.ndarray: ...

    def tell(self, point: np.ndarray, loss: float) -> None: ...


class RandomSampler:
    def __init__(self, dimensions: int, rng: np.random.Generator) -> None:
        self._dimensions = dimensions
        self._rng = rng

    def ask(self) -> np.ndarray:
        return self._rng.random(self._dimensions)

    def tell(self, point: np.ndarray, loss: float) -> None:
        """Random search learns nothing."""


class Tpe:
    """hyperopt's tree of Parzen estimators, which has no ask-and-tell interface of its own."""

    def __init__(self, dimensions: int, rng: np.random.Generator, startup: int = 20) -> None:
        import hyperopt

        self._hyperopt = hyperopt
        self._rng = rng
        self._startup = startup
        self._names = [f"x{index}" for index in range(dimensions)]
        self._domain = hyperopt.Domain(None, [hyperopt.hp.uniform(n, 0, 1) for n in self._names])
        self._trials = hyperopt.Trials()

    def ask(self) -> np.ndarray:
        self._trials.refresh()
        ids = self._trials.new_trial_ids(1)
        seed = int(self._rng.integers(2**31))
        (document,) = self._hyperopt.tpe.suggest(
            ids, self._domain, self._trials, seed, n_startup_jobs=self._startup, verbose=False
        )
        return np.array([document["misc"]["vals"][name][0] for name in self._names])

    def tell(self, point: np.ndarray, loss: float) -> None:
        ids = self._trials.new_trial_ids(1)
        misc = {
            "tid": ids[0],
            "cmd": self._domain.cmd,
            "idxs": dict.fromkeys(self._names, ids),
            "vals": {name: [unit] for name, unit in zip(self._names, point, strict=True)},
        }
        result = {"status": self._hyperopt.STATUS_OK, "loss": loss}
        (document,) = self._trials.new_trial_docs(ids, [None], [result], [misc])
        document["state"] = self._hyperopt.JOB_STATE_DONE
        self._trials.insert_trial_doc(document)


class Cma:
    """Some good guesses, then CMA-ES from the best. A generation is the next few told."""

    def __init__(
        self, guesses: Sequence[np.ndarray], spread: float, rng: np.random.Generator
    ) -> None:
        self._unasked = list(guesses)
        self._untold = {tuple(guess) for guess in guesses}
        self._spread = spread
        self._rng = rng
        self._least_loss = np.inf
        self._restart(guesses[0])

    def _restart(self, mean: np.ndarray) -> None:
        self._mean = np.clip(mean, 0, 1)
        self._seed = int(self._rng.integers(2**31))
        self._told: list[tuple[np.ndarray, float]] = []
        vars(self).pop("_cma", None)

    @cached_property
    def _cma(self) -> Any:
        """Made once the guesses run out, as the import would keep the workers idle for a second."""
        import cmaes

        # A diagonal covariance learns faster where trials are few for the dimensions.
        kind = cmaes.SepCMA if len(self._mean) > 12 else cmaes.CMA
        return kind(mean=self._mean, sigma=self._spread, seed=self._seed)

    def ask(self) -> np.ndarray:
        return self._unasked.pop(0) if self._unasked else self._cma.ask()

    def tell(self, point: np.ndarray, loss: float) -> None:
        leads = loss < self._least_loss
        self._least_loss = min(loss, self._least_loss)
        if tuple(point) in self._untold:  # A slow guess can come in long after the others.
            self._untold.remove(tuple(point))
            if leads:
                self._restart(point)
            return
        # Values are clipped to the cube, and this penalty keeps the search from drifting past it.
        outside = float(np.sum((point - np.clip(point, 0, 1)) ** 2))
        self._told.append((point, loss * (1 + 0.01 * outside)))
        if len(self._told) == self._cma.population_size:
            told = self._told
            self._told = []
            self._cma.tell(told)
            if self._cma.should_stop():
                self._restart(min(told, key=lambda pair: pair[1])[0])
