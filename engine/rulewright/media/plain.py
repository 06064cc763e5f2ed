"""Plain text."""

import re

from rulewright.core.artifacts import Artifact
from rulewright.core.files import decode
from rulewright.media.content import Content, Unreadable

_HEADING = re.compile(r"^#{1,6} +(.*)", re.M)


class PlainText:
    version = "1"
    media_types = ("text/plain", "text/markdown", "application/json")

    def extract(self, artifact: Artifact, content: Content) -> None:
        text = text_of(artifact)
        content.outline["headings"] = [heading.strip("# \r") for heading in _HEADING.findall(text)]
        content.add_lines(text)


def text_of(artifact: Artifact) -> str:
    if b"\0" in artifact.data:
        raise Unreadable("This is not UTF-8 text.", hint="Save the file as UTF-8.")
    return decode(artifact.data, artifact.name)
