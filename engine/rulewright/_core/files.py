"""Reading users' files, writing ours, and where ours live."""

import contextlib
import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from rulewright._core.errors import RulewrightError
from rulewright._core.termination import unwinding_on_sigterm

FilePath = str | os.PathLike[str]


def home() -> Path:
    """The folder for the store, trust and the default registry. Asking for it does not create it."""
    if given := os.environ.get("RULEWRIGHT_HOME"):
        return Path(given).expanduser()
    import platformdirs

    return platformdirs.user_data_path("rulewright", appauthor=False)


def nearest(name: str) -> Path | None:
    """The file of that name in the current folder or the closest one above it."""
    folder = Path.cwd()
    return next((each / name for each in (folder, *folder.parents) if (each / name).is_file()), None)


def digest(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def read_bytes(path: str | os.PathLike[str], most: int = -1) -> bytes:
    """The file's bytes. With `most`, no more than `most + 1` of them: enough to tell that it is too large."""
    try:
        with Path(path).open("rb") as file:
            return file.read(most + 1 if most >= 0 else -1)
    except OSError as error:
        raise RulewrightError(f"Cannot read it: {error.strerror}.", code="file.unreadable", where=str(path)) from error


def decode(data: bytes, where: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise RulewrightError(
            "This is not UTF-8 text.", code="file.encoding", where=f"{where}:{line}", hint="Save the file as UTF-8."
        ) from error


def read_text(path: str | os.PathLike[str]) -> str:
    return decode(read_bytes(path), str(path))


def is_stream(path: Path) -> bool:
    """Whether it is a pipe or a device, which cannot be replaced or read again."""
    return os.path.exists(path) and not path.is_file()  # noqa: PTH110 (Path.exists raises in a closed folder)


@contextlib.contextmanager
def replacing(path: Path, *, mode: int | None = None, private: bool = False) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole, so that a crash leaves the old file or the new one.

    Without `mode`, it is a name that the user chose: a link, a pipe or a device is written through, and a file keeps
    its permissions unless it is `private` to its owner.
    """
    try:
        if mode is None and is_stream(path):
            with path.open("wb") as device:
                yield device
            return
        target = path.resolve() if mode is None else path
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".partial-{os.urandom(8).hex()}")
        if private:
            mode = 0o600
        elif mode is None and target.exists():
            mode = target.stat().st_mode & 0o777
        with unwinding_on_sigterm(), contextlib.ExitStack() as cleanup:
            cleanup.callback(partial.unlink, missing_ok=True)
            partial.touch(0o666 if mode is None else 0o600, exist_ok=False)
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if mode is not None:
                partial.chmod(mode)
            partial.replace(target)
    except OSError as error:
        raise RulewrightError(f"Cannot write it: {error.strerror}.", code="file.unwritable", where=str(path)) from error


def write_atomically(path: Path, data: bytes, *, mode: int = 0o644) -> None:
    with replacing(path, mode=mode) as file:
        file.write(data)


def refuse_overwriting(inputs: Iterable[FilePath | None], outputs: Iterable[FilePath | None]) -> None:
    """Refuse an output that is one of the inputs, or another of the outputs."""
    written = [Path(path) for path in outputs if path is not None and not is_stream(Path(path))]
    taken = {Path(path).resolve() for path in inputs if path} if written else set()
    for path in written:
        if path.resolve() in taken:
            message = "This command already reads or writes that file, and would overwrite it."
            hint = "Choose another name, outside any folder of logs."
            raise RulewrightError(message, code="file.overwrite", where=str(path), hint=hint)
        taken.add(path.resolve())


@contextlib.contextmanager
def locked(path: Path, lock: Path | None = None) -> Iterator[None]:
    """Be the only writer of `path`. The OS drops the lock if the process dies.

    The lock file is kept in our own folder, out of the user's project, unless writers on other accounts need it.
    """
    import filelock

    lock = lock or home() / "locks" / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:32]
    try:
        lock.parent.mkdir(parents=True, exist_ok=True)
        held = filelock.FileLock(lock, timeout=120).acquire()
    except OSError as error:
        raise RulewrightError(f"Cannot lock it: {error}.", code="file.unwritable", where=str(path)) from error
    with held:
        yield


def require_version(found: object, known: int, where: str) -> None:
    """Refuse a stored file whose format version this release does not know."""
    if type(found) is not int or found < 1:
        raise RulewrightError("It has no valid format version.", code="format.version", where=where)
    if found > known:
        raise RulewrightError(
            f"It has format version {found}, and this release reads up to version {known}.",
            code="format.newer",
            where=where,
            hint="Upgrade Rulewright.",
        )
