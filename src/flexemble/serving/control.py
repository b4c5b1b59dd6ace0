"""Keep the controls of BentoML's process manager to the server's own user.

BentoML runs Circus, which takes commands, among them to start any program, on a loopback port
with no authentication. BentoML has no setting for that address, so it is replaced on the way in.
"""

import os
from pathlib import Path
from typing import Any

from circus.arbiter import Arbiter

_CONSTRUCT = Arbiter.__init__


def confine_controls(private: Path) -> None:
    """Use Unix sockets in `private`, a folder that only this user can open."""

    def construct(self: Arbiter, *arguments: Any, **settings: Any) -> None:
        settings.update(endpoint=f"ipc://{private}/c", pubsub_endpoint=f"ipc://{private}/p")
        _CONSTRUCT(self, *arguments, **settings)

    # A socket's path holds 103 bytes on macOS.
    if os.name == "posix" and len(os.fsencode(private / "c")) <= 103:
        Arbiter.__init__ = construct
