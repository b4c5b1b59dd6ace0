"""A small booster's trees as rules, in the user's column names and units."""

from dataclasses import dataclass, replace

import numpy as np

from ..learners.onnx.trees import Tree
from ..runtime.encoding.columns import Boolean, Category, Column, Date, Number, Text
from ..runtime.encoding.dates import DAY
from ..runtime.encoding.frames import quoted
from ..runtime.model import Model
from .text import figure

MOST_NAMED_LEVELS = 6


@dataclass(frozen=True)
class Rule:
    conditions: list[str]  # All must hold.
    amount: float  # That it adds.


@dataclass(frozen=True)
class TreeRules:
    subject: str  # What the amounts add to.
    rules: list[Rule]


@dataclass(frozen=True)
class _Region:
    """The values of one feature that reach a node."""

    low: float = -np.inf
    high: float = np.inf
    levels: frozenset[int] | None = None
    takes_missing: bool = True


def booster_rules(model: Model, trees: list[Tree]) -> list[TreeRules]:
    """A rule for each leaf, tree by tree."""
    described = []
    for tree in trees:
        if tree.splits:
            subject, factor = _units(model, tree)
            described.append(TreeRules(subject, _rules(model, tree, 0, {}, factor)))
    return described


def _units(model: Model, tree: Tree) -> tuple[str, float]:
    target = model.target
    if target.form == "positive":
        return f"the logarithm of {target.name}", 1
    if target.form == "log1p":
        return f"log(1 + {target.name})", target.scale
    if target.quantiles:
        return f"the {target.quantiles[tree.output]:g} quantile of {target.name}", target.scale
    if not target.classes:
        return target.name, target.scale
    if len(target.classes) > 2:
        return f"the log odds of {target.classes[tree.output]!r}", 1
    return f"the log odds of {target.classes[target.positive]!r}", 1 if target.positive else -1


def _rules(
    model: Model, tree: Tree, node: int, regions: dict[int, _Region], factor: float
) -> list[Rule]:
    if tree.left[node] < 0:
        conditions = [_condition(model, feature, region) for feature, region in regions.items()]
        return [Rule(conditions, factor * float(tree.values[node, 0]))]
    feature = int(tree.feature[node])
    region = regions.get(feature, _Region())
    if node in tree.right_levels:
        every = frozenset(range(model.schema.feature_levels[feature]))
        levels = every if region.levels is None else region.levels
        left = replace(region, levels=levels - set(tree.right_levels[node]))
        right = replace(region, levels=levels & set(tree.right_levels[node]))
    else:
        threshold = float(tree.threshold[node])
        left = replace(region, high=min(region.high, threshold))
        right = replace(region, low=max(region.low, threshold))
    if tree.missing_left[node]:
        right = replace(right, takes_missing=False)
    else:
        left = replace(left, takes_missing=False)
    return [
        *_rules(model, tree, tree.left[node], regions | {feature: left}, factor),
        *_rules(model, tree, tree.right[node], regions | {feature: right}, factor),
    ]


def _condition(model: Model, feature: int, region: _Region) -> str:
    schema = model.schema
    column = schema.column_of(feature)
    name = schema.feature_names[feature]
    is_switch = isinstance(column, Boolean) or (isinstance(column, Text) and " (has " in name)
    if isinstance(column, Category):
        values = _levels(column, region)
    elif region.low > 1e30 or region.high < -1e30:
        values = ""
    elif is_switch:
        values = "true" if region.low > 0 else "false"
    else:
        values = _range(column, name, region)
    had_missing = model.reference is None or model.reference.missing_rows[feature] > 0
    alternatives = [values] if values else []
    if region.takes_missing and (had_missing or not values):
        alternatives.append("missing")
    return f"{name} is {', or '.join(alternatives)}"


def _levels(column: Category, region: _Region) -> str:
    """The shorter of the two lists, where the other side can be named in full."""
    codes = range(column.level_count)
    reaching = region.levels
    if reaching is None:  # It has so many levels that they were split by their rank.
        reaching = frozenset(code for code in codes if region.low <= code < region.high)
    named = [column.levels[code] for code in sorted(reaching) if code < len(column.levels)]
    others = [level for code, level in enumerate(column.levels) if code not in reaching]
    if others and len(others) < len(named) and len(named) > 2:
        return f"not {quoted(others, MOST_NAMED_LEVELS)}"
    if not named:
        return "a rare level" if reaching else ""
    return quoted(named, MOST_NAMED_LEVELS)


def _range(column: Column, name: str, region: _Region) -> str:
    def written(feature_value: float) -> str:
        if isinstance(column, Number):
            return figure(feature_value * column.scale + column.offset, 4)
        if isinstance(column, Date) and name.endswith("(days)"):
            moment = np.datetime64(round(column.origin + feature_value * DAY), "s")
            return np.datetime_as_string(moment, "auto").item()
        return figure(feature_value, 4)

    has_low, has_high = region.low > -1e30, region.high < 1e30
    if has_low and has_high:
        return f"from {written(region.low)} to under {written(region.high)}"
    if has_low:
        return f"at least {written(region.low)}"
    return f"under {written(region.high)}" if has_high else "given"
