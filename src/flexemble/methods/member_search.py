"""The default ensemble's search: a portfolio, then neighbours of the members that earn weight."""

from collections.abc import Iterable

import numpy as np

from ..learners.family import SHARED_PARAMETERS, Configuration
from ..learners.space import Choice as OneOf
from ..learners.space import mutate
from ..search.loop import Search
from ..search.strategies import MOST_REPEATS, Listed
from ..search.trial import Proposal, Trial
from ..selection.choice import CandidateSpec, Choice, of_stage
from ..selection.ensemble import regularised_ensemble
from ..selection.pool import Pool

STAGE = "members"
ENSEMBLE = CandidateSpec("ensemble", of_stage(STAGE), regularised_ensemble)
EXPLORATION = 0.25  # The share of proposals that start from a family's best, weighted or not.
MOST_TRIALS = 300  # Beyond this, more members only give the weights more to overfit.
PATIENCE = 30  # Trials that earn no weight, beyond as many as it took to find the last that did.
TRIAL_OVERHEAD_SECONDS = 0.3  # Keeps the very cheapest members from getting all the proposals.


class MemberSearch:
    """In a timed search, cheap members are favoured, and it ends once the ensemble has settled."""

    def __init__(
        self, search: Search, first: Iterable[Configuration], max_depth: int | None
    ) -> None:
        self._search = search
        self._max_depth = max_depth
        self._is_timed = search.budget.seconds is not None
        self._listed = Listed(map(self._within_depth, first))
        self._rng = np.random.default_rng(search.problem.seed)
        self._spaces = {
            name: family.search_space(search.problem.rows)
            for name, family in search.families.items()
        }
        self._best_of_family: dict[str, Trial] = {}
        self._tried: set[str] = set()
        self._pooled: list[int] = []
        self._ensemble: Choice | None = None

    @property
    def ensemble(self) -> Choice | None:
        """What the trials so far would make."""
        trials = self._search.history.complete(STAGE)
        # Their count would not do: once predictions fill their memory, one leaves as one comes.
        numbers = [trial.number for trial in trials]
        if numbers != self._pooled:
            self._pooled = numbers
            pool = Pool(self._search.problem, trials, limit=self._search.limit)
            self._ensemble = Choice(ENSEMBLE, pool)
        return self._ensemble

    def ask(self) -> Proposal | None:
        proposal = self._listed.ask() or self._neighbour()
        if proposal:
            self._tried.add(proposal.configuration.key)
        return proposal

    def tell(self, trial: Trial) -> None:
        self._listed.tell(trial)
        self._tried.add(trial.configuration.key)
        best = self._best_of_family.get(trial.family)
        if trial.status == "complete" and (best is None or trial.loss < best.loss):
            self._best_of_family[trial.family] = trial

    def _neighbour(self) -> Proposal | None:
        ensemble = self.ensemble
        if ensemble is None or (self._is_timed and self._has_settled(ensemble)):
            return None
        parents, odds = self._parents(ensemble)
        if not parents:
            return None
        for _ in range(MOST_REPEATS):
            parent = parents[self._rng.choice(len(parents), p=odds / odds.sum())]
            space = self._spaces[parent.family]
            values = dict(parent.params)
            for name in SHARED_PARAMETERS.keys() & space.keys() - values.keys():
                if isinstance(dimension := space[name], OneOf):  # Its first option is the default.
                    values[name] = dimension.options[0]
            params = mutate(space, values, self._rng)
            child = self._within_depth(Configuration(parent.family, params))
            if child.key not in self._tried:
                return Proposal(child)
        return None

    def _has_settled(self, ensemble: Choice) -> bool:
        newest_member = max(trial.number for trial in ensemble.trials)
        return len(self._tried) >= min(2 * newest_member + PATIENCE, MOST_TRIALS)

    def _parents(self, ensemble: Choice) -> tuple[list[Trial], np.ndarray]:
        """The trials to vary, and how likely each is to be drawn."""
        best = self._best_of_family.values()
        shares = [(trial, EXPLORATION / len(best)) for trial in best]
        shares += [
            (trial, weight * (1 - EXPLORATION))
            for trial, weight in zip(ensemble.pool.trials, ensemble.blend.weights, strict=True)
            if weight
        ]
        shares = [(trial, share) for trial, share in shares if self._spaces[trial.family]]
        parents = [trial for trial, _ in shares]
        odds = np.array([share for _, share in shares])
        if self._is_timed:
            odds /= np.sqrt([trial.seconds + TRIAL_OVERHEAD_SECONDS for trial in parents])
        return parents, odds

    def _within_depth(self, configuration: Configuration) -> Configuration:
        family = self._search.families[configuration.family]
        params = family.no_deeper_than(configuration.params, self._max_depth)
        return Configuration(configuration.family, params)
