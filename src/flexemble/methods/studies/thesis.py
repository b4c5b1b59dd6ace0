"""The five studies of Ørebæk (2021). `trials` is the largest search; the rest keep their ratios."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ...learners.boosting.schedule import expand
from ...learners.family import Configuration
from ...search.budget import Budget
from ...search.loop import Search
from ...search.strategies import Listed
from ...search.trial import Trial
from ..booster_space import (
    SCENARIOS,
    THESIS_TREES,
    USUAL_DEPTH,
    BoosterSpace,
    rounded,
    thesis_depth,
    thesis_ranges,
)
from ..thesis import grouped_search, search_incrementally
from .protocol import Protocol, StudyResult, best, run

REPEATS = 2
EXTREMES = 10  # The best and the worst schedules that are summarised.
Winners = dict[tuple[int, str], Trial]  # By scenario, and by T5, T6 or F5.


def flexibility(protocol: Protocol, trials: int = 2000) -> StudyResult:
    """Does flexibility pay? Five flexible trees against five and six traditional ones."""
    validated = _flexibility_winners(protocol, protocol.cross_validation(REPEATS), trials)
    split = protocol.hold_out()
    found = _flexibility_winners(protocol, protocol.cross_validation(REPEATS, split.train), trials)
    checked = protocol.rescore(split, [trial.configuration for trial in found.values()])
    tables = {
        "cross_validated": _flexibility_table(protocol, validated),
        "held_out": _flexibility_table(protocol, dict(zip(found, checked, strict=True))),
    }
    figure = Figure((10, 4), layout="constrained")
    for axes, title in zip(figure.subplots(1, 2, sharey=True), tables, strict=True):
        tables[title].plot.bar("scenario", ["T5", "T6", "F5"], ax=axes, rot=0)
        axes.set(title=title.replace("_", "-"), ylabel=protocol.metric.name)
    return StudyResult(tables, {"scores": figure})


def improvement_percent(scores: pd.DataFrame) -> pd.Series:
    """What flexibility gains, as a share of what a sixth tree does."""
    sixth_tree = (scores.T5 - scores.T6).replace(0, np.nan)
    return 100 * (scores.T5 - scores.F5) / sixth_tree


def approaches(protocol: Protocol, trials: int = 2000) -> StudyResult:
    """Holistic or incremental? The score and the rate after each tree."""
    search = protocol.cross_validation(REPEATS)
    space = _space(protocol, scenario=1)
    winners = {
        "traditional": best(_tune(search, space, "traditional", trials // 2)),
        "holistic": best(_tune(search, space, "holistic", trials)),
    }
    stepwise = replace(search, budget=Budget(trials=max(trials // 2, THESIS_TREES)), stages_run=())
    last = search_incrementally(stepwise, space, "tpe", np.random.default_rng(protocol.seed))
    winners["incremental"] = best(stepwise.history.trials(last))

    rows = []
    for (name, winner), trees in product(winners.items(), range(1, THESIS_TREES + 1)):
        rates = expand(winner.params, trees)["learning_rate"].tolist()
        shorter = Configuration(
            "xgboost", {**winner.params, "trees": trees, "learning_rate": rates}
        )
        (trial,) = run(stepwise, f"{name}/{trees}", Listed([shorter]), 1)
        rows.append((name, trees, rates[-1], protocol.score(trial.loss)))
    table = pd.DataFrame(rows, columns=["search", "tree", "learning_rate", "score"])
    figure = Figure((10, 4), layout="constrained")
    labels = {"score": protocol.metric.name, "learning_rate": "learning rate"}
    for axes, (column, label) in zip(figure.subplots(1, 2), labels.items(), strict=True):
        lines = table.pivot(index="tree", columns="search", values=column)
        lines.plot(ax=axes, marker="o", ylabel=label, xticks=lines.index)
    return StudyResult({"by_tree": table}, {"by_tree": figure})


def difficulty(protocol: Protocol, trials: int = 1000) -> StudyResult:
    """Is the search harder? The scores of random configurations of each kind."""
    search = protocol.cross_validation(REPEATS)
    rate = _space(protocol, scenario=1)
    depth = _space(protocol, scenario=2)
    spaces = {"rate": rate, "rate and depth": replace(rate, ranges=rate.ranges | depth.ranges)}
    figure = Figure((10, 4), layout="constrained")
    rows = []
    for axes, (tuned, space) in zip(figure.subplots(1, 2), spaces.items(), strict=True):
        for kind, approach in {"traditional": "traditional", "flexible": "holistic"}.items():
            losses = [trial.loss for trial in _tune(search, space, approach, trials, "random")]
            summary = (float(np.mean(losses)), min(losses), max(losses))
            rows.append((tuned, kind, *map(protocol.score, summary)))
            axes.hist([protocol.score(loss) for loss in losses], 40, alpha=0.6, label=kind)
        axes.set(title=tuned, xlabel=protocol.metric.name, ylabel="configurations")
        axes.legend()
    table = pd.DataFrame(rows, columns=["tuned", "kind", "mean", "best", "worst"])
    return StudyResult({"random_scores": table}, {"histograms": figure})


def schedules(protocol: Protocol, trials: int = 5000) -> StudyResult:
    """What do good schedules look like? Each tree's rate in the ten best and worst at random."""
    search = protocol.search([protocol.hold_out()])
    found = _tune(search, _space(protocol, scenario=1), "holistic", trials, "random")
    ranked = [trial.params["learning_rate"] for trial in sorted(found, key=lambda t: t.loss)]
    figure = Figure((6, 4), layout="constrained")
    axes = figure.subplots()
    trees = np.arange(1, THESIS_TREES + 1)
    table = pd.DataFrame({"tree": trees})
    for name, rates in {"best": ranked[:EXTREMES], "worst": ranked[-EXTREMES:]}.items():
        table[f"{name}_mean"] = mean = np.mean(rates, axis=0)
        table[f"{name}_deviation"] = deviation = np.std(rates, axis=0)
        axes.errorbar(trees, mean, deviation, marker="o", capsize=4, label=f"ten {name}")
    axes.set(xlabel="tree", ylabel="learning rate", xticks=trees)
    axes.legend()
    return StudyResult({"rates": table}, {"rates": figure})


