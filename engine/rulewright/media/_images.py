"""Images, on their own or inside another file: their measures, their metadata and their text."""

import html
import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from msgspec import Meta

from rulewright._core.artifacts import Artifact, Picture
from rulewright._core.errors import import_extra
from rulewright._core.limits import limit, over_limit
from rulewright.media._content import Content, TooLarge, Unreadable, cause
from rulewright.media._ocr import read_lettering

if TYPE_CHECKING:
    from PIL.Image import Image as Pixels

# Named, because Pillow would hand some other formats to an outside interpreter.
_FORMATS = ("PNG", "JPEG", "GIF", "TIFF", "WEBP", "BMP")
_EXIF_DETAILS = 0x8769
_GPS = 0x8825
_XMP = 700
_COORDINATES = {2, 4, 20, 22}
_IPTC_PLACES = {(2, 90), (2, 92)}
_XMP_PLACE = re.compile(rb"GPS(?:Dest)?L(?:at|ong)itude|photoshop:City|Iptc4xmp\w+:(?:Sub)?[Ll]ocation")
_XMP_WORDS = re.compile(
    rb">([^<>]+)<|\s(?!xmlns|xml:|x:|rdf:|exif:|tiff:|crs:|st[A-Z]|xmpMM:)\w+:\w+=(?:\"([^\"<]*)|'([^'<]*))"
)
_GENERATED = re.compile(r"\d{4}-\d\d-\d\dT[\d:.+Z-]+|(?:uuid|xmp\.\w+|adobe:docid):\S+")
_IPTC_DATES_AND_CODES = {0, 30, 35, 37, 38, 55, 60, 62, 63}
_MEASURED_SIDE = 1024
_SMALLEST_LETTERING = 8


@dataclass(frozen=True, kw_only=True)
class ReadsPictures:
    """The options of every extractor that can meet a picture."""

    picture_text: Literal["read", "ignore"] = "read"
    language: Annotated[str, Meta(pattern=r"^\w+(\+\w+)*$")] = "eng"

    def read_picture(self, data: bytes, where: str, content: Content) -> None:
        """Read a picture inside a file. One that cannot be opened is a gap, and the rest of the file is still read."""
        try:
            self._read(data, where, content)
        except TooLarge:
            raise
        except Exception as error:
            content.gap(where, cause(error), "picture")

    def _read(self, data: bytes, where: str, content: Content) -> None:
        image = _open(data)
        from PIL import ImageOps

        exif = _exif(image)
        has_location = _has_location(image)
        notes = {name: value for name, value in image.info.items() if name == "comment" or isinstance(value, str)}
        for name, value in (exif | notes).items():
            if not str(name).startswith(("XML:", "Raw profile")):
                content.aside(f"{where}, metadata".removeprefix(", "), _as_text(value))
        for words in (*xmp_words(_xmp(image)), *_iptc_words(image)):
            content.aside(f"{where}, metadata".removeprefix(", "), words)
        grey = _grey(ImageOps.exif_transpose(image))
        form = str(image.format).lower().replace("mpo", "jpeg")
        content.pictures.append(Picture(where, form, *grey.size, *_measures(grey), has_location, exif))
        if self.picture_text == "read" and min(grey.size) >= _SMALLEST_LETTERING:
            read_lettering(grey, self.language, where, content)
            if form != "jpeg" and getattr(image, "is_animated", False):
                content.gap(where, "Only the first of its frames was read.", "text")


@dataclass(frozen=True, kw_only=True)
class Image(ReadsPictures):
    version: ClassVar[str] = "1"
    media_types: ClassVar[tuple[str, ...]] = tuple(f"image/{name.lower()}" for name in _FORMATS)

    def extract(self, artifact: Artifact, content: Content) -> None:
        self._read(artifact.data, "", content)


