"""A worker process: runs pickled jobs from its parent's pipe, and dies when the pipe closes."""

import gc
import os
import pickle
import shutil
import sys
import threading
import warnings
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from queue import SimpleQueue

import cloudpickle
import joblib


def main(scratch: str, *preload: str) -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Libraries print; the pipe is for replies only.
    # On Windows, loading a library hangs while a thread reads standard input (numpy#24290).
    incoming = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    warnings.simplefilter("ignore")
    requests: SimpleQueue[tuple[str, bytes]] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                requests.put(pickle.load(incoming))
        finally:  # The parent is gone, and may have had no chance to remove the shared rows.
            shutil.rmtree(scratch, ignore_errors=True)
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    gc.disable()
    import_all(preload)
    gc.freeze()
    gc.enable()
    loaded = ""
    problem = None
    while True:
        path, job = requests.get()
        try:
            if path != loaded:
                problem = joblib.load(path, mmap_mode="r")
                loaded = path
            reply = cloudpickle.dumps((pickle.loads(job)(problem), None))
        except Exception as error:
            reply = pickle.dumps((None, f"{type(error).__name__}: {error}"))
        replies.write(reply)
        replies.flush()


def import_all(modules: Sequence[str]) -> None:
    """Those written `!name` are hidden meanwhile, from libraries that would load them unasked."""
    hidden = {name[1:]: None for name in modules if name.startswith("!")}
    sys.modules.update(hidden)  # type: ignore[arg-type]
    for name in modules:
        if not name.startswith("!"):
            with suppress(ImportError, OSError):  # Whoever needs it will say what is wrong.
                import_module(name)
    for name in hidden:
        del sys.modules[name]


if __name__ == "__main__":
    main(*sys.argv[1:])
