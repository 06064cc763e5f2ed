"""Writing a file that may be larger than memory."""

import contextlib
import os
import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from rulewright.core.errors import RulewrightError

FilePath = str | os.PathLike[str]


@contextlib.contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole, so that a stopped run leaves no partial results."""
    try:
        if Path(path).exists() and not Path(path).is_file():
            with Path(path).open("wb") as device:
                yield device
            return
        target = Path(path).resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".partial-{secrets.token_hex(8)}")
        try:
            with partial.open("xb") as file:
                yield file
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise RulewrightError(f"Cannot write it: {error.strerror}.", code="file.unwritable", where=str(path)) from error


def refuse_overwriting(inputs: Iterable[Path], outputs: Iterable[FilePath | None]) -> None:
    """Refuse an output that is one of the inputs, or another of the outputs."""
    written = [Path(path) for path in outputs if path is not None]
    taken = {path.resolve() for path in inputs} if written else set()
    for path in written:
        if path.resolve() in taken:
            message = "This run already reads or writes that file, and would overwrite it."
            hint = "Choose another name, outside any folder of logs."
            raise RulewrightError(message, code="file.overwrite", where=str(path), hint=hint)
        taken.add(path.resolve())
