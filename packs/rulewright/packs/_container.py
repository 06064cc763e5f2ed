"""The ZIP container of an .rlpack, and the canonical JSON inside it."""

import io
import json
import re
import stat
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NoReturn

from rulewright._core import strictjson
from rulewright._core.errors import RulewrightError
from rulewright._core.limits import limit, over_limit
from rulewright._core.regexes import lazy_regex

if TYPE_CHECKING:
    import zipfile

_MEMBER = lazy_regex(
    r"manifest\.json|signatures/[a-z0-9][a-z0-9._-]{0,62}\.json|payload(?:/(?!\.\.?(?:/|\Z))[\w.-]+)+", re.A
)
_LONGEST_NAME = 240
_RATIO = 100
_RATIO_FROM = 4096
_ZIP_OVERHEAD = 1 << 20


def canonical(value: Any) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False).encode()


def read_canonical(data: bytes, where: str) -> Any:
    try:
        value = strictjson.load(data.decode(), where)
        is_canonical = canonical(value) == data
    except (UnicodeError, TypeError):
        is_canonical = False
    if not is_canonical:
        damaged(where, "It is not canonical JSON.")
    return value


def largest_archive() -> int:
    return limit("archive_bytes") + _ZIP_OVERHEAD


def write_zip(members: Mapping[str, bytes], where: str) -> bytes:
    import zipfile

    _check_sizes({name: len(data) for name, data in members.items()}, where)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in sorted(members):
            # Stored, not deflated: compressed bytes differ between builds of zlib.
            info = zipfile.ZipInfo(name, (1980, 1, 1, 0, 0, 0))
            info.create_system = 3
            info.external_attr = (stat.S_IFREG | 0o644) << 16
            archive.writestr(info, members[name])
    return buffer.getvalue()


def read_zip(data: bytes, where: str) -> dict[str, bytes]:
    """Every member. Names and declared sizes are checked before anything is unpacked."""
    import zipfile
    import zlib

    if len(data) > largest_archive():
        damaged(where, over_limit("Its size in bytes", "archive_bytes"))
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            infos = archive.infolist()
            sizes = {info.orig_filename: info.file_size for info in infos}
            _check_sizes(sizes, where)
            if len(sizes) < len(infos):
                damaged(where, "A member is in it twice.")
            return {info.filename: _read_member(archive, info, where) for info in infos}
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, OverflowError) as error:
        damaged(where, f"It is not an .rlpack, or not an intact ZIP file ({error or type(error).__name__}).")


def damaged(where: str, message: str) -> NoReturn:
    raise RulewrightError(message, code="archive.invalid", where=where) from None


def _check_sizes(sizes: Mapping[str, int], where: str) -> None:
    if len(sizes) > limit("archive_members"):
        damaged(where, over_limit("The number of members", "archive_members"))
    for name, size in sizes.items():
        if len(name) > _LONGEST_NAME or not _MEMBER.fullmatch(name):
            damaged(where, f"{name[:_LONGEST_NAME]!r} is not a name that a member may have.")
        bound = "manifest_bytes" if name == "manifest.json" else "archive_member_bytes"
        if size > limit(bound):
            damaged(where, over_limit(f"The size of {name} in bytes", bound))
    if sum(sizes.values()) > limit("archive_bytes"):
        damaged(where, over_limit("Its unpacked size in bytes", "archive_bytes"))
    if "manifest.json" not in sizes:
        damaged(where, "It has no manifest.json.")


def _read_member(archive: "zipfile.ZipFile", info: "zipfile.ZipInfo", where: str) -> bytes:
    import zipfile

    if info.flag_bits & 1 or stat.S_IFMT(info.external_attr >> 16) not in (0, stat.S_IFREG):
        damaged(where, f"{info.filename} is encrypted, or is not a plain file.")
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        damaged(where, f"{info.filename} is neither stored nor deflated.")
    if info.file_size > max(_RATIO_FROM, _RATIO * info.compress_size):
        damaged(where, f"{info.filename} is compressed more than {_RATIO} times.")
    with archive.open(info) as member:
        return member.read(info.file_size + 1)  # With a size, a member that lies about it is not unpacked in full.
