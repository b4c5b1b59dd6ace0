"""The service for the model that FLEXEMBLE_MODEL names. Supervisor and workers import it."""

import os
from pathlib import Path

from ..errors import UserError
from .service import create_service

MODEL_VARIABLE = "FLEXEMBLE_MODEL"


def _follow(shared: Path) -> None:
    from .follower import Follower  # Workers never come here, and so never import MLflow.

    reference = os.environ.get(MODEL_VARIABLE)
    if not reference:
        raise UserError(f"Set {MODEL_VARIABLE} to the model to serve, such as houses@champion.")
    Follower(reference, shared).start()


service = create_service(_follow, name="flexemble")
