"""From scored trials to the leaderboard: choose, estimate, fit finally, and rank."""

from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from time import monotonic

import numpy as np
import pandas as pd

from ..boosting.schedule import expand
from ..ensemble.choices import Pool
from ..ensemble.learners import BOOSTERS
from ..errors import UserError
from ..evaluation.conformal import LEAST_SPREAD_ROWS, calibrate, fit_spread
from ..evaluation.estimate import Estimate, estimate, resample
from ..evaluation.fit import Cost
from ..records import Candidate, MemberRecord
from ..runtime.blend import Blend
from ..runtime.encoding import Schema
from ..runtime.member import Member
from ..runtime.model import Model
from ..search.loop import Search
from ..search.trial import Final, Trial
from ..search.workers import JobError
from .finals import Finals
from .limits import affords_spread, one_row_ms, overhead
from .plan import Entry

GRACE_SECONDS = 1.0  # How far past the deadline a full leaderboard may take the run.
TIE = 1e-4  # Losses this close, relatively, count as equal.


@dataclass
class _Chosen:
    entry: Entry
    pool: Pool
    blend: Blend

    @property
    def weighted(self) -> list[tuple[Trial, float]]:
        pairs = zip(self.pool.trials, self.blend.weights, strict=True)
        return sorted(((t, w) for t, w in pairs if w), key=lambda pair: -pair[1])

    @property
    def trials(self) -> list[Trial]:
        return [trial for trial, _ in self.weighted]

    @property
    def outputs(self) -> np.ndarray:
        return self.blend.apply(self.pool.outputs)

    def estimate(self) -> Estimate:
        pool = self.pool
        again = [self.entry.choice(pool, draw) for draw in range(1, len(pool.weightings))]
        return estimate(pool.problem, pool.outputs, pool.weightings, [self.blend, *again])


