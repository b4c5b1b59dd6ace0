"""The check of `--port`, for each command that starts a server."""

import os
import socket

from ..errors import UserError


def check_port(host: str, port: int, cure: str) -> None:
    """Raise UserError unless a server could listen here. `host` is an IP address."""
    if not 0 < port < 2**16:
        raise UserError(f"The port must lie between 1 and 65535, not {port}.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise UserError(f"Cannot listen on port {port} of {host}: {reason}. {cure}") from error
