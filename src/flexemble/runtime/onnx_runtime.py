"""ONNX Runtime, imported with its telemetry off."""

import os

from ..errors import UserError

# Earlier releases load our trees without complaint, and then predict some of them wrongly.
OLDEST_SOUND_RELEASE = (1, 24)
_TELEMETRY_VARIABLE = "ORT_DISABLE_TELEMETRY"

# The library reads the variable once, as it is imported. A choice that the user made stands.
_user_chose = _TELEMETRY_VARIABLE in os.environ
os.environ.setdefault(_TELEMETRY_VARIABLE, "1")
try:
    import onnxruntime
finally:
    if not _user_chose:
        del os.environ[_TELEMETRY_VARIABLE]


def require_sound_release() -> None:
    release = tuple(int(part) for part in onnxruntime.__version__.split(".")[:2])
    if release < OLDEST_SOUND_RELEASE:
        oldest = ".".join(map(str, OLDEST_SOUND_RELEASE))
        raise UserError(
            f"ONNX Runtime {onnxruntime.__version__} predicts some trees wrongly. "
            f"Install onnxruntime {oldest} or later."
        )


def start_session(graph: bytes) -> onnxruntime.InferenceSession:
    require_sound_release()
    settings = onnxruntime.SessionOptions()
    # With more threads, the order of sums, and so the result, depends on the batch size.
    settings.intra_op_num_threads = 1
    settings.inter_op_num_threads = 1
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # An arena, or a plan per batch size, would hold on to memory in a long-lived server.
    settings.enable_cpu_mem_arena = False
    settings.enable_mem_pattern = False
    settings.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, settings, ["CPUExecutionProvider"])
