"""One fitted member, as an ONNX graph."""

import math
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from .onnx_runtime import start_session

# Rows per call: large enough to hide the call, small enough for intermediates to stay in cache.
CHUNK_ROWS = 1024
# A quota and its period, in the second version of Linux's control groups and in the first.
CPU_LIMIT_FILES = (
    [Path("/sys/fs/cgroup/cpu.max")],
    [Path("/sys/fs/cgroup/cpu", name) for name in ("cpu.cfs_quota_us", "cpu.cfs_period_us")],
)


class Predictor(Protocol):
    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """Map float32 (rows, inputs) to standardised values (rows, 1) or probabilities."""


@dataclass(frozen=True, repr=False)
class Member:
    """A graph reads as many of the inputs as it is wide, so most never see the terms."""

    graph: bytes
    booster: bytes | None = None  # The same trees as stock XGBoost saves them, in target units.
    extractor: bytes | None = None  # A graph that makes this one's features. Members share it.

    @property
    def size(self) -> int:
        """The bytes that predicting needs."""
        return len(self.graph) + len(self.extractor or b"")

    @cached_property
    def _session(self) -> Any:
        return start_session(self.graph)

    @cached_property
    def _width(self) -> int:
        return self._session.get_inputs()[0].shape[1]

    @cached_property
    def _extractor(self) -> Member:
        assert self.extractor is not None
        return Member(self.extractor)

    @cached_property
    def _extractor_name(self) -> str:
        return checksum(self.extractor or b"")

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        return self.predict_sharing(inputs, {})

    def predict_sharing(self, inputs: np.ndarray, extracted: dict[str, np.ndarray]) -> np.ndarray:
        """`extracted` keeps what each extractor made of these inputs, for the next member."""
        if not self.extractor:
            return self._run(inputs)
        if self._extractor_name not in extracted:
            extracted[self._extractor_name] = self._extractor.predict(inputs)
        return self._run(extracted[self._extractor_name])

    def _run(self, features: np.ndarray) -> np.ndarray:
        if features.shape[1] > self._width:
            features = features[:, : self._width]
        if len(features) <= CHUNK_ROWS:
            return self._session.run(None, {"features": features})[0]
        starts = range(0, len(features), CHUNK_ROWS)
        return np.concatenate([self._run(features[at : at + CHUNK_ROWS]) for at in starts])

    def __getstate__(self) -> dict[str, Any]:
        # A session cannot be pickled, and is rebuilt on demand.
        return {field.name: getattr(self, field.name) for field in fields(self)}


def predict_each(members: Sequence[Predictor], inputs: np.ndarray) -> list[np.ndarray]:
    """Each member's outputs. An extractor runs once, however many members share it."""
    extracted: dict[str, np.ndarray] = {}
    return [
        each.predict_sharing(inputs, extracted) if type(each) is Member else each.predict(inputs)
        for each in members
    ]


def checksum(content: bytes) -> str:
    """Names a member's file, so that models saved side by side share it."""
    return sha256(content).hexdigest()[:16]


def available_cores() -> int:
    """Within a container's CPU limit, past which more threads would only be throttled."""
    cores = os.process_cpu_count() or 1
    for paths in CPU_LIMIT_FILES:
        with suppress(OSError, ValueError):  # No such file, or the word "max".
            quota, period = map(int, " ".join(path.read_text() for path in paths).split())
            if quota > 0:
                cores = min(cores, math.ceil(quota / period))
    return cores
