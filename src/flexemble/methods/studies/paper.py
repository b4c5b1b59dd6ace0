"""The comparison of Shahhosseini, Hu and Pham (2019): its tables 3 and 4."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ...problem.folds import Fold
from ...runtime.blend import Blend
from ...search.trial import Trial
from ...selection.pool import Pool
from ..paper import MIXED, PaperSearch
from ..paper_blends import CONFIGURATIONS, PAPER_BLENDS, tuned_alone, tuned_together
from .protocol import Protocol, StudyResult, run

SAMPLERS = ("grid", "random", "tpe")
REPEATS = 5


class SamplerResult(NamedTuple):
    scores: dict[str, float]  # On held-out rows, for each learner and each blend.
    alone: list[Trial]  # Each learner's best trial.
    together: list[Trial]  # Each learner's trial in COWE-ITH.


def ensembles(
    protocol: Protocol, trials: int = CONFIGURATIONS * len(MIXED), repeats: int = REPEATS
) -> StudyResult:
    """Each learner and each blend on held-out rows, and the configurations chosen for them."""
    scores = []
    configurations = []
    for repeat in range(repeats):
        results = compare(protocol, protocol.hold_out(repeat), SAMPLERS, trials, repeat)
        for sampler, result in results.items():
            where = {"sampler": sampler, "repeat": repeat + 1}
            scores.append({**where, **result.scores})
            for alone, together in zip(result.alone, result.together, strict=True):
                tuned = {"tuned_alone": _as_text(alone), "tuned_jointly": _as_text(together)}
                configurations.append({**where, "learner": alone.family, **tuned})
    by_repeat = pd.DataFrame(scores)
    means = by_repeat.drop(columns="repeat").groupby("sampler", sort=False).mean()
    figure = Figure((10, 4), layout="constrained")
    means.T.plot.bar(ax=figure.subplots(), ylabel=f"held-out {protocol.metric.name}", rot=0)
    tables = {
        "scores": means.reset_index(),
        "scores_by_repeat": by_repeat,
        "configurations": pd.DataFrame(configurations),
    }
    return StudyResult(tables, {"scores": figure})


def compare(
    protocol: Protocol, split: Fold, samplers: Sequence[str], trials: int, repeat: int
) -> dict[str, SamplerResult]:
    """One split's results by sampler. The samplers share folds, and so their forests' trees."""
    search = protocol.cross_validation(1, split.train)
    pools = {}
    for sampler in samplers:
        strategy = PaperSearch(sampler, protocol.seed + repeat, trials)
        run(search, sampler, strategy, strategy.trials)
        pools[sampler] = Pool(search.problem, search.history.complete(sampler))

    chosen = [
        pool.trials[member].configuration
        for pool in pools.values()
        for member in np.union1d(tuned_alone(pool, 0), tuned_together(pool, 0))
    ]
    refitted = {trial.configuration.key: trial for trial in protocol.rescore(split, chosen)}
    return {
        sampler: SamplerResult(
            scores=_held_out_scores(protocol, split, pool, refitted),
            alone=[pool.trials[member] for member in tuned_alone(pool, 0)],
            together=[pool.trials[member] for member in tuned_together(pool, 0)],
        )
        for sampler, pool in pools.items()
    }


def _held_out_scores(
    protocol: Protocol, split: Fold, pool: Pool, refitted: dict[str, Trial]
) -> dict[str, float]:
    blends = {
        pool.trials[member].family: Blend(pool.spread([member], [1.0]))
        for member in tuned_alone(pool, 0)
    }
    blends |= {spec.name: pool.choose(spec.rule) for spec in reversed(PAPER_BLENDS)}
    test = protocol.rows.take(split.valid)
    scores = {}
    for name, blend in blends.items():
        members = np.flatnonzero(blend.weights).tolist()
        keys = [pool.trials[member].configuration.key for member in members]
        outputs = [np.asarray(refitted[key].scores.outputs) for key in keys]
        blended = replace(blend, weights=tuple(np.take(blend.weights, members))).apply(outputs)
        loss = protocol.metric.loss(test.y, blended, test.weights, blend.threshold)
        scores[name] = protocol.score(loss)
    return scores


def _as_text(trial: Trial) -> str:
    return json.dumps({name: float(f"{trial.params[name]:.4g}") for name in MIXED[trial.family]})
