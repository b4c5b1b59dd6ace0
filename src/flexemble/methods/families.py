"""Which families a run may use."""

from ..errors import UserError
from ..learners.custom import custom_families
from ..learners.families import built_in_families
from ..learners.family import Family
from ..options import SearchOptions
from ..problem.rows import Rows
from .paper_learners import PAPER_FAMILIES


def find_families(options: SearchOptions, rows: Rows, must_save: bool) -> dict[str, Family]:
    """Those that can keep the constraints. The user's own members are always among them."""
    built_in = built_in_families(options.device)
    custom = custom_families(options.members, rows.target.task, must_save)
    known = sorted(name for name, family in built_in.items() if family.is_in_default_runs)
    for name in options.families:
        if name not in known:
            raise UserError(f"There is no family {name!r}. Choose from {', '.join(known)}.")
    asked_for = [*(built_in[name] for name in known if name in options.families), *custom]
    for family in asked_for:
        if not family.supports(rows):
            what = "monotone" if rows.monotone else "quantiles"
            raise UserError(f"The member {family.name!r} cannot be used with {what}.")
    if not options.families:
        asked_for = [*built_in.values(), *PAPER_FAMILIES.values(), *custom]
    elif "xgboost" in options.families:
        asked_for.append(built_in["flexible"])  # A default run's small boosters are XGBoost too.
    return {family.name: family for family in asked_for if family.supports(rows)}
