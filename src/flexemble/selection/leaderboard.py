"""From scored trials to candidates: choose, estimate, and fit on every row."""

from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ..errors import UserError
from ..learners.export import Footprint
from ..runtime.member import Member
from ..runtime.model import Model
from ..runtime.profile import Record
from ..search.jobs import Final
from ..search.loop import Search
from ..search.trial import Trial
from ..search.workers import JobError
from .choice import CandidateSpec, Choice
from .estimate import resample
from .finals import Finals
from .intervals import LEAST_SPREAD_ROWS, Spread, calibrate, fit_spread
from .limits import affords_spread, one_row_ms, overhead, with_members
from .pool import Pool, best_trial
from .records import Candidate, MemberRecord

ATTEMPTS = 4  # To choose one candidate, if final fits fail or turn out too large.
# What is left of the members' limits after each miss. Latency is the harder to foresee.
SIZE_AFTER_MISS = 0.95
LATENCY_AFTER_MISS = 0.75


class Leaderboard:
    """`limit` is the user's, for a whole model; the search's is what that leaves for members."""

    def __init__(self, search: Search, empty: Model, limit: Footprint) -> None:
        self._search = search
        self._problem = search.problem
        self._empty = empty
        self._overhead = overhead(empty)
        self._limit = limit
        self._weightings = resample(search.problem)
        self._finals = Finals(search)
        self._measured: dict[int, Footprint] = {}  # By trial, where a final fit was too large.

    def build(self, specs: Sequence[CandidateSpec]) -> list[Candidate]:
        """The first candidate is made whatever it costs, and the others as time allows."""
        choices = self._choose(specs, self._search.limit)
        if not choices:
            raise UserError(f"No trial succeeded. {self._last_error()}")
        choices = self._affordable(_without_repeats(choices))
        self._finals.start(trial for choice in choices for trial in choice.trials)
        spreading = self._start_spread(choices[0])
        for choice in choices:
            _ = choice.estimate  # Worked out now, while the workers fit.
        spread = Spread()
        if spreading:
            with suppress(JobError):  # Intervals then have one width, and are still valid.
                spread = spreading.result()
        candidates = [made for choice in choices if (made := self._realise(choice, spread))]
        if not candidates:
            raise UserError(f"No model could be fitted on all rows. {self._last_error()}")
        return candidates

    @property
    def notes(self) -> list[str]:
        return [
            f"Could not fit {error}. The candidates were chosen again without it."
            for error in self._finals.errors.values()
        ]

    def _usable_trials(self) -> list[Trial]:
        return [
            replace(trial, footprint=self._measured.get(trial.number, trial.footprint))
            for trial in self._search.history.complete()
            if trial.number not in self._finals.errors
        ]

    def _choose(self, specs: Sequence[CandidateSpec], limit: Footprint) -> list[Choice]:
        trials = self._usable_trials()
        pools: dict[tuple[int, ...], Pool] = {}  # Candidates of the same trials share their work.
        choices = []
        for spec in specs:
            if admitted := [trial for trial in trials if spec.admits(trial)]:
                numbers = tuple(trial.number for trial in admitted)
                pools.setdefault(numbers, Pool(self._problem, admitted, self._weightings, limit))
                choices.append(Choice(spec, pools[numbers]))
        return choices

    def _affordable(self, choices: list[Choice]) -> list[Choice]:
        search = self._search
        first, *others = choices
        essential = search.finals_seconds(first.trials)
        kept = [first]
        for choice in others:
            trials = [trial for each in (*kept, choice) for trial in each.trials]
            if search.budget.affords_finals(essential, search.finals_seconds(trials)):
                kept.append(choice)
        return kept

    def _start_spread(self, choice: Choice) -> Future | None:
        scored = self._problem.scored
        if len(scored) < LEAST_SPREAD_ROWS or not affords_spread(self._limit, scored.target):
            return None
        job = partial(fit_spread, outputs=choice.outputs)
        return self._search.workers.submit(job, self._search.budget.trial_timeout)

    def _realise(self, choice: Choice, spread: Spread) -> Candidate | None:
        """The candidate; chosen again if a final fit fails, or the whole is over the limits."""
        candidate = None
        limit = self._search.limit
        for _ in range(ATTEMPTS):
            self._finals.start(choice.trials)
            finals = [final for trial in choice.trials if (final := self._finals.result(trial))]
            if len(finals) == len(choice.trials):
                candidate = self._candidate(choice, finals, spread)
                nothing_smaller_exists = choice.pool.excess(choice.members) > 0
                if candidate.within_limits or nothing_smaller_exists:
                    break
                for trial, final in zip(choice.trials, finals, strict=True):
                    self._measured[trial.number] = final.footprint
                limit = Footprint(
                    limit.size * SIZE_AFTER_MISS, limit.latency_ms * LATENCY_AFTER_MISS
                )
            if not (again := self._choose([choice.spec], limit)):
                break
            (choice,) = again
        return candidate

    def _candidate(self, choice: Choice, finals: list[Final], spread: Spread) -> Candidate:
        problem = self._problem
        target = problem.rows.target
        estimate = choice.estimate
        held_out = problem.in_units(estimate.held_out)
        interval = None if target.classes else calibrate(problem, held_out, spread)
        blend = replace(choice.blend, weights=choice.weights)
        members = [final.member for final in finals]
        model = replace(with_members(self._empty, members), blend=blend, interval=interval)
        if target.form == "positive":  # So that predictions add up to the training rows' total.
            share = np.dot(blend.weights, [final.total_share for final in finals]) + blend.intercept
            model = replace(model, target=replace(target, scale=target.scale / float(share)))
        score = problem.score(estimate.loss)
        standard_error = abs(problem.score(estimate.standard_error) - problem.score(0))
        means, deviations = (
            [float(f"{v:.5g}") for v in each] for each in (held_out.mean(0), held_out.std(0))
        )
        record = Record(
            problem.metric.name,
            float(score),
            float(standard_error),
            len(held_out),
            means,
            deviations,
        )
        model = replace(model, record=record)
        footprint = self._footprint(model, finals)
        outputs = choice.outputs
        return Candidate(
            name=choice.spec.name,
            model=model,
            score=score,
            standard_error=standard_error,
            cv_score=problem.score(problem.loss(outputs, blend.threshold)),
            fold_scores=tuple(map(problem.score, problem.fold_losses(outputs, blend.threshold))),
            members=tuple(
                map(self._member_record, choice.trials, choice.weights, finals, strict=True)
            ),
            schedule=_schedule(finals[0]) if len(finals) == 1 else None,
            trees=finals[0].trees if len(finals) == 1 else [],
            size=int(footprint.size),
            latency_ms=footprint.latency_ms,
            within_limits=footprint.within(self._limit),
            held_out=held_out,
        )

    def _member_record(self, trial: Trial, weight: float, final: Final) -> MemberRecord:
        score = self._problem.score(trial.loss)
        return MemberRecord(trial.number, trial.family, weight, score, trial.params, final.rounds)

    def _footprint(self, model: Model, finals: list[Final]) -> Footprint:
        is_savable = all(isinstance(member, Member) for member in model.members)
        if self._limit.latency_ms < np.inf:
            latency = one_row_ms(model)
        else:  # The sum spares loading every candidate's members here.
            parts = [self._overhead, *(final.footprint for final in finals)]
            latency = Footprint.total(parts).latency_ms
        return Footprint(model.size if is_savable else 0, latency)

    def _last_error(self) -> str:
        errors = [trial.error for trial in self._search.history.trials() if trial.error]
        errors += self._finals.errors.values()
        return f"The last failed with: {errors[-1]}" if errors else "Raise time_budget."


def _schedule(final: Final) -> pd.DataFrame | None:
    if final.schedule is None:
        return None
    rounds = len(final.schedule["splits"])
    return pd.DataFrame(final.schedule, pd.RangeIndex(1, rounds + 1, name="tree"))


def _without_repeats(choices: list[Choice]) -> list[Choice]:
    """After very few trials, blends are all one lone member. Only the first of them is listed."""
    kept: list[Choice] = []
    for choice in choices:
        numbers = [trial.number for trial in choice.trials]
        is_listed = any(numbers == [trial.number for trial in other.trials] for other in kept)
        if not (is_listed and len(numbers) == 1 and choice.spec.rule is not best_trial):
            kept.append(choice)
    return kept
