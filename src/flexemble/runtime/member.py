"""One fitted member, as an ONNX graph."""

import os
from dataclasses import dataclass, fields
from functools import cached_property
from hashlib import sha256
from typing import Any, Protocol

import numpy as np

from .onnx_runtime import start_session

# Rows per call: large enough to hide the call, small enough for intermediates to stay in cache.
CHUNK_ROWS = 1024


class Predictor(Protocol):
    def predict(self, features: np.ndarray) -> np.ndarray:
        """Map float32 (rows, features) to standardised values (rows, 1) or probabilities."""


@dataclass(frozen=True, repr=False)
class Member:
    graph: bytes
    booster: bytes | None = None  # The same trees as stock XGBoost saves them, in target units.

    @property
    def size(self) -> int:
        return len(self.graph) + len(self.booster or b"")

    @cached_property
    def _session(self) -> Any:
        return start_session(self.graph)

    def predict(self, features: np.ndarray) -> np.ndarray:
        if len(features) <= CHUNK_ROWS:
            return self._session.run(None, {"features": features})[0]
        starts = range(0, len(features), CHUNK_ROWS)
        return np.concatenate([self.predict(features[at : at + CHUNK_ROWS]) for at in starts])

    def __getstate__(self) -> dict[str, Any]:
        # A session cannot be pickled, and is rebuilt on demand.
        return {field.name: getattr(self, field.name) for field in fields(self)}


def checksum(content: bytes) -> str:
    """Names a member's file, so that models saved side by side share it."""
    return sha256(content).hexdigest()[:16]


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
