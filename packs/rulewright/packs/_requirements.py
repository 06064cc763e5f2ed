"""The plugin packages that a pack names under `requires`. Nothing is ever installed."""

import shlex

from rulewright._core.errors import RulewrightError
from rulewright.packs._pack import Pack


def require_packages(pack: Pack) -> None:
    """Raise, with the command that installs it, for the first package that is missing or has the wrong version."""
    for each in pack.family():
        for index, text in enumerate(each.source.requires):
            try:
                _require(text, each.name)
            except RulewrightError as error:
                error.where = each.locate(("requires", index))
                raise


def _require(text: str, pack: str) -> None:
    from importlib import metadata

    from packaging.requirements import InvalidRequirement, Requirement

    try:
        wanted = Requirement(text)
    except InvalidRequirement:
        wanted = None
    # The text ends up in a command that the user is told to run, so it may not say where to download from.
    if wanted is None or wanted.url or wanted.marker or wanted.name.endswith((".whl", ".zip", ".gz", ".tar")):
        hint = 'Write a name and, if need be, a range, such as "acme-rules>=1.2".'
        raise RulewrightError(f"{text!r} does not name a package.", code="pack.invalid", hint=hint)
    try:
        installed = metadata.version(wanted.name)
    except metadata.PackageNotFoundError:
        installed = None
    if installed is None or not wanted.specifier.contains(installed, prereleases=True):
        state = f"but {installed} is installed" if installed else "which is not installed"
        hint = f"A plugin runs with all of your rights. If you trust it: pip install {shlex.quote(str(wanted))}"
        raise RulewrightError(f"{pack} needs the package {wanted}, {state}.", code="plugin.missing", hint=hint)
