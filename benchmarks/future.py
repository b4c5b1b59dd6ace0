"""Models in time: a retraining schedule is replayed, and each version judged on the next period.

    python benchmarks/future.py DATA --run replay --recipe PRACTITIONER.py
    python benchmarks/future.py DATA --run ruin refit
    python benchmarks/future.py DATA                       # the report

Each table's entry in DATA/datasets.json also has `time`, `horizon_days`, the `entity` columns and
`season_days`, which is null for a table of events. The last two are only for the seasonal guess and
for breaking the table: flexemble gets the rows as published, and the horizon.
"""

import json
import runpy
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
from harness import Results, geometric_mean, markdown, parser_for, scratch_store

import flexemble
from flexemble.tracking.registry import promote

# flexemble's defaults were chosen on the first list, and never on the second.
TUNING = ["texas_sales", "texas_median", "hotel", "chicago", "seoul_bike", "livestock"]
UNSEEN = ["tourism", "electricity", "avocado", "grinnell_houses"]
CUT_OFFS = 4
BUDGET = 12  # Seconds, for each version in the replay.


@dataclass(frozen=True)
class DatedTable:
    name: str
    frame: pd.DataFrame
    target: str
    times: pd.Series
    horizon: pd.Timedelta
    entity: list
    season: pd.Timedelta

    @classmethod
    def load(cls, folder, name):
        listed = json.loads((folder / "datasets.json").read_text())
        entry = next(entry for entry in listed if entry["name"] == name)
        frame = pd.read_csv(folder / entry["file"]).drop(columns=entry["drop"])
        horizon, season = pd.to_timedelta([entry["horizon_days"], entry["season_days"]], unit="D")
        times = pd.to_datetime(frame[entry["time"]])
        return cls(name, frame, entry["target"], times, horizon, entry["entity"], season)

    def cut_off(self, number):
        """Half a day late, so that a horizon of 183 days holds six months' first days."""
        return self.times.max() - (CUT_OFFS - number) * self.horizon + pd.Timedelta(hours=12)

    def past(self, number):
        return self.frame[self.times <= self.cut_off(number)]

    def future(self, number):
        return self.frame[
            self.times.between(self.cut_off(number), self.cut_off(number + 1), "right")
        ]

    def loss(self, number, predict):
        future = self.future(number)
        return float(np.sqrt(np.mean((predict(future) - future[self.target]) ** 2)))

    def train(self, rows, **options):
        horizon = f"{self.horizon.days}d"
        return flexemble.train(rows, self.target, name=self.name, horizon=horizon, **options)

    def seasonal_guess(self, number, rows):
        """The entity's mean on the nearest date that is whole seasons earlier and known."""
        past = self.past(number).assign(when=self.times)
        known = past.groupby([*self.entity, "when"], as_index=False)[self.target].mean()
        seasons = np.ceil((self.times[rows.index] - past.when.max()) / self.season)
        when = (self.times[rows.index] - seasons * self.season).astype(known.when.dtype)
        asked = rows[self.entity].assign(when=when).sort_values("when")
        found = pd.merge_asof(
            asked, known.sort_values("when"), "when", by=self.entity or None, direction="nearest"
        )
        guesses = found[self.target].set_axis(asked.index)
        return guesses.fillna(past[self.target].mean())[rows.index]


def version(table, number, recipe):
    """Train at one cut-off, and judge the new version, the champion and the peers."""
    result = table.train(table.past(number), time_budget=BUDGET)
    future = table.future(number)
    lower, upper = result.model.predict_interval(future, 0.9).T
    peer = recipe(table.past(number), table.target, "regression")
    has_season = table.season is not pd.NaT and table.season < np.ptp(
        table.times[table.past(number).index]
    )
    return {
        "score": result.score,
        "loss": table.loss(number, result.model.predict),
        "coverage": float(future[table.target].between(lower, upper).mean()),
        "champion": table.loss(number, flexemble.load(table.name).predict),
        "promoted": result.promoted,
        "reason": result.reason,
        "recipe": table.loss(number, peer),
        "seasonal": table.loss(number, partial(table.seasonal_guess, number))
        if has_season
        else None,
    }


