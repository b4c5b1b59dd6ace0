"""The rules by which a new version replaces the champion. See docs/retraining.md."""

from dataclasses import dataclass

import numpy as np

from ..errors import UserError
from ..problem.metrics import find_metric, metric_named, training_loss_name
from ..runtime.encoding.frames import quoted
from ..runtime.model import Model
from ..search.budget import FEWEST_SOUND_TRIALS
from ..tables import TrainingTable
from .evidence import LIMITS, Terms
from .lost_columns import lost_column
from .pairing import Challenger, Champion, PairedPredictions, pair_on_table, pair_on_test
from .soundness import blank_column, broken_new_rows, broken_old_rows

SMALLEST_GAIN = 0.005  # Of the champion's loss. Less is not worth a change in production.
CLEARLY_MORE_ROWS = 1.1  # Times the champion's.
LEAST_KEPT_ROWS = 0.5  # Times the champion's. A table cut shorter earns nothing by being later.
# Of the champion's loss. In time order the challenger's folds lack its newest rows, which the
# champion partly has, so they can trail it by this much and the final model still be better.
STALE_FOLDS_ALLOWANCE = 0.25
_ACCEPT_ANYTHING = ("category", "text")


@dataclass(frozen=True)
class Verdict:
    promoted: bool
    reason: str


def judge(champion: Champion, challenger: Challenger, test: TrainingTable | None) -> Verdict:
    """Whether the challenger should replace the champion."""
    old, new = champion.terms, challenger.terms
    surprise = _changed_interface(champion.model, challenger.model) or _changed_limit(old, new)
    if surprise := surprise or _changed_purpose(champion, challenger):
        return Verdict(False, surprise)
    if new.search_digest and new.search_digest == old.search_digest:
        return Verdict(
            False,
            "It comes from the same data and options as the champion, the seed aside, "
            "so any difference is chance.",
        )
    try:
        return _by_evidence(champion, challenger, test)
    except UserError as error:
        return Verdict(False, f"The champion cannot predict these rows, to be compared: {error}")


def _by_evidence(champion: Champion, challenger: Challenger, test: TrainingTable | None) -> Verdict:
    on_test = None if test is None else pair_on_test(champion, challenger, test)
    if not _are_comparable(champion, challenger):
        if on_test and on_test.suffice:
            return _weigh(on_test, champion, challenger, "test rows", fresh=None)
        return Verdict(
            False,
            f"It was validated {_validation(challenger.terms)} and the champion "
            f"{_validation(champion.terms)}, so their held-out predictions are not comparable. "
            "A test file can judge both.",
        )
    on_table = pair_on_table(champion, challenger)
    if breakage := broken_new_rows(champion, challenger, on_table):
        return Verdict(False, breakage)
    blank = blank_column(challenger, on_table)
    fresh = None if blank else _fresh_data(champion, challenger, on_table)
    verdict = _by_scores(champion, challenger, on_table, on_test, fresh)
    for check in (broken_old_rows, lost_column):
        if verdict.promoted and (breakage := check(champion, challenger, on_table)):
            return Verdict(False, breakage)
    if blank and not verdict.promoted:
        return Verdict(False, f"Its new rows lack {blank!r}, and it is not shown to be better.")
    return verdict


def _by_scores(
    champion: Champion,
    challenger: Challenger,
    on_table: PairedPredictions,
    on_test: PairedPredictions | None,
    fresh: str | None,
) -> Verdict:
    if on_test and on_test.suffice:
        return _weigh(on_test, champion, challenger, "test rows", fresh)
    if on_table.suffice:
        kind = "held-out rows (too few test rows were new)" if on_test else "held-out rows"
        allowance = 0.0 if challenger.table.times is None else STALE_FOLDS_ALLOWANCE
        return _weigh(on_table, champion, challenger, kind, fresh, allowance)
    if fresh:
        return Verdict(True, f"It has learnt from {fresh}, and nothing speaks against it.")
    return Verdict(
        False, "Too few rows are new to both models to compare them. A test file can do it."
    )


def _are_comparable(champion: Champion, challenger: Challenger) -> bool:
    """Not if the challenger's folds may have flattered it."""
    old, new = champion.terms, challenger.terms
    # Where a table's time is undecided, shuffling was tried and found not to flatter.
    heeds_time = new.latest_time is not None or challenger.table.undecided_time is not None
    is_split_alike = old.group == new.group and old.splitter == new.splitter
    return is_split_alike and (old.latest_time is None or heeds_time)


def _fresh_data(champion: Champion, challenger: Challenger, pairs: PairedPredictions) -> str | None:
    """What it knows and the champion does not, if that earns it the benefit of the doubt."""
    if _is_starved(champion.terms, challenger.terms):
        return None
    times, latest = challenger.table.times, champion.terms.latest_time
    rows, champion_rows = len(challenger.table.y), len(champion.rows.digests)
    if rows < LEAST_KEPT_ROWS * champion_rows:
        return None
    if times is not None:
        if latest is None:  # The champion's rows were shuffled, so it stored no time.
            latest = np.delete(times, pairs.new_rows).max(initial=-np.inf)
        if later := np.count_nonzero(times > latest):
            return f"{later:,} later row(s) than the champion"
    if rows >= CLEARLY_MORE_ROWS * champion_rows and len(pairs.new_rows):
        return f"{rows:,} rows to the champion's {champion_rows:,}"
    return None