def rounding(protocol: Protocol, trials: int = 2000) -> StudyResult:
    """Does rounding help? The best score after a quarter, half and all of the trials."""
    search = protocol.cross_validation(REPEATS)
    curves = {}
    for name, step in {"uniform": None, "quniform": 0.01}.items():
        space = _space(protocol, scenario=1, step=step)
        losses = [trial.loss for trial in _tune(search, space, "holistic", trials)]
        curves[name] = pd.Series(map(protocol.score, np.minimum.accumulate(losses)))
    progress = pd.DataFrame(curves).ffill()
    progress.index = pd.RangeIndex(1, len(progress) + 1, name="trials")
    figure = Figure((6, 4), layout="constrained")
    progress.plot(ax=figure.subplots(), logx=True, ylabel=f"best {protocol.metric.name}")
    marks = sorted({max(len(progress) // part, 1) for part in (4, 2, 1)})
    return StudyResult({"best_scores": progress.loc[marks].reset_index()}, {"progress": figure})


def _space(
    protocol: Protocol, scenario: int, trees: int = THESIS_TREES, step: float | None = None
) -> BoosterSpace:
    depth = thesis_depth(protocol.rows)
    # Where depth is not tuned, the thesis leaves it at XGBoost's default.
    return BoosterSpace(
        trees, max(depth, USUAL_DEPTH), rounded(thesis_ranges(scenario, depth), step)
    )


def _tune(
    search: Search, space: BoosterSpace, approach: str, count: int, sampler: str = "tpe"
) -> list[Trial]:
    groups = space.trees if approach == "holistic" else 1
    strategy = grouped_search(space, sampler, np.random.default_rng(search.problem.seed), groups)
    stage = f"{approach} search from trial {len(search.history.trials())}"
    return run(search, stage, strategy, max(count, 1))


def _flexibility_winners(protocol: Protocol, search: Search, trials: int) -> Winners:
    winners = {}
    for scenario in SCENARIOS:
        five = _space(protocol, scenario)
        six = _space(protocol, scenario, THESIS_TREES + 1)
        winners[scenario, "T5"] = best(_tune(search, five, "traditional", trials // 2))
        winners[scenario, "T6"] = best(_tune(search, six, "traditional", trials // 2))
        winners[scenario, "F5"] = best(_tune(search, five, "holistic", trials))
    return winners


def _flexibility_table(protocol: Protocol, winners: Winners) -> pd.DataFrame:
    scores = pd.Series({key: protocol.score(trial.loss) for key, trial in winners.items()})
    table = scores.unstack()[["T5", "T6", "F5"]]
    table["improvement_percent"] = improvement_percent(table)
    return table.rename_axis("scenario").reset_index()
