"""The text in a picture, through Tesseract."""

import io
import itertools
import os
import subprocess
from typing import TYPE_CHECKING

from rulewright.media._content import Content

if TYPE_CHECKING:
    from PIL.Image import Image

_SECONDS = 60
_SURE = 60
_LEGIBLE_SIDE = 600
_OR_IGNORE = 'The extractor option picture_text: "ignore" leaves the text in pictures unchecked.'


def read_lettering(grey: "Image", language: str, where: str, content: Content) -> None:
    if max(grey.size) < _LEGIBLE_SIDE:
        grey = grey.resize((grey.width * 2, grey.height * 2))
    grey.save(pixels := io.BytesIO(), "PPM")
    try:
        done = subprocess.run(
            ["tesseract", "stdin", "stdout", "-l", language, "tsv"],
            input=pixels.getvalue(),
            capture_output=True,
            timeout=_SECONDS,
            env={**os.environ, "OMP_THREAD_LIMIT": "1"},
        )
    except FileNotFoundError:
        content.gap(where, f"Text in a picture needs Tesseract, which is not installed. {_OR_IGNORE}", "text")
        return
    except subprocess.TimeoutExpired:
        content.gap(where, f"Tesseract did not finish in {_SECONDS} seconds. {_OR_IGNORE}", "text")
        return
    if done.returncode or b"Failed loading language" in done.stderr:
        content.gap(where, f"Tesseract failed: {' '.join(done.stderr.decode(errors='replace').split())[:300]}", "text")
        return
    rows = (line.split("\t") for line in done.stdout.decode(errors="replace").splitlines()[1:])
    words = [row for row in rows if len(row) == 12 and row[11].strip()]
    for number, (_, line) in enumerate(itertools.groupby(words, key=lambda word: word[2:5]), 1):
        content.add(f"{where}, line {number}".removeprefix(", "), " ".join(word[11] for word in line))
    # Edges in a photograph or a chart come out as stray letters, which are not text that was missed.
    confidences = [float(word[10]) for word in words if sum(map(str.isalnum, word[11])) > 3]
    if sum(confidence < _SURE for confidence in confidences) * 3 > len(confidences):
        content.gap(where, f"The text in the picture is not legible enough to check. {_OR_IGNORE}", "text")
