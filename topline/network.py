"""May a host be reached without TLS? Only if the traffic never leaves the machine."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from topline.errors import BadInputError


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def check_confidential(url: str, what: str) -> None:
    try:
        parts = urlsplit(url)
        host, _ = parts.hostname or "", parts.port
    except ValueError as error:
        raise BadInputError(f"{url[:80]!r} is not a URL") from error
    if not (host and (parts.scheme == "https" or (parts.scheme == "http" and is_loopback(host)))):
        raise BadInputError(f"{url[:80]} would show {what} to the network; use https")
