"""The configurations that a default run tries first, gathered from the families."""

from collections.abc import Collection, Iterable

from ..learners.family import Configuration, Family, Workload
from .time_portfolio import time_variants

# These learn much from all the rows of a sample, and finish in a time that can be foreseen.
_STEADY_ON_SAMPLES = ("linear", "network")
_MEAN_VARIANTS_UP_TO = 110  # The rank. For quantiles, these are also tried around their mean.


def portfolio(
    families: Collection[Family], workload: Workload, is_sampled: bool = False
) -> list[Configuration]:
    """In order of gain per second."""
    ranked = [
        (rank, Configuration(family.name, workload.shared(family) | params))
        for family in families
        for rank, params in family.first_configurations(workload).items()
    ]
    ranked.sort(key=lambda entry: entry[0])
    by_name = {family.name: family for family in families}
    if adaptable := [entry for _, entry in ranked if by_name[entry.family].adapts_to_time]:
        ranked += time_variants(adaptable[0], workload.rows)
    if workload.rows.loss.quantiles:
        ranked += [
            (rank - 1, Configuration(entry.family, entry.params | {"around_mean": True}))
            for rank, entry in ranked
            if rank <= _MEAN_VARIANTS_UP_TO and _has_both_ways(by_name[entry.family], workload)
        ]
    ranked.sort(key=lambda entry: entry[0])
    configurations = [configuration for _, configuration in ranked]
    if is_sampled and configurations:  # Then one booster trained well beats several cut short.
        first, *others = configurations
        others.sort(key=lambda configuration: configuration.family not in _STEADY_ON_SAMPLES)
        return [first, *others]
    return configurations


def _has_both_ways(family: Family, workload: Workload) -> bool:
    return bool(family.space(workload.rows)) and not family.learns_mean({}, workload.rows)


def compact_portfolio(families: Iterable[Family], workload: Workload) -> list[Configuration]:
    return [
        Configuration(family.name, {**workload.columns(family), **params})
        for family in families
        for params in family.compact_configurations(workload)
    ]