def ruined(table):
    """A champion, and then three retrainings a period later, each of which has gone wrong."""
    table.train(table.past(CUT_OFFS - 1), time_budget=BUDGET)

    def shuffled(column, rows):
        frame = table.frame.copy()
        frame.loc[rows, column] = np.random.default_rng(0).permutation(frame.loc[rows, column])
        return frame

    def verdict(frame, **options):
        result = table.train(frame, **options)
        promote(table.name, "1", release=True)
        return {"promoted": result.promoted, "reason": result.reason}

    is_new = table.times > table.cut_off(CUT_OFFS - 1)
    verdicts = {
        "new labels shuffled": verdict(shuffled(table.target, is_new), refit=table.name),
        "a column shuffled": verdict(shuffled(broken_column(table), slice(None)), refit=table.name),
        "starved search": verdict(table.frame, time_budget=1),
    }
    return {"verdicts": verdicts}


def broken_column(table):
    """The one that the champion leans on most, apart from the time."""
    model, rows = flexemble.load(table.name), table.future(CUT_OFFS - 2)

    def damage(column):
        shuffled = rows.assign(**{column: np.random.default_rng(0).permutation(rows[column])})
        return np.mean((model.predict(shuffled) - rows[table.target]) ** 2)

    columns = [column.name for column in model.schema.columns if column.kind != "date"]
    return max(columns, key=damage)


def refit(table):
    """A default search, and a period later both its refit and another default search."""
    last = CUT_OFFS - 1
    table.train(table.past(last - 1))
    row = {}
    for name, options in {"refit": {"refit": table.name}, "search": {}}.items():
        started = perf_counter()
        result = table.train(table.past(last), **options)
        row[f"{name}_seconds"] = perf_counter() - started
        row[f"{name}_loss"] = table.loss(last, result.model.predict)
    return row


ONCE_A_TABLE = {"ruin": ruined, "refit": refit}


def report(results):
    replay = results[results.part == "replay"].dropna(axis=1, how="all")
    best_peer = replay.groupby("table")[["recipe", "seasonal"]].agg(geometric_mean).min(axis=1)
    ratios = pd.DataFrame(
        {
            "champion / newest": replay.champion / replay.loss,
            "score / future": replay.score / replay.loss,
            "over the recipe": replay.loss / replay.recipe,
            "over the seasonal guess": replay.loss / replay.seasonal,
        }
    )
    by_table = np.exp(np.log(ratios).groupby(replay.table, sort=False).mean())
    by_table["over the better"] = replay.groupby("table").loss.agg(geometric_mean) / best_peer
    coverage = replay.groupby("table").coverage.mean()
    unseen = by_table.index.isin(UNSEEN)
    summary = {
        name: [*np.exp(np.log(by_table[rows]).mean()), coverage[by_table.index[rows]].mean()]
        for name, rows in {"all": slice(None), "unseen": unseen}.items()
    }
    by_table["coverage"] = coverage
    summary["median"] = by_table.median()
    for name, row in summary.items():
        by_table.loc[name] = row
    print(markdown(by_table))
    later = replay[replay.cut_off > 0]
    print(f"Promoted {int(later.promoted.sum())} of {len(later)} sound retrainings.")
    verdicts = pd.DataFrame(list(results[results.part == "ruin"].verdicts))
    for kind, runs in verdicts.items():
        print(f"{kind}: refused {sum(not run['promoted'] for run in runs)} of {len(runs)}")
    if len(refits := results[results.part == "refit"].set_index("table")):
        shares = {
            name: refits[f"refit_{name}"] / refits[f"search_{name}"] for name in ("seconds", "loss")
        }
        print(markdown(refits[["refit_seconds", "search_seconds"]].assign(**shares)))
        print({name: round(geometric_mean(ratios), 3) for name, ratios in shares.items()})


def main():
    parser = parser_for(__file__, __doc__)
    parser.add_argument("--run", nargs="*", choices=["replay", *ONCE_A_TABLE], default=[])
    parser.add_argument("--recipe", help="A file with a function `practitioner`, the peer.")
    parser.add_argument("--tables", nargs="+", default=TUNING + UNSEEN)
    arguments = parser.parse_args()
    results = Results(arguments.results)
    if not arguments.run:
        return report(results.frame)
    recipe = arguments.recipe and runpy.run_path(arguments.recipe)["practitioner"]
    for table in (DatedTable.load(Path(arguments.data[0]), name) for name in arguments.tables):
        for part in arguments.run:
            with scratch_store():
                measure = partial(results.measure, table=table.name)
                if part in ONCE_A_TABLE:
                    measure(partial(ONCE_A_TABLE[part], table), part=part)
                    continue
                for number in range(CUT_OFFS):
                    measure(partial(version, table, number, recipe), part=part, cut_off=number)
    return None


if __name__ == "__main__":
    main()
