"""No search: a model's members are scored and fitted again, and keep their weights."""

from collections import defaultdict
from dataclasses import dataclass, replace

from ..errors import UserError
from ..learners.family import Configuration, Workload
from ..options import SearchOptions
from ..runtime.blend import Blend
from ..search.loop import Search
from ..search.strategies import Listed
from ..search.trial import Grant
from ..selection.choice import CandidateSpec, of_stage
from ..selection.pool import Pool
from .distillation import taught
from .method import Searched

STAGE = "refit"


@dataclass(frozen=True, eq=False)
class Design:
    """What a search chose for a model, apart from anything fitted to its rows."""

    candidate: str
    members: tuple[Configuration, ...]
    blend: Blend

    @property
    def needs_time(self) -> bool:
        return any(m.params.get("trend") or m.params.get("half_life") for m in self.members)

    def rule(self, pool: Pool, draw: int) -> Blend:
        weights: dict[str, float] = defaultdict(float)
        for member, weight in zip(self.members, self.blend.weights, strict=True):
            weights[member.key] += weight
        if len(pool.trials) < len(weights):
            raise UserError("A member could not be fitted on all rows. Train without refit.")
        in_order = tuple(weights[trial.configuration.key] for trial in pool.trials)
        return pool.calibrated(draw, replace(self.blend, weights=in_order, threshold=None))


def refit(design: Design, search: Search, options: SearchOptions, workload: Workload) -> Searched:
    for member in design.members:
        if member.family not in search.families:
            raise UserError(
                f"The model has a member {member.family!r}, which this run lacks. If it is one of "
                "your own, give the same members again."
            )
    if any(member.params.get("teacher_weight") for member in design.members):
        search = taught(search, Grant(timeout=search.budget.trial_timeout), is_required=True)
    search.run_counted(STAGE, Listed(design.members), len(design.members))
    for trial in search.history.trials(STAGE):
        if trial.error:
            raise UserError(f"The member {trial.family!r} failed on these rows: {trial.error}")
    return Searched(search, [CandidateSpec(design.candidate, of_stage(STAGE), design.rule)])
