"""Start a server in this process, which becomes BentoML's supervisor."""

import os
import tempfile
from ipaddress import ip_address
from typing import Any

from ..errors import UserError
from ..options.ports import check_port
from .access import WAIVER_VARIABLE, Access


def serve(reference: str, host: str, port: int, workers: int | None, no_auth: bool) -> None:
    """Serve until interrupted. Everything that can be refused is, before any port is bound."""
    if no_auth:
        os.environ[WAIVER_VARIABLE] = "true"
    host = "127.0.0.1" if host.lower() == "localhost" else host
    try:
        ip_address(host)
    except ValueError:
        raise UserError(
            f"The host must be an IP address, such as 127.0.0.1, not {host!r}."
        ) from None
    Access.from_environment().check_address(host)
    check_port(host, port, "Choose another --port or --host.")

    # A home of its own: BentoML would empty the metrics folder of other servers in the usual one.
    with tempfile.TemporaryDirectory(prefix="flexemble-bentoml-") as home:
        os.environ["BENTOML_HOME"] = home
        import bentoml

        from .service import WORKERS_VARIABLE

        if workers is not None:
            os.environ[WORKERS_VARIABLE] = str(workers)
        from . import entry

        os.environ[entry.MODEL_VARIABLE] = reference
        service: Any = bentoml.load(f"{entry.__name__}:service", working_dir=home)
        # Workers import from their working folder first, so it must not be the user's.
        service.working_dir = home
        service.serve_http(host=host, port=port)
