"""The plans that end in a blend: the default ensemble, COWE and COWE-ITH."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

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

COMPARISON_SHARE = 0.12  # Of the budget, at most, for final fits that the ensemble does not need.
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
        # After one that can stop early, should the budget be too short; last, if it is known to be.
        first.insert(len(first) if search.problem.sampled else 1, plain)
    present, end = _Present(search), budget.end
    spare = COMPARISON_SHARE * (options.seconds or 0) * (options.method == "auto")
    budget.end = lambda: end() - present.refit_seconds(plain, spare)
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
    compared = [
        replace(entry, choice=partial(Pool.from_shortlist, choice=entry.choice))
        for entry in COMPARISONS
    ]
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
        self._compared: set[str] = set()  # The families of the comparisons.

    def weights(self) -> list[tuple[Trial, float]]:
        search = self._search
        trials = search.complete()
        if len(trials) != self._count:
            pool = Pool(search.problem, trials, search.problem.scored.weights[None], search.limit)
            pairs = zip(trials, pool.ensemble(0).weights, strict=True)
            self._weights, self._count = [(t, w) for t, w in pairs if w], len(trials)
            self._compared = {trials[member].recipe.family for member in pool.shortlist(0)}
        return self._weights

    def refit_seconds(self, plain: Recipe, spare: float) -> float:
        """The time for the ensemble's final fits, and up to `spare` for the others'."""
        search = self._search
        members, trials = [trial for trial, _ in self.weights()], search.complete()
        ranked = sorted(trials, key=lambda trial: -trial.loss)
        best = {t.recipe.family: t for t in ranked if t.recipe.family in self._compared}
        others = [*best.values(), *(trial for trial in trials if trial.recipe == plain)]
        least = search.final_seconds(members)
        return min(search.final_seconds([*members, *others]), least + spare)
