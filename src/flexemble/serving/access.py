"""Who may use the server: this machine, or whoever has the token."""

import hmac
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from http import HTTPStatus
from ipaddress import ip_address

from ..errors import UserError
from .limits import Refusal

TOKEN_VARIABLE = "FLEXEMBLE_TOKEN"
WAIVER_VARIABLE = "FLEXEMBLE_NO_AUTH"
_CURE = (
    f"Set {TOKEN_VARIABLE} to a secret that clients send as a bearer token. If something in front "
    f"of the server checks clients, pass --no-auth or set {WAIVER_VARIABLE}=true."
)


@dataclass(frozen=True, repr=False)
class Access:
    token: bytes = b""
    waived: bool = False

    @classmethod
    def from_environment(cls) -> Access:
        # A token that comes from a secret's file usually ends with a line break.
        token = os.fsencode(os.environ.get(TOKEN_VARIABLE, "").strip())
        return cls(token, os.environ.get(WAIVER_VARIABLE, "").lower() in ("1", "true"))

    def check_address(self, host: str) -> None:
        """Refuse to listen where strangers could connect unchecked."""
        if not (self.token or self.waived or is_loopback(host)):
            raise UserError(f"Other machines could reach a server on {host}. {_CURE}")

    def check_request(self, headers: Mapping[bytes, bytes], address: str) -> None:
        """`address` is the one of ours that the client connected to."""
        if self.token:
            scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not hmac.compare_digest(token.strip(), self.token):
                message = "Send the server's token in the header `Authorization: Bearer TOKEN`."
                raise Refusal(HTTPStatus.UNAUTHORIZED, message, (b"www-authenticate", b"Bearer"))
        # The name matters too: a web page can point its own at 127.0.0.1, and read the replies.
        elif not (self.waived or _is_local(address, headers.get(b"host", b"localhost"))):
            message = f"This server answers only to localhost and loopback addresses. {_CURE}"
            raise Refusal(HTTPStatus.FORBIDDEN, message)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@lru_cache(maxsize=16)
def _is_local(address: str, host_header: bytes) -> bool:
    name = re.sub(r":\d+$", "", host_header.decode("latin-1")).strip("[]")
    return is_loopback(address) and is_loopback(name)
