"""The formats that Pydantic writes beyond the standard ones."""

import ipaddress
import re
from collections.abc import Callable
from functools import partial


def _is_read_by(read: Callable[[str], object], text: str) -> bool:
    try:
        read(text)
    except ValueError:
        return False
    return True


def _has_form(pattern: str, text: str) -> bool:
    return re.fullmatch(pattern, text, re.I | re.A) is not None


_UUID = r"[\da-f]{8}-[\da-f]{4}-%d[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}"
_ANY_STRING = ("binary", "password", "path", "file-path", "directory-path")

GENERATED: dict[str, Callable[[str], bool]] = {
    **{name: lambda text: True for name in _ANY_STRING},
    **{f"uuid{version}": partial(_has_form, _UUID % version) for version in (1, 3, 4, 5, 6, 7, 8)},
    "base64": partial(_has_form, r"(?:[a-z\d+/]{4})*+(?:[a-z\d+/]{2}==|[a-z\d+/]{3}=)?"),
    "base64url": partial(_has_form, r"[\w-]*+={0,2}"),
    "ipvanyaddress": partial(_is_read_by, ipaddress.ip_address),
    "ipvanyinterface": partial(_is_read_by, ipaddress.ip_interface),
    "ipvanynetwork": partial(_is_read_by, ipaddress.ip_network),
    "ipv4network": partial(_is_read_by, ipaddress.IPv4Network),
    "ipv6network": partial(_is_read_by, ipaddress.IPv6Network),
}
