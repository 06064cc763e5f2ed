"""Reading a pack's source folder."""

import re
from collections.abc import Callable
from dataclasses import replace
from os.path import realpath
from pathlib import Path

from rulewright._core.errors import RulewrightError
from rulewright._core.files import decode, read_bytes, require_version
from rulewright._core.limits import limit, over_limit
from rulewright._core.regexes import lazy_regex
from rulewright.packs._pack import Pack
from rulewright.packs._records import read_record
from rulewright.packs._safeyaml import load_with_lines
from rulewright.packs._source import Source

SOURCE_FILE = "pack.yaml"

_ALWAYS_INCLUDED = ("README.md", "LICENSE")
_FILE_NAME = lazy_regex(r"(?!extends/|rulewright\.json$)(?:[\w-][\w.-]*/)*[\w-][\w.-]*", re.A)


def read_folder(folder: Path, open_parent: Callable[[str, Path], Pack]) -> Pack:
    """Only the files that pack.yaml names are read, so nothing else in the folder can end up in an archive."""
    origin = str(folder / SOURCE_FILE)
    value, lines = load_with_lines(decode(_read(folder / SOURCE_FILE), origin), origin)
    if isinstance(value, dict):
        require_version(value.get("format_version", 1), 1, origin)
    placed = Pack(source=Source(name="", version=""), files={}, origin=origin, standing="own", lines=lines)
    source = read_record(value, Source, placed.locate, "pack.invalid")
    files = {}
    for name in (*source.file_names, *(name for name in _ALWAYS_INCLUDED if (folder / name).is_file())):
        # Not Path.resolve, which raises for links that form a loop.
        if not _FILE_NAME.fullmatch(name) or not Path(realpath(folder / name)).is_relative_to(folder.resolve()):
            hint = "Use a relative path of letters, digits and ._- such as checks/order.py, and no link to elsewhere."
            raise RulewrightError(f'"{name}" is not a file of this pack.', code="pack.file", where=origin, hint=hint)
        data = _read(folder / name)
        # A checkout with Windows line ends has to give the same digest.
        files[name] = data.replace(b"\r\n", b"\n") if name.endswith((".py", *_ALWAYS_INCLUDED)) else data
    parents = []
    for index, link in enumerate(source.parents):
        try:
            parents.append(open_parent(link.pack, folder))
        except RulewrightError as error:
            error.where = error.where or placed.locate(("extends", index))
            raise
    return replace(placed, source=source, files=files, parents=tuple(parents))


def _read(path: Path) -> bytes:
    data = read_bytes(path, limit("archive_member_bytes"))
    if len(data) > limit("archive_member_bytes"):
        raise RulewrightError(
            over_limit("Its size in bytes", "archive_member_bytes"), code="pack.file", where=str(path)
        )
    return data
