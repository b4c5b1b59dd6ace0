"""Options of `flexemble study`."""

from pydantic import Field

from .table import TableOptions


class StudyOptions(TableOptions):
    trials: int | None = Field(
        None, ge=1, le=1_000_000, description="Trials in the largest search. Default: as published."
    )
    metric: str | None = Field(None, description="Default: the publication's.")
    seed: int = Field(0, ge=0, lt=2**30, description="Seeds the folds and every search.")
    jobs: int | None = Field(None, ge=1, description="Cores to use. Default: all available.")
    experiment: str | None = Field(None, description="The MLflow experiment.")
