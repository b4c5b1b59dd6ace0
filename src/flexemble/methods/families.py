"""Which families a run may use."""

from ..errors import UserError
from ..learners.custom import custom_families
from ..learners.families import built_in_families
from ..learners.family import Family
from ..options import SearchOptions
from .paper_learners import PAPER_FAMILIES


def find_families(options: SearchOptions, task: str, must_save: bool) -> dict[str, Family]:
    """The user's own members are always among them."""
    built_in = built_in_families(options.device)
    custom = {each.name: each for each in custom_families(options.members, task, must_save)}
    if not options.families:
        return built_in | PAPER_FAMILIES | custom
    known = sorted(name for name, family in built_in.items() if family.is_in_default_runs)
    for name in options.families:
        if name not in known:
            raise UserError(f"There is no family {name!r}. Choose from {', '.join(known)}.")
    wanted = set(options.families)
    if "xgboost" in wanted:
        wanted.add("flexible")  # The small boosters of a default run are XGBoost models too.
    return {name: family for name, family in built_in.items() if name in wanted} | custom
