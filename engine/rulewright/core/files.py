"""Reading users' files, writing ours, and where ours live."""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from rulewright.core.errors import RulewrightError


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


def write_atomically(path: Path, data: bytes, *, mode: int = 0o644) -> None:
    """Replace `path` in one step, so that a crash leaves the old file or the new one."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".partial-")
        partial = Path(name)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(descriptor)
            partial.chmod(mode)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise RulewrightError(f"Cannot write it: {error.strerror}.", code="file.unwritable", where=str(path)) from error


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
