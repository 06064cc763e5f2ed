"""The built-in extractors."""

from rulewright.host.hooks import hookimpl

_EXTRACTORS = {
    "csv": "delimited:Delimited",
    "html": "webpage:WebPage",
    "image": "images:Image",
    "pdf": "pdf:Pdf",
    "presentation": "slides:Presentation",
    "text": "plain:PlainText",
    "word": "word:WordDocument",
    "workbook": "workbook:Workbook",
}


@hookimpl
def rulewright_extractors() -> dict[str, str]:
    return {name: f"rulewright.media.{target}" for name, target in _EXTRACTORS.items()}
