"""Trying out an upload in a process of its own, with an empty home folder: no grants, no keys and a deadline."""

import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rulewright._core.errors import RulewrightError

_SECONDS = 90
_AT_ONCE = threading.BoundedSemaphore(os.cpu_count() or 1)


def try_upload(archive: bytes, key: str, parents: Mapping[str, Path]) -> dict[str, Any]:
    """The catalogue's summary of a pack whose cases pass. `parents` are the archives it extends, by digest."""
    with _AT_ONCE, tempfile.TemporaryDirectory() as home:
        kept = {
            name: value for name, value in os.environ.items() if name.startswith(("RULEWRIGHT_MAX_", "PYTHON", "PATH"))
        }
        command = [sys.executable, "-m", __name__, key, json.dumps({each: str(path) for each, path in parents.items()})]
        try:
            done = subprocess.run(
                command,
                input=archive,
                capture_output=True,
                timeout=_SECONDS,
                cwd=home,
                env={**kept, "RULEWRIGHT_HOME": home},
            )
            summary: dict[str, Any] = json.loads(done.stdout)
        except (subprocess.TimeoutExpired, ValueError):
            raise RulewrightError(f"Its test cases crashed, or took over {_SECONDS} s.", code="upload.tests") from None
    if errors := summary["vet"]["errors"]:
        raise RulewrightError(f"Its tests do not pass. {' '.join(errors[:5])}", code="upload.tests")
    return summary


def _main(key: str, parents: dict[str, str]) -> dict[str, Any]:
    from rulewright.packs._archive import Archive
    from rulewright.packs._builder import check_pack
    from rulewright.packs._layout import Dependency
    from rulewright.packs._pack import Pack
    from rulewright.registry._catalogue.editions import summarise
    from rulewright.security._keys import fingerprint

    def find_parent(dependency: Dependency) -> Pack:
        data = Path(parents[dependency.digest]).read_bytes()
        return Archive.from_bytes(data, dependency.name).to_pack("unverified", find_parent)

    try:
        pack = Archive.from_bytes(sys.stdin.buffer.read(), "the archive").to_pack("unverified", find_parent)
        try:
            check_pack(pack)
        except RulewrightError as error:
            if error.code != "plugin.missing":  # Like one with native code, it is accepted untested, and says so.
                raise
        return summarise(pack, fingerprint(key))
    except RulewrightError as error:
        return {"vet": {"errors": [str(error)]}}


if __name__ == "__main__":
    print(json.dumps(_main(sys.argv[1], json.loads(sys.argv[2]))))
