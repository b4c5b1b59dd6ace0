"""The comparison of Shahhosseini, Hu and Pham (2019): its tables 3 and 4."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..ensemble.choices import Pool
from ..ensemble.paper import CONFIGURATIONS, MIXED, PaperSearch
from ..evaluation.fit import Cost
from ..fitting.blend_plans import COMPARISONS
from ..problem.problem import Fold
from ..runtime.blend import Blend
from ..search.trial import Trial
from .bench import Bench, Findings, run

SAMPLERS = ("grid", "random", "tpe")
REPEATS = 5


def ensembles(
    bench: Bench, trials: int = CONFIGURATIONS * len(MIXED), repeats: int = REPEATS
) -> Findings:
    """Each learner and each blend on held-out rows, and the configurations chosen for them."""
    scores, configurations = [], []
    for repeat in range(repeats):
        compared = compare(bench, bench.hold_out(repeat), SAMPLERS, trials, repeat)
        for sampler, (held_out, alone, together) in compared.items():
            scores.append({"sampler": sampler, "repeat": repeat + 1, **held_out})
            configurations += [
                (sampler, repeat + 1, own.recipe.family, _tuned(own), _tuned(joint))
                for own, joint in zip(alone, together, strict=True)
            ]
    by_repeat = pd.DataFrame(scores)
    means = by_repeat.drop(columns="repeat").groupby("sampler", sort=False).mean()
    figure = Figure((10, 4), layout="constrained")
    means.T.plot.bar(ax=figure.subplots(), ylabel=f"held-out {bench.metric.name}", rot=0)
    columns = ["sampler", "repeat", "learner", "tuned_alone", "tuned_jointly"]
    tables = {"scores": means.reset_index(), "scores_by_repeat": by_repeat}
    tables["configurations"] = pd.DataFrame(configurations, columns=columns)
    return Findings(tables, {"scores": figure})


class Comparison(NamedTuple):
    scores: dict[str, float]  # On held-out rows, for each learner and each blend.
    alone: list[Trial]  # Each learner's best trial.
    together: list[Trial]  # Each learner's trial in COWE-ITH.


def compare(
    bench: Bench, split: Fold, samplers: Sequence[str], trials: int, repeat: int
) -> dict[str, Comparison]:
    """One split's results by sampler. The samplers share folds, and so their forests' trees."""
    search, each = bench.cross_validation(1, split.train), -(-trials // len(MIXED))
    choices = {}
    for sampler in samplers:
        strategy = PaperSearch(sampler, bench.seed + repeat, each, saved=False)
        run(search, sampler, strategy, each * len(MIXED))
        weightings = search.problem.scored.weights[None]
        pool = Pool(search.problem, search.complete(sampler), weightings, Cost())
        choices[sampler] = pool, pool.tuned_alone(0), pool.tuned_together(0)

    chosen = [pool.trials[m] for pool, *members in choices.values() for m in np.union1d(*members)]
    refitted = bench.rescore(split, [trial.recipe for trial in chosen])
    outputs = {t.recipe.key: t.scores.outputs for t in refitted if t.scores.outputs is not None}
    test, compared = bench.rows.take(split.valid), {}
    for sampler, (pool, alone, together) in choices.items():
        found, used, scores = list(pool.trials), np.union1d(alone, together), {}
        blends = {found[m].recipe.family: Blend(tuple(np.eye(len(found))[m])) for m in alone}
        blends.update({entry.name: entry.choice(pool, 0) for entry in reversed(COMPARISONS)})
        for name, blend in blends.items():
            blend = replace(blend, weights=tuple(np.array(blend.weights)[used]))
            blended = blend.apply([outputs[found[member].recipe.key] for member in used])
            loss = bench.metric.loss(test.y, blended, test.weights, blend.threshold)
            scores[name] = bench.score(loss)
        compared[sampler] = Comparison(
            scores, *([found[m] for m in ms] for ms in (alone, together))
        )
    return compared


def _tuned(trial: Trial) -> str:
    values = {name: trial.recipe.params[name] for name in MIXED[trial.recipe.family]}
    return json.dumps({name: float(f"{value:.4g}") for name, value in values.items()})
