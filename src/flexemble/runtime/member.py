"""One fitted member, as an ONNX graph."""

import os
from dataclasses import dataclass, fields
from functools import cached_property
from hashlib import sha256
from typing import Any, Protocol

import numpy as np

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # On by default; read as the library starts.
import onnxruntime

# Rows per call: large enough to hide the call, small enough for intermediates to stay in cache.
CHUNK_ROWS = 1024


class Predictor(Protocol):
    def predict(self, features: np.ndarray) -> np.ndarray:
        """Map float32 (rows, features) to standardised values (rows, 1) or probabilities."""


@dataclass(frozen=True, repr=False)
class Member:
    graph: bytes
    booster: bytes | None = None  # The same trees as stock XGBoost saves them, in target units.

    @cached_property
    def key(self) -> str:
        """Names the member's files, so that models saved side by side share them."""
        return sha256(self.graph).hexdigest()[:16]

    @property
    def size(self) -> int:
        return len(self.graph) + len(self.booster or b"")

    @cached_property
    def _session(self) -> Any:
        settings = onnxruntime.SessionOptions()
        # With more threads, the order of sums, and so the result, depends on the batch size.
        settings.intra_op_num_threads = settings.inter_op_num_threads = 1
        settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        # An arena, or a plan per batch size, would hold on to memory in a long-lived server.
        settings.enable_cpu_mem_arena = settings.enable_mem_pattern = False
        settings.log_severity_level = 3
        return onnxruntime.InferenceSession(self.graph, settings, ["CPUExecutionProvider"])

    def predict(self, features: np.ndarray) -> np.ndarray:
        if len(features) <= CHUNK_ROWS:
            return self._session.run(None, {"features": features})[0]
        starts = range(0, len(features), CHUNK_ROWS)
        return np.concatenate([self.predict(features[at : at + CHUNK_ROWS]) for at in starts])

    def __getstate__(self) -> dict[str, Any]:
        # A session cannot be pickled, and is rebuilt on demand.
        return {field.name: getattr(self, field.name) for field in fields(self)}


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