def _is_starved(old: Terms, new: Terms) -> bool:
    """A table so large that every search is short starves none of them."""
    if new.complete_trials is None or new.complete_trials >= FEWEST_SOUND_TRIALS:
        return False
    return old.complete_trials is None or 2 * new.complete_trials <= old.complete_trials


def _weigh(
    pairs: PairedPredictions,
    champion: Champion,
    challenger: Challenger,
    kind: str,
    fresh: str | None,
    allowance: float = 0.0,
) -> Verdict:
    """With `fresh` data it must only not be worse by more than `allowance`. Without, be better."""
    target, metric = challenger.model.target, challenger.terms.metric
    result = pairs.compare(challenger.metric or find_metric(metric, target))
    facts = (
        f"On the same {len(pairs.rows):,} {kind}, its {metric} is {result.challenger_score:.5g} "
        f"and the champion's {result.champion_score:.5g}"
    )
    allowance = allowance if fresh else 0.0
    if result.gain < -result.doubt - allowance and not result.looks_better:
        return Verdict(False, f"{facts}, so it is worse.")
    is_better = result.gain > max(result.doubt, SMALLEST_GAIN)
    if not (is_better or fresh):
        if result.gain > result.doubt:
            return Verdict(False, f"{facts}, a gain too small to be worth a change.")
        cause = "its larger training folds" if result.looks_better and result.gain < 0 else "chance"
        return Verdict(False, f"{facts}, a difference that {cause} could explain.")
    if (former := champion.terms.metric) != metric and metric_named(former):
        by_former = pairs.compare(find_metric(former, target))
        if by_former.gain < -by_former.doubt - allowance:
            return Verdict(False, f"{facts}, but it is worse in {former}, the champion's metric.")
    if is_better:
        return Verdict(True, f"{facts}, so it is better.")
    return Verdict(
        True, f"It has learnt from {fresh}, and {len(pairs.rows):,} {kind} do not speak against it."
    )


def _changed_interface(old: Model, new: Model) -> str | None:
    """What would surprise the champion's callers."""
    was, now = old.target, new.target
    if was.name != now.name:
        return f"It predicts {now.name!r}, and the champion {was.name!r}."
    if was.task != now.task:
        return f"Its task is {now.task}, and the champion's {was.task}."
    # Spelled out, since Python takes 1, 1.0 and True for equal, and a caller does not.
    before, after = ({repr(label): label for label in t.classes} for t in (was, now))
    if changed := [(before | after)[key] for key in sorted(before.keys() ^ after.keys())]:
        return f"Its classes differ from the champion's in {quoted(changed)}."
    if len(now.classes) == 2 and was.positive != now.positive:
        return f"Its positive label, {now.classes[now.positive]!r}, is not the champion's."
    kinds = {column.name: column.kind for column in old.schema.columns}
    if added := [c.name for c in new.schema.columns if c.name not in kinds]:
        return f"It requires columns that the champion does not: {quoted(added)}."
    for column in new.schema.columns:
        if column.kind not in (kinds[column.name], *_ACCEPT_ANYTHING):
            return (
                f"It reads {column.name!r} as a {column.kind}, and the champion as a "
                f"{kinds[column.name]}, so it could refuse today's requests."
            )
    return None


def _changed_purpose(champion: Champion, challenger: Challenger) -> str | None:
    """Two models that answer different questions cannot be ranked by one score."""

    def purpose(model: Model, terms: Terms) -> dict[str, object]:
        return {
            "loss": training_loss_name(terms.metric),
            "list of quantiles": list(model.target.quantiles),
            "exposure": model.exposure or False,
            "set of constraints": dict(model.monotone),
            "decision rule": model.decision and model.decision.rule,
        }

    was = purpose(champion.model, champion.terms)
    for what, now in purpose(challenger.model, challenger.terms).items():
        own, theirs = now or "the default", was[what] or "the default"
        if own != theirs:
            return f"Its {what} is {own}, and the champion's {theirs}."
    return None


def _changed_limit(old: Terms, new: Terms) -> str | None:
    for name in LIMITS:
        was, now = old.limits.get(name), new.limits.get(name)
        if was != now:
            return f"Its limit {name} is {now or 'unset'}, and the champion's {was or 'unset'}."
    return None


def _validation(terms: Terms) -> str:
    ways = [f"by the groups in {terms.group!r}"] if terms.group else []
    ways += ["in time order"] if terms.latest_time is not None else []
    ways += [f"by {terms.splitter}"] if terms.splitter else []
    return " and ".join(ways) or "on shuffled rows"
