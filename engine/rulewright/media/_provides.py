"""The built-in extractors."""

from rulewright._host.hooks import hookimpl

_EXTRACTORS = {
    "csv": "_delimited:Delimited",
    "html": "_webpage:WebPage",
    "image": "_images:Image",
    "pdf": "_pdf:Pdf",
    "presentation": "_slides:Presentation",
    "text": "_plain:PlainText",
    "word": "_word:WordDocument",
    "workbook": "_workbook:Workbook",
}


@hookimpl
def rulewright_extractors() -> dict[str, str]:
    return {name: f"rulewright.media.{target}" for name, target in _EXTRACTORS.items()}
