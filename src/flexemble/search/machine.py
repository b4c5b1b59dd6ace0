"""Starting as many workers as this machine, its container or a cluster has room for."""

from contextlib import suppress
from pathlib import Path

import joblib
import psutil

from ..learners.families import built_in_families
from ..options import SearchOptions
from .processes import ProcessWorkers
from .workers import InlineWorker, Workers

PROCESS_BYTES = 500 * 2**20  # A process with the libraries loaded.
TABLE_COPIES = 4  # What a process holds of the encoded table: folds, views and binned matrices.
MEMORY_LIMITS = (
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
)


def usable_workers(table_bytes: int = 0) -> int:
    memory = psutil.virtual_memory().total
    for path in MEMORY_LIMITS:
        with suppress(OSError, ValueError):  # No such file, or the word "max".
            memory = min(memory, int(path.read_text()))
    # joblib heeds a container's CPU limit. One process's share of the memory is the driver's.
    processes = memory // (PROCESS_BYTES + TABLE_COPIES * table_bytes)
    return max(1, min(joblib.cpu_count(), processes - 1))


def start_workers(options: SearchOptions, inline: bool = False) -> Workers:
    """With `inline`, a single job runs in this process."""
    if options.scheduler:
        from .cluster import DaskWorkers

        return DaskWorkers(options.scheduler)
    count = options.jobs or usable_workers()
    if options.wants_booster and options.device != "cpu":
        count = 1  # Every trial needs the one worker that has the GPU.
    if inline and count == 1:
        return InlineWorker()
    own = ["flexemble.search.jobs", "flexemble.learners.boosting.refined"]
    if options.wants_booster:
        # XGBoost and LightGBM take a second longer to import if they can find these two.
        return ProcessWorkers(count, ["!sklearn", "!pandas", *own, "lightgbm"])
    libraries = [module for family in built_in_families().values() for module in family.preload]
    return ProcessWorkers(count, [*own, *libraries])
