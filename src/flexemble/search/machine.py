"""How many workers this machine, or its container, has room for."""

from contextlib import suppress
from pathlib import Path

import joblib
import psutil

# A process with the libraries loaded, and a small table's matrices.
PROCESS_BYTES = 500 * 2**20
MEMORY_LIMITS = (
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
)


def usable_workers() -> int:
    memory = psutil.virtual_memory().total
    for path in MEMORY_LIMITS:
        with suppress(OSError, ValueError):  # No such file, or the word "max".
            memory = min(memory, int(path.read_text()))
    # joblib heeds a container's CPU limit. One process's share of the memory is the driver's.
    return max(1, min(joblib.cpu_count(), memory // PROCESS_BYTES - 1))
