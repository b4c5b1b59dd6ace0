"""The five studies of Ørebæk (2021). `trials` is the largest search; the rest keep their ratios."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..boosting.schedule import expand
from ..boosting.searches import BoosterSpace, published
from ..boosting.spaces import SCENARIOS, rounded, thesis_ranges
from ..fitting.booster_plans import incremental
from ..fitting.plan import Budget
from ..search.loop import Search
from ..search.strategies import Listed
from ..search.trial import Recipe, Trial
from .bench import Bench, Findings, best, run

TREES = 5
REPEATS = 2


def _space(
    bench: Bench, scenario: int, trees: int = TREES, step: float | None = None
) -> BoosterSpace:
    depth = min(len(bench.rows.levels), 64)
    # Where depth is not tuned, the thesis leaves it at XGBoost's default.
    return BoosterSpace(trees, max(depth, 6), rounded(thesis_ranges(scenario, depth), step))


def _tune(
    search: Search, space: BoosterSpace, flexible: bool, count: int, sampler: str = "tpe"
) -> list[Trial]:
    rng = np.random.default_rng(search.problem.seed)
    strategy = published(space, sampler, rng, space.trees if flexible else 1)
    kind = "holistic" if flexible else "traditional"
    return run(search, f"{kind} search from trial {len(search.trials)}", strategy, max(count, 1))


def flexibility(bench: Bench, trials: int = 2000) -> Findings:
    """Does flexibility pay? Five flexible trees against five and six traditional ones."""
    kinds = {"T5": (TREES, False), "T6": (TREES + 1, False), "F5": (TREES, True)}

    def winners(search: Search) -> dict[tuple[int, str], Trial]:
        return {
            (scenario, name): best(
                _tune(search, _space(bench, scenario, trees), own, trials if own else trials // 2)
            )
            for scenario, (name, (trees, own)) in product(SCENARIOS, kinds.items())
        }

    def scores(found: dict[tuple[int, str], Trial]) -> pd.DataFrame:
        table = pd.Series({key: bench.score(t.loss) for key, t in found.items()}).unstack()
        sixth_tree = (table.T5 - table.T6).replace(0, np.nan)
        table["improvement_percent"] = 100 * (table.T5 - table.F5) / sixth_tree
        return table[[*kinds, "improvement_percent"]].rename_axis("scenario").reset_index()

    validated, split = scores(winners(bench.cross_validation(REPEATS))), bench.hold_out()
    found = winners(bench.cross_validation(REPEATS, split.train))
    checked = bench.rescore(split, [trial.recipe for trial in found.values()])
    tables = {
        "cross_validated": validated,
        "held_out": scores(dict(zip(found, checked, strict=True))),
    }
    figure = Figure((10, 4), layout="constrained")
    for axes, (title, table) in zip(
        figure.subplots(1, 2, sharey=True), tables.items(), strict=True
    ):
        table.plot.bar(
            "scenario", list(kinds), ax=axes, title=title, ylabel=bench.metric.name, rot=0
        )
    return Findings(tables, {"scores": figure})


def approaches(bench: Bench, trials: int = 2000) -> Findings:
    """Holistic or incremental? The score and the rate after each tree."""
    search, space = bench.cross_validation(REPEATS), _space(bench, 1)
    winners = {"traditional": best(_tune(search, space, False, trials // 2))}
    winners["holistic"] = best(_tune(search, space, True, trials))
    budget = Budget(search, max(trials // 2, TREES), lambda: np.inf)
    last = incremental(budget, space, "tpe", np.random.default_rng(bench.seed))
    winners["incremental"] = best([trial for trial in search.trials if trial.stage == last])
    rows = []
    for (name, winner), trees in product(winners.items(), range(1, TREES + 1)):
        rates = expand(winner.recipe.params, trees)["learning_rate"].tolist()
        shorter = Recipe(
            "xgboost", {**winner.recipe.params, "trees": trees, "learning_rate": rates}
        )
        (trial,) = run(search, f"{name}/{trees}", Listed([shorter]), 1)
        rows.append((name, trees, rates[-1], bench.score(trial.loss)))
    table = pd.DataFrame(rows, columns=["search", "tree", "learning_rate", "score"])
    figure = Figure((10, 4), layout="constrained")
    for axes, column in zip(figure.subplots(1, 2), ("score", "learning_rate"), strict=True):
        lines = table.pivot(index="tree", columns="search", values=column)
        lines.plot(ax=axes, marker="o", ylabel=column, xticks=lines.index)
    return Findings({"by_tree": table}, {"by_tree": figure})


def difficulty(bench: Bench, trials: int = 1000) -> Findings:
    """Is the search harder? The scores of random configurations of each kind."""
    search, rows = bench.cross_validation(REPEATS), []
    figure = Figure((10, 4), layout="constrained")
    both = _space(bench, 3)
    both = replace(both, ranges={k: v for k, v in both.ranges.items() if k != "subsample"})
    spaces = {"rate": _space(bench, 1), "rate and depth": both}
    for axes, (tuned, space) in zip(figure.subplots(1, 2), spaces.items(), strict=True):
        for kind in ("traditional", "flexible"):
            losses = [t.loss for t in _tune(search, space, kind == "flexible", trials, "random")]
            summary = (float(np.mean(losses)), min(losses), max(losses))
            rows.append((tuned, kind, *map(bench.score, summary)))
            axes.hist([bench.score(loss) for loss in losses], 40, alpha=0.6, label=kind)
        axes.set(title=tuned, xlabel=bench.metric.name, ylabel="configurations")
        axes.legend()
    table = pd.DataFrame(rows, columns=["tuned", "kind", "mean", "best", "worst"])
    return Findings({"random_scores": table}, {"histograms": figure})


def schedules(bench: Bench, trials: int = 5000) -> Findings:
    """What do good schedules look like? Each tree's rate in the ten best and worst at random."""
    found = _tune(bench.search([bench.hold_out()]), _space(bench, 1), True, trials, "random")
    ranked = [t.recipe.params["learning_rate"] for t in sorted(found, key=lambda t: t.loss)]
    figure = Figure((6, 4), layout="constrained")
    axes, trees = figure.subplots(), np.arange(1, TREES + 1)
    table = pd.DataFrame({"tree": trees})
    for name, rates in {"best": ranked[:10], "worst": ranked[-10:]}.items():
        mean, deviation = np.mean(rates, axis=0), np.std(rates, axis=0)
        table[f"{name}_mean"], table[f"{name}_deviation"] = mean, deviation
        axes.errorbar(trees, mean, deviation, marker="o", capsize=4, label=f"ten {name}")
    axes.set(xlabel="tree", ylabel="learning rate", xticks=trees)
    axes.legend()
    return Findings({"rates": table}, {"rates": figure})


def rounding(bench: Bench, trials: int = 2000) -> Findings:
    """Does rounding help? The best score after a quarter, half and all of the trials."""
    search, curves = bench.cross_validation(REPEATS), {}
    for name, step in {"uniform": None, "quniform": 0.01}.items():
        losses = [trial.loss for trial in _tune(search, _space(bench, 1, step=step), True, trials)]
        curves[name] = pd.Series(map(bench.score, np.minimum.accumulate(losses)))
    progress = (
        pd.DataFrame(curves).ffill().rename(lambda position: position + 1).rename_axis("trials")
    )
    figure = Figure((6, 4), layout="constrained")
    progress.plot(ax=figure.subplots(), logx=True, ylabel=f"best {bench.metric.name}")
    marks = sorted({max(len(progress) // part, 1) for part in (4, 2, 1)})
    return Findings({"best_scores": progress.loc[marks].reset_index()}, {"progress": figure})
