"""Choosing an extractor for each artifact, and running it so that no fault becomes a pass."""

from collections.abc import Sequence
from weakref import WeakValueDictionary

from rulewright._core.artifacts import Artifact, Extraction, ExtractSpec
from rulewright._core.errors import RulewrightError
from rulewright._core.limits import limit, over_limit
from rulewright._core.parameters import bad_parameter, bind
from rulewright._host.host import BUILT_IN, Host, default_host
from rulewright.media._content import Content, Extractor, Unreadable, cause

# An entry lasts as long as some verdict holds it, so the attempts of a run share it and nothing piles up.
_KNOWN: WeakValueDictionary[tuple[object, ...], Extraction] = WeakValueDictionary()


def extract_all(
    artifacts: Sequence[Artifact], specs: Sequence[ExtractSpec] = (), host: Host | None = None
) -> tuple[Extraction, ...]:
    """One extraction for each artifact. What could not be read is in its `gaps`; only bad set-up raises."""
    for artifact in artifacts:
        if not isinstance(artifact, Artifact):
            hint = "Use Artifact.from_path(path) or Artifact.from_bytes(data, name=...)."
            raise RulewrightError(
                f"Expected an Artifact, not {type(artifact).__name__}.", code="artifact.type", hint=hint
            )
    host = host or default_host()
    chosen = [(spec, _build(spec, host)) for spec in specs]
    return tuple(_extract(artifact, chosen, host) for artifact in artifacts)


def _build(spec: ExtractSpec, host: Host) -> Extractor:
    if not isinstance(spec, ExtractSpec):
        hint = 'Use ExtractSpec("workbook"), for example.'
        raise RulewrightError(f"Expected an ExtractSpec, not {type(spec).__name__}.", code="extract.type", hint=hint)
    cls = host.load("extractors", spec.extractor)
    what = f'The extractor "{spec.extractor}"'
    if not all(hasattr(cls, name) for name in ("version", "media_types", "extract")):
        raise RulewrightError(f"{what} needs version, media_types and extract.", code="plugin.broken")
    if spec.options and not hasattr(cls, "__dataclass_fields__"):
        raise bad_parameter(f"{what} takes no options.")
    extractor: Extractor = cls(**(bind(cls, what, spec.options) if spec.options else {}))
    return extractor


def _choose(
    artifact: Artifact, chosen: list[tuple[ExtractSpec, Extractor]], host: Host
) -> tuple[ExtractSpec, Extractor]:
    for spec, extractor in chosen:
        if artifact.matches(spec.artifact) if spec.artifact else artifact.media_type in extractor.media_types:
            return spec, extractor
    faults = []
    # Built-in ones first: installing a plugin must not change how a workbook is read.
    providers = host.providers["extractors"]
    for name in sorted(providers, key=lambda name: (providers[name][0].plugin != BUILT_IN, name)):
        try:
            if artifact.media_type in getattr(host.load("extractors", name), "media_types", ()):
                return ExtractSpec(name), _build(ExtractSpec(name), host)
        except RulewrightError as broken:
            faults.append(broken.message)
    hint = "Save it as .xlsx, .docx, .pptx, .pdf, .csv, .html, .png or .txt, or name an extractor with ExtractSpec."
    raise Unreadable(" ".join([f"No extractor reads {artifact.media_type}.", *faults]), hint=hint)


def _extract(artifact: Artifact, chosen: list[tuple[ExtractSpec, Extractor]], host: Host) -> Extraction:
    content = Content(artifact)
    name = None
    version = None
    key = None
    try:
        if artifact.size > limit("artifact_bytes") or not artifact.sha256:
            raise Unreadable(over_limit(f"Its size of {artifact.size:,} bytes", "artifact_bytes"))
        spec, extractor = _choose(artifact, chosen, host)
        name = spec.extractor
        version = str(extractor.version)
        key = (artifact, type(extractor), repr(spec), limit("artifact_unpacked_bytes"))
        if known := _KNOWN.get(key):
            return known
        if not artifact.size:
            raise Unreadable("The file is empty.")
        # An async or generator method would not have run, and returned text would go unchecked.
        if extractor.extract(artifact, content) is not None:  # type: ignore[func-returns-value]
            raise TypeError("extract must write to content, and return None")
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # A plugin's sys.exit() too.
        content.gap("", cause(error))
    extraction = content.finish(name, version)
    if key:
        _KNOWN[key] = extraction
    return extraction