class Leaderboard:
    """`limit` is the user's, for a whole model; the search's is what that leaves for members."""

    def __init__(self, search: Search, schema: Schema, limit: Cost, deadline: float) -> None:
        self._search, self._problem, self._schema, self._limit = (
            search,
            search.problem,
            schema,
            limit,
        )
        self._deadline = deadline
        self._weightings = resample(self._problem)
        self._finals = Finals(search, deadline)
        self._spread: tuple[Member | None, np.ndarray] = None, np.ones(len(self._problem.scored))

    def build(self, entries: Sequence[Entry], wanted: str | None) -> list[Candidate]:
        """The candidates, with the winner first: `wanted` if it meets the limits, else the best."""
        chosen = self._choose(entries, self._search.limit)
        if not chosen:
            raise UserError(f"No trial succeeded. {self._last_error()}")
        chosen.sort(key=lambda choice: choice.entry.name != wanted)
        chosen = self._affordable(chosen)
        self._finals.start(trial for choice in chosen for trial in choice.trials)
        spreading = self._start_spread(chosen[0])
        estimates = [choice.estimate() for choice in chosen]  # While the workers fit.
        if spreading:
            with suppress(JobError):  # Intervals then have one width, and are still valid.
                self._spread = spreading.result()
        candidates = [self._realise(*pair) for pair in zip(chosen, estimates, strict=True)]
        return self._rank([candidate for candidate in candidates if candidate], wanted)

    def _choose(self, entries: Sequence[Entry], limit: Cost) -> list[_Chosen]:
        pools: dict[tuple[int, ...], Pool] = {}
        trials, chosen = [t for t in self._search.complete() if t.status == "complete"], []
        for entry in entries:
            if admitted := [trial for trial in trials if entry.admits(trial)]:
                pool = Pool(self._problem, admitted, self._weightings, limit)
                pool = pools.setdefault(tuple(trial.number for trial in admitted), pool)
                chosen.append(_Chosen(entry, pool, entry.choice(pool, 0)))
        return chosen

    def _affordable(self, chosen: list[_Chosen]) -> list[_Chosen]:
        """The first, and those of the others whose final fits there is time for."""
        kept, trials, seconds = chosen[:1], chosen[0].trials, self._search.final_seconds
        left = max(self._deadline - monotonic(), seconds(trials)) + GRACE_SECONDS
        for choice in chosen[1:]:
            if seconds(trials + choice.trials) <= left:
                kept.append(choice)
                trials += choice.trials
        return kept

    def _start_spread(self, choice: _Chosen) -> Future | None:
        scored, search = self._problem.scored, self._search
        if len(scored) < LEAST_SPREAD_ROWS or not affords_spread(self._limit, scored.target):
            return None
        job = partial(fit_spread, booster=search.learners["xgboost"], outputs=choice.outputs)
        return search.workers.submit(job, search.trial_timeout)

    def _realise(self, choice: _Chosen, estimated: Estimate) -> Candidate | None:
        """The candidate; chosen again if a final fit fails, or the whole is over the limits."""
        candidate, limit = None, self._search.limit
        for _ in range(4):
            self._finals.start(choice.trials)
            fitted = [final for trial in choice.trials if (final := self._finals.result(trial))]
            if len(fitted) == len(choice.trials):
                candidate = self._candidate(choice, estimated, fitted)
                if candidate.within_limits or choice.pool.excess(
                    np.flatnonzero(choice.blend.weights)
                ):
                    break  # In the second case, even its estimate was over: nothing smaller exists.
                for trial, final in zip(choice.trials, fitted, strict=True):
                    trial.cost = final.cost
                limit = Cost(limit.size * 0.95, limit.latency_ms * 0.75)
            if not (again := self._choose([choice.entry], limit)):
                break
            choice, estimated = again[0], again[0].estimate()
        return candidate

    def _candidate(self, choice: _Chosen, estimated: Estimate, fitted: list[Final]) -> Candidate:
        problem, weighted, outputs = self._problem, choice.weighted, choice.outputs
        target, threshold = problem.rows.target, choice.blend.threshold
        held_out, interval = estimated.held_out, None
        if not target.classes:
            held_out = target.restore(held_out)
            errors = problem.scored.y - target.standardise(held_out[:, 0])
            interval = calibrate(errors, *self._spread)
        blend = replace(choice.blend, weights=tuple(weight for _, weight in weighted))
        model = Model(self._schema, target, [final.member for final in fitted], blend, interval)
        savable = all(isinstance(member, Member) for member in model.members)
        if self._limit.latency_ms < np.inf:
            latency = one_row_ms(model)
        else:  # Spares loading every candidate's members here.
            latency = (
                sum(final.cost.latency_ms for final in fitted) + overhead(self._schema).latency_ms
            )
        cost = Cost(model.size if savable else 0, latency)
        return Candidate(
            name=choice.entry.name,
            model=model,
            score=problem.score(estimated.loss),
            standard_error=abs(problem.score(estimated.standard_error) - problem.score(0)),
            cv_score=problem.score(problem.loss(outputs, threshold)),
            fold_scores=tuple(map(problem.score, problem.fold_losses(outputs, threshold))),
            members=tuple(
                MemberRecord(t.number, t.recipe.family, w, problem.score(t.loss), t.recipe.params)
                for t, w in weighted
            ),
            schedule=_schedule(weighted[0][0], fitted[0].rounds) if len(fitted) == 1 else None,
            size=int(cost.size),
            latency_ms=cost.latency_ms,
            within_limits=cost.within(self._limit),
            held_out=held_out,
        )

    def _rank(self, candidates: list[Candidate], wanted: str | None) -> list[Candidate]:
        if not candidates:
            raise UserError(f"No model could be fitted on all rows. {self._last_error()}")

        def loss(candidate: Candidate) -> float:
            return 1 - candidate.score if self._problem.metric.higher_is_better else candidate.score

        ranked = sorted(candidates, key=loss)
        allowed = [candidate for candidate in ranked if candidate.within_limits]
        if not allowed:
            limit = self._limit
            nearest = min(
                ranked, key=lambda c: max(c.size / limit.size, c.latency_ms / limit.latency_ms)
            )
            raise UserError(
                f"No model meets the limits. The nearest is {nearest.name}, at {nearest.size:,} "
                f"bytes and {nearest.latency_ms:.3f} ms a row. Raise max_size or max_latency_ms."
            )
        tied = [c for c in allowed if loss(c) <= loss(allowed[0]) * (1 + TIE)]
        winner = next((c for c in allowed if c.name == wanted), min(tied, key=lambda c: c.size))
        return [winner, *(candidate for candidate in ranked if candidate is not winner)]

    def _last_error(self) -> str:
        errors = [trial.error for trial in self._search.trials if trial.error]
        return f"The last failed with: {errors[-1]}" if errors else "Raise time_budget."


def _schedule(trial: Trial, rounds: int) -> pd.DataFrame | None:
    if trial.recipe.family not in BOOSTERS:
        return None
    trees = pd.RangeIndex(1, rounds + 1, name="tree")
    return pd.DataFrame(expand(trial.recipe.params, rounds), trees)
