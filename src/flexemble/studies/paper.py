"""The comparison of Shahhosseini, Hu and Pham (2019): its tables 3 and 4."""

import json
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..ensemble.choices import Pool
from ..ensemble.paper import CONFIGURATIONS, MIXED, PaperSearch
from ..evaluation.fit import Cost
from ..evaluation.problem import Fold
from ..fitting.blend_plans import COMPARISONS
from ..model import Blend
from ..search.trial import Trial
from .bench import Bench, Findings, run

SAMPLERS = ("grid", "random", "tpe")
REPEATS = 5


def ensembles(
    bench: Bench, trials: int = CONFIGURATIONS * len(MIXED), repeats: int = REPEATS
) -> Findings:
    """Each learner and each blend on held-out rows, and the configurations chosen for them."""
    scores, configurations = [], []
    for repeat, sampler in product(range(repeats), SAMPLERS):
        held_out, alone, together = compare(bench, bench.hold_out(repeat), sampler, trials, repeat)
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


def compare(
    bench: Bench, split: Fold, sampler: str, trials: int, repeat: int
) -> tuple[dict[str, float], list[Trial], list[Trial]]:
    """One split's held-out scores, and each learner's best trial alone and in COWE-ITH."""
    search, each = bench.cross_validation(1, split.train), -(-trials // len(MIXED))
    strategy = PaperSearch(sampler, bench.seed + repeat, each, exact=True)
    found = run(search, "members", strategy, each * len(MIXED))
    pool = Pool(search.problem, found, search.problem.scored.weights[None], Cost())
    alone, together = pool.tuned_alone(0), pool.tuned_together(0)
    blends = {found[m].recipe.family: Blend(tuple(np.eye(len(found))[m])) for m in alone}
    blends.update({entry.name: entry.choice(pool, 0) for entry in reversed(COMPARISONS)})

    used = np.union1d(alone, together)
    refitted = bench.rescore(split, [found[member].recipe for member in used])
    outputs = [trial.scores.outputs for trial in refitted if trial.scores.outputs is not None]
    test, scores = bench.rows.take(split.valid), {}
    for name, blend in blends.items():
        blend = Blend(tuple(np.array(blend.weights)[used]), blend.intercept, 1, blend.threshold)
        loss = bench.metric.loss(test.y, blend.apply(outputs), test.weights, blend.threshold)
        scores[name] = bench.score(loss)
    return scores, [found[m] for m in alone], [found[m] for m in together]


def _tuned(trial: Trial) -> str:
    values = {name: trial.recipe.params[name] for name in MIXED[trial.recipe.family]}
    return json.dumps({name: float(f"{value:.4g}") for name, value in values.items()})
