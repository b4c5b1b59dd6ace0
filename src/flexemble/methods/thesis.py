"""The three booster searches of Ørebæk (2021): traditional, holistic and incremental."""

from typing import Any

import numpy as np

from ..learners.family import Workload
from ..learners.fit import Params
from ..learners.space import Space, gather, repeated
from ..options import SearchOptions
from ..search.loop import Search
from ..search.samplers import RandomSampler, Sampler, Tpe
from ..search.strategies import Sampling
from ..selection.choice import CandidateSpec, of_stage
from .booster_space import BoosterSpace, booster_space
from .booster_stages import COMPARISONS, run_stage, score_untuned
from .method import Searched

TRADITIONAL_SHARE = 1 / 3  # The thesis gives it half the trials of a flexible search.
MOST_UNGROUPED_TREES = 25  # With more, a value for every tree is too many for TPE.
USUAL_GROUPS = 8


def thesis_method(search: Search, options: SearchOptions, workload: Workload) -> Searched:
    space = booster_space(options, search.problem.rows)
    sampler = options.sampler or "tpe"
    rng = np.random.default_rng(options.seed)
    score_untuned(search, space)
    traditional = grouped_search(space, sampler, rng, groups=1)
    if options.method == "traditional":
        run_stage(search, "traditional", traditional)
        return Searched(search, COMPARISONS)

    run_stage(search, "traditional", traditional, TRADITIONAL_SHARE)
    if options.method == "holistic":
        stage = "holistic"
        groups = _group_count(space, options.tree_groups)
        run_stage(search, stage, grouped_search(space, sampler, rng, groups))
    else:
        stage = search_incrementally(search, space, sampler, rng)
    return Searched(search, [CandidateSpec(options.method, of_stage(stage)), *COMPARISONS])


def grouped_search(
    space: BoosterSpace, sampler: str, rng: np.random.Generator, groups: int
) -> Sampling:
    """The traditional search with one group of trees, and the holistic one with more."""
    dimensions: Space = repeated(space.ranges, groups) if groups > 1 else {**space.ranges}
    fixed = {**space.fixed, "published": True, "shape": "groups"}
    draws = _sampler(sampler, len(dimensions), rng)
    return Sampling("xgboost", dimensions, draws, lambda values: {**fixed, **gather(values)})


def search_incrementally(
    search: Search, space: BoosterSpace, sampler: str, rng: np.random.Generator
) -> str:
    """Tune each tree in turn, a stage for each. Returns the last stage's name."""
    # One round's rate cannot change the likeliest class, so there the first two go together.
    first = min(2, space.trees) if search.problem.rows.classes else 1
    frozen: Params = {}
    for trees in range(first, space.trees + 1):
        step = _next_trees(space, sampler, rng, frozen, trees)
        run_stage(search, f"incremental-{trees}", step, share=1 / (space.trees - trees + 1))
        if step.best:
            frozen = step.best.params
    return f"incremental-{space.trees}"


def _next_trees(
    space: BoosterSpace, sampler: str, rng: np.random.Generator, frozen: Params, trees: int
) -> Sampling:
    """Tunes the trees after those in `frozen`, up to `trees`."""
    dimensions = repeated(space.ranges, trees - frozen.get("trees", 0))

    def build(values: dict[str, Any]) -> Params:
        lists = {name: [*frozen.get(name, []), *new] for name, new in gather(values).items()}
        return {**space.fixed, "published": True, "trees": trees, **lists}

    return Sampling("xgboost", dimensions, _sampler(sampler, len(dimensions), rng), build)


def _group_count(space: BoosterSpace, asked: int | None) -> int:
    if asked:
        return min(asked, space.trees)
    return space.trees if space.trees <= MOST_UNGROUPED_TREES else USUAL_GROUPS


def _sampler(name: str, dimensions: int, rng: np.random.Generator) -> Sampler:
    return Tpe(dimensions, rng) if name == "tpe" else RandomSampler(dimensions, rng)
