"""The rules by which a new version replaces the champion. See docs/mlflow.md."""

from dataclasses import dataclass

from ..errors import UserError
from ..problem.metrics import find_metric
from ..runtime.encoding.frames import quoted
from ..runtime.model import Model
from ..tables import TrainingTable
from .evidence import LIMITS, Terms
from .pairing import Challenger, Champion, PairedPredictions, pair_on_table, pair_on_test

SMALLEST_GAIN = 0.005  # Of the champion's loss. Less is not worth a change in production.
_ACCEPT_ANYTHING = ("category", "text")


@dataclass(frozen=True)
class Verdict:
    promoted: bool
    reason: str


def judge(champion: Champion, challenger: Challenger, test: TrainingTable | None) -> Verdict:
    """Whether the challenger should replace the champion."""
    old, new = champion.terms, challenger.terms
    if surprise := _changed_interface(champion.model, challenger.model) or _changed_limit(old, new):
        return Verdict(False, surprise)
    if new.search_digest and new.search_digest == old.search_digest:
        return Verdict(
            False,
            "It comes from the same data and options as the champion, the seed aside, "
            "so any difference is chance.",
        )
    try:
        if test is not None and (pairs := pair_on_test(champion, challenger, test)).suffice:
            return _weigh(pairs, champion, challenger, "test rows")
        if _validation(old) != _validation(new):
            return Verdict(
                False,
                f"It was validated {_validation(new)} and the champion {_validation(old)}, so "
                "their held-out predictions are not comparable. A test file can judge both.",
            )
        pairs = pair_on_table(champion, challenger)
    except UserError as error:
        return Verdict(False, f"The champion cannot predict these rows, to be compared: {error}")
    if not pairs.suffice:
        return Verdict(
            False, "Too few rows are new to both models to compare them. A test file can do it."
        )
    kind = "held-out rows" if test is None else "held-out rows (too few test rows were new)"
    return _weigh(pairs, champion, challenger, kind)


def _weigh(
    pairs: PairedPredictions, champion: Champion, challenger: Challenger, kind: str
) -> Verdict:
    target, metric = challenger.model.target, challenger.terms.metric
    result = pairs.compare(find_metric(metric, target))
    facts = (
        f"On the same {len(pairs.rows):,} {kind}, its {metric} is {result.challenger_score:.5g} "
        f"and the champion's {result.champion_score:.5g}: {abs(result.gain):.1%} "
        f"(± {result.doubt:.1%}) {'less' if result.gain >= 0 else 'more'} loss"
    )
    if pairs.handicap > 1.001:
        facts += " after allowing for its larger training folds"
    if result.gain < -result.doubt:
        return Verdict(False, f"{facts}, so it is worse.")
    if not result.gain > result.doubt:
        return Verdict(False, f"{facts}, which could be chance.")
    if result.gain < SMALLEST_GAIN:
        return Verdict(False, f"{facts}, short of the {SMALLEST_GAIN:.1%} that is worth a change.")
    if (former := champion.terms.metric) != metric:
        by_former = pairs.compare(find_metric(former, target))
        if by_former.gain < -by_former.doubt:
            return Verdict(False, f"{facts}, but it is worse in {former}, the champion's metric.")
    return Verdict(True, f"{facts}, so it is better.")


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


def _changed_limit(old: Terms, new: Terms) -> str | None:
    for name in LIMITS:
        was, now = old.limits.get(name), new.limits.get(name)
        if was != now:
            return f"Its limit {name} is {now or 'unset'}, and the champion's {was or 'unset'}."
    return None


def _validation(terms: Terms) -> str:
    ways = [f"by the groups in {terms.group!r}"] if terms.group else []
    ways += ["in time order"] if terms.latest_time is not None else []
    return " and ".join(ways) or "on shuffled rows"
