"""The default run: our ensemble and, beside it, what simpler methods make of the same trials."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..errors import UserError
from ..learners.export import NO_LIMIT
from ..learners.family import Configuration, Workload
from ..options import SearchOptions
from ..runtime.blend import Blend
from ..search import costs
from ..search.budget import MOST_RATE_MULTIPLIER, MOST_UNTUNED_SHARE
from ..search.loop import Search
from ..selection.choice import CandidateSpec, Choice
from ..selection.ensemble import regularised_ensemble
from ..selection.pool import Pool, Rule
from .compact import compact_boosters, compact_share
from .member_search import ENSEMBLE, STAGE, MemberSearch
from .method import Searched, untuned
from .paper_blends import CONFIGURATIONS, PAPER_BLENDS
from .portfolio import compact_portfolio, portfolio


def ensemble_only(search: Search, options: SearchOptions, workload: Workload) -> Searched:
    members = MemberSearch(search, _first_configurations(search, workload), options.max_depth)

    def reserve() -> float:
        return search.finals_seconds(members.ensemble.trials) if members.ensemble else 0

    search.run(STAGE, members, reserve=reserve)
    return Searched(search, [ENSEMBLE])


def ensemble_and_comparisons(
    search: Search, options: SearchOptions, workload: Workload
) -> Searched:
    plain = untuned(max_depth=options.max_depth)
    first = _first_configurations(search, workload)
    if plain.family in search.families:
        # After one that can stop early, should the budget be too short; last, if it is known to be.
        first.insert(len(first) if _is_too_slow(plain, search, workload) else 1, plain)
    members = MemberSearch(search, first, options.max_depth)

    def reserve() -> float:
        return _reserve(search, members.ensemble, plain)

    share = compact_share(search)
    search.run(STAGE, members, 1 - share, reserve)
    specs = [ENSEMBLE]
    if share and members.ensemble:
        compact = compact_boosters(search, members.ensemble, options, workload, reserve)
        search = compact.search
        specs += compact.specs
    rows = search.problem.rows
    # Negative weights would break constraints and quantiles, and could give negative counts.
    is_plain = not (rows.monotone or rows.loss.quantiles or rows.target.form == "positive")
    blends = [spec for spec in PAPER_BLENDS if is_plain or spec.name != "stacked"]
    specs += [
        CandidateSpec("traditional", lambda t: t.family == "xgboost" and t.configuration != plain),
        CandidateSpec("untuned", lambda trial: trial.configuration == plain),
        *(replace(spec, rule=partial(from_shortlist, spec.rule)) for spec in blends),
    ]
    return Searched(search, specs)


def shortlist(pool: Pool, draw: int) -> np.ndarray:
    """The trials from which a default run makes the paper's blends.

    A family that earns no weight in the ensemble is not worth a final fit. These blends' weights
    are not regularised, so as in the paper they choose among a few trials of each family.
    """
    weights = pool.choose(regularised_ensemble, draw).weights
    families = {"xgboost", *pool.families[np.flatnonzero(weights)]}
    firsts = [np.flatnonzero(pool.families == family)[:CONFIGURATIONS] for family in families]
    return np.sort(np.concatenate(firsts))


def from_shortlist(rule: Rule, pool: Pool, draw: int) -> Blend:
    """Each resample has its own shortlist, or the score would be flattered by the table's."""
    members = shortlist(pool, draw)
    blend = rule(*pool.narrowed(members, draw))
    return replace(blend, weights=pool.spread(members, blend.weights))


def _is_too_slow(plain: Configuration, search: Search, workload: Workload) -> bool:
    """Untuned XGBoost cannot stop early, and each round has a tree for each class."""
    if workload.rate_multiplier == MOST_RATE_MULTIPLIER:
        return True
    seconds = costs.growth_seconds(search.problem, plain.params["trees"])
    return bool(search.budget.seconds) and seconds > MOST_UNTUNED_SHARE * search.budget.effort


def _first_configurations(search: Search, workload: Workload) -> list[Configuration]:
    families = search.families.values()
    usual = portfolio(families, workload, search.problem.sampled)
    if not usual:
        raise UserError(f"None of the families {list(search.families)} can be trained here.")
    if search.limit == NO_LIMIT:
        return usual
    # The effects of texts and ids may fill a limit by themselves. The first trial shows if they do.
    first, *others = map(_without_effects, usual)
    return [usual[0], first, *compact_portfolio(families, workload), *others]


def _without_effects(configuration: Configuration) -> Configuration:
    params = {name: value for name, value in configuration.params.items() if name != "effects"}
    return replace(configuration, params=params)


def _reserve(search: Search, ensemble: Choice | None, plain: Configuration) -> float:
    """The seconds for the ensemble's final fits, and for those that only comparisons need."""
    if ensemble is None:
        return 0
    trials = ensemble.pool.trials
    compared = [trial for trial in trials if trial.configuration == plain]
    for family in set(ensemble.pool.families[shortlist(ensemble.pool, 0)]):
        own = [trial for trial in trials if trial.family == family]
        compared.append(min(own, key=lambda trial: trial.loss))
    return search.budget.with_comparisons(
        essential_seconds=search.finals_seconds(ensemble.trials),
        all_seconds=search.finals_seconds([*ensemble.trials, *compared]),
    )
