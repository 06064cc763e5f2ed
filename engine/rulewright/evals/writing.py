"""Writing output files, so that neither they nor any other file can be lost."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from rulewright.core.errors import RulewrightError

FilePath = str | os.PathLike[str]


def is_stream(path: Path) -> bool:
    """Whether it is a pipe or a device, which cannot be replaced or read again."""
    return os.path.exists(path) and not path.is_file()  # noqa: PTH110 (Path.exists raises in a closed folder)


@contextlib.contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole, so that a stopped run leaves no partial results."""
    try:
        if is_stream(Path(path)):
            with Path(path).open("wb") as device:
                yield device
            return
        target = Path(path).resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".partial-{secrets.token_hex(8)}")
        try:
            with partial.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, partial)
                yield file
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise RulewrightError(f"Cannot write it: {error.strerror}.", code="file.unwritable", where=str(path)) from error


def refuse_overwriting(inputs: Iterable[Path | None], outputs: Iterable[FilePath | None]) -> None:
    """Refuse an output that is one of the inputs, or another of the outputs."""
    written = [Path(path) for path in outputs if path is not None and not is_stream(Path(path))]
    taken = {path.resolve() for path in inputs if path} if written else set()
    for path in written:
        if path.resolve() in taken:
            message = "This command already reads or writes that file, and would overwrite it."
            hint = "Choose another name, outside any folder of logs."
            raise RulewrightError(message, code="file.overwrite", where=str(path), hint=hint)
        taken.add(path.resolve())