def _open(data: bytes) -> "Pixels":
    pillow = import_extra("PIL.Image", "media")
    try:
        image: Pixels = pillow.open(io.BytesIO(data), formats=_FORMATS)
    except pillow.UnidentifiedImageError:
        raise Unreadable(f"The picture is damaged, or is none of {', '.join(_FORMATS)}.") from None
    if image.width * image.height * 4 > limit("artifact_unpacked_bytes"):
        size = f"At {image.width} by {image.height} pixels, its unpacked size in bytes"
        raise TooLarge(over_limit(size, "artifact_unpacked_bytes"))
    image.load()
    return image


def _exif(image: "Pixels") -> dict[str, str]:
    from PIL.ExifTags import TAGS

    exif = image.getexif()
    found = {}
    for tag, value in itertools.chain(exif.items(), exif.get_ifd(_EXIF_DETAILS).items()):
        name = TAGS.get(tag, str(tag))
        if isinstance(value, str):
            found[name] = value
        elif isinstance(value, bytes) and name.startswith("XP"):
            found[name] = value.decode("utf-16-le", "replace").rstrip("\0")
        elif isinstance(value, bytes) and name == "UserComment":
            found[name] = _as_text(value[8:])
    return found


def _as_text(value: str | bytes) -> str:
    return (value.decode(errors="replace") if isinstance(value, bytes) else value).replace("\0", "")


def _xmp(image: "Pixels") -> bytes:
    packet = image.info.get("xmp") or image.info.get("XML:com.adobe.xmp") or image.getexif().get(_XMP) or b""
    return packet.encode() if isinstance(packet, str) else bytes(packet)


def xmp_words(packet: bytes) -> Iterator[str]:
    """What an XMP packet says, in elements or attributes, without its time stamps and ids."""
    texts = (html.unescape(_as_text(b"".join(found))).strip() for found in _XMP_WORDS.findall(packet))
    return (text for text in texts if not _GENERATED.fullmatch(text))


def _iptc_words(image: "Pixels") -> Iterator[str]:
    from PIL.IptcImagePlugin import getiptcinfo

    for (record, field), value in (getiptcinfo(image) or {}).items():  # type: ignore[arg-type]
        if record == 2 and field not in _IPTC_DATES_AND_CODES:
            yield from (_as_text(each) for each in (value if isinstance(value, list) else [value]) if each)


def _has_location(image: "Pixels") -> bool:
    from PIL.IptcImagePlugin import getiptcinfo

    if _COORDINATES & image.getexif().get_ifd(_GPS).keys() or _XMP_PLACE.search(_xmp(image)):
        return True
    if any(name.startswith("exif:GPSL") for name in map(str, image.info)):
        return True
    return bool(_IPTC_PLACES & (getiptcinfo(image) or {}).keys())  # type: ignore[arg-type]


def _grey(image: "Pixels") -> "Pixels":
    from PIL import Image as pillow
    from PIL import ImageStat

    if image.mode.startswith("I"):
        return image.convert("I").point(lambda level: level / 256).convert("L")
    if not image.has_transparency_data:
        return image.convert("L")
    grey, alpha = image.convert("RGBA").convert("LA").split()
    # White lettering on a transparent ground would vanish on white paper.
    all_light = alpha.getbbox() is not None and ImageStat.Stat(grey, alpha).extrema[0][0] > 200
    return pillow.composite(grey, pillow.new("L", image.size, 0 if all_light else 255), alpha)


def _measures(grey: "Pixels") -> tuple[float, float]:
    """The variance of the Laplacian and the standard deviation of the grey levels, at one size for all."""
    from PIL import ImageFilter, ImageOps, ImageStat

    small = grey.copy()
    small.thumbnail((_MEASURED_SIDE, _MEASURED_SIDE))
    contrast = round(ImageStat.Stat(small).stddev[0], 1)
    if min(small.size) < 3:
        return 0.0, contrast
    edges = small.filter(ImageFilter.Kernel((3, 3), (0, 1, 0, 1, -4, 1, 0, 1, 0), scale=1, offset=128))
    return round(ImageStat.Stat(ImageOps.crop(edges, 1)).var[0], 1), contrast
