"""Checks of images."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

from rulewright._core.finding import Abstain, Finding
from rulewright._core.parameters import Count, bad_parameter, doc
from rulewright._core.subject import Subject
from rulewright.checks._media.base import ArtifactCheck, abstain_if_unread, finding_in, listed, outside

Format = Literal["png", "jpeg", "gif", "tiff", "webp", "bmp"]


@dataclass(frozen=True, kw_only=True)
class ImageBounds(ArtifactCheck):
    """Bound the size, format, sharpness and contrast of the artifacts that are images."""

    kind = "media.image_bounds"
    example = {"min_width": 800}
    min_width: Annotated[Count | None, doc("In pixels, the right way up.")] = None
    max_width: Annotated[Count | None, doc("In pixels.")] = None
    min_height: Annotated[Count | None, doc("In pixels.")] = None
    max_height: Annotated[Count | None, doc("In pixels.")] = None
    max_bytes: Annotated[Count | None, doc("The size of the file.")] = None
    formats: Annotated[tuple[Format, ...], doc("Formats allowed, by content and not by name.")] = ()
    min_sharpness: Annotated[float | None, doc("The variance of the Laplacian of the grey levels.")] = None
    min_contrast: Annotated[float | None, doc("The standard deviation of the grey levels, up to 127.5.")] = None

    def validate(self) -> None:
        if all(value in (None, ()) for name, value in self.parameters().items() if name != "artifact"):
            raise bad_parameter(f"{self.kind} needs at least one bound.")
        for least, most in ((self.min_width, self.max_width), (self.min_height, self.max_height)):
            if least is not None and most is not None and least > most:
                raise bad_parameter(f"The minimum ({least}) is above the maximum ({most}).")

    def run(self, subject: Subject) -> Iterator[Finding]:
        files = self.files(subject)
        images = [(file, picture) for file in files for picture in file.pictures if not picture.where]
        for file, picture in images:
            for name, value, least, most in (
                ("width", picture.width, self.min_width, self.max_width),
                ("height", picture.height, self.min_height, self.max_height),
                ("size in bytes", file.artifact.size, None, self.max_bytes),
                ("sharpness", picture.sharpness, self.min_sharpness, None),
                ("contrast", picture.contrast, self.min_contrast, None),
            ):
                for bound in outside(value, least, most):
                    yield finding_in(file, "", f"Its {name} is {value:,}.", f"Make it {bound}.", name.split()[0])
            if self.formats and picture.format not in self.formats:
                hint = f"Save it as {' or '.join(self.formats)}."
                yield finding_in(file, "", f"Its format is {picture.format}.", hint, "format")
        abstain_if_unread(files)
        if not images:
            raise Abstain(
                f"No artifact is an image with pixels; there is {listed(each.artifact.name for each in files)}."
            )


@dataclass(frozen=True, kw_only=True)
class NoLocation(ArtifactCheck):
    """Forbid GPS coordinates and place names in the metadata of images, and of pictures inside documents."""

    kind = "media.no_location"

    def run(self, subject: Subject) -> Iterator[Finding]:
        files = self.files(subject)
        for file in files:
            for picture in file.pictures:
                if picture.has_location:
                    message = "Its metadata says where it was taken."
                    hint = "Remove its EXIF, XMP and IPTC data."
                    yield finding_in(file, picture.where, message, hint, "location")
        abstain_if_unread(files, "object", "picture")
