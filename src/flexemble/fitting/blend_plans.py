"""The plans that end in a blend: the default ensemble, COWE and COWE-ITH."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..ensemble.choices import Pool
from ..ensemble.paper import CONFIGURATIONS, MIXED, PaperSearch
from ..ensemble.portfolio import Portfolio
from ..ensemble.strategy import MemberSearch
from ..evaluation.fit import Cost
from ..options import SearchOptions
from ..search.loop import Search
from ..search.space import Space
from ..search.trial import Recipe, Trial
from .plan import Budget, Entry, of_stage, untuned

_MEMBERS = of_stage("members")
COMPARISONS = [
    Entry("cowe-ith", _MEMBERS, Pool.cowe_ith),
    Entry("cowe", _MEMBERS, Pool.cowe),
    Entry("stacked", _MEMBERS, Pool.stacked),
    Entry("average", _MEMBERS, Pool.average),
]


def paper_plan(budget: Budget, options: SearchOptions) -> list[Entry]:
    each = -(-options.trials // len(MIXED)) if options.trials else CONFIGURATIONS
    budget.spend("members", PaperSearch(options.sampler, options.seed, each, options.max_depth))
    return COMPARISONS


def ensemble_plan(
    budget: Budget, options: SearchOptions, haste: float, custom: Mapping[str, Space]
) -> list[Entry]:
    search, plain = budget.search, untuned(max_depth=options.max_depth)
    portfolio = Portfolio(search.problem, haste)
    first = portfolio.recipes()
    if search.limit != Cost():
        first[1:1] = portfolio.frugal_recipes()
    first[:0] = [Recipe(family, {}) for family in custom]
    if options.method == "auto":
        first.insert(0, plain)
    present, end = _Present(search), budget.end
    budget.end = lambda: end() - present.refit_seconds(options.method == "auto")
    timed = options.trials is None
    budget.spend(
        "members", MemberSearch(portfolio, first, custom, present.weights, options.max_depth, timed)
    )

    def tuned(family: str) -> Entry:
        name = "traditional" if family == "xgboost" else family
        return Entry(name, lambda t: t.recipe.family == family and t.recipe.key != plain.key)

    ensemble = Entry("ensemble", _MEMBERS, Pool.ensemble)
    if options.method != "auto":
        return [ensemble]
    # A family that earns no weight is not worth a final fit just to join the comparisons.
    families = present.families()
    compared = [replace(e, admits=lambda t: t.recipe.family in families) for e in COMPARISONS]
    boosters = [tuned("flexible"), tuned("xgboost")]
    return [
        ensemble,
        *boosters,
        Entry("untuned", lambda t: t.recipe.key == plain.key),
        *compared,
    ]


class _Present:
    """The ensemble that the trials so far would make."""

    def __init__(self, search: Search) -> None:
        self._search, self._count = search, 0
        self._weights: list[tuple[Trial, float]] = []

    def weights(self) -> list[tuple[Trial, float]]:
        search = self._search
        trials = search.complete()
        if len(trials) != self._count:
            pool = Pool(search.problem, trials, search.problem.scored.weights[None], search.limit)
            pairs = zip(trials, pool.ensemble(0).weights, strict=True)
            self._weights, self._count = [(t, w) for t, w in pairs if w], len(trials)
        return self._weights

    def families(self) -> set[str]:
        return {"xgboost", "flexible", *(trial.recipe.family for trial, _ in self.weights())}

    def refit_seconds(self, comparisons: bool) -> float:
        """The time that fitting the leaderboard's members on every row would take."""
        needed = {trial.number: trial for trial, _ in self.weights()}
        if comparisons:
            families, trials = self.families(), self._search.complete()
            needed.update({trial.number: trial for trial in trials[:1]})  # The untuned booster.
            ranked = sorted(
                (t for t in trials if t.recipe.family in families), key=lambda t: -t.loss
            )
            needed.update({t.number: t for t in {t.recipe.family: t for t in ranked}.values()})
        seconds = np.array([0, *map(self._search.refit_seconds, needed.values())])
        return max(seconds.max(), (seconds + 0.15).sum() / self._search.workers.count)
