"""Has LibreOffice write the files in written_by_libreoffice/ again: python -m tests.media.libreoffice"""

import subprocess
import tempfile
from pathlib import Path

from tests.media.files import LIBREOFFICE, deck, letter, rich_workbook

from rulewright import Artifact


def converted(artifact, suffix, folder):
    (source := folder / artifact.name).write_bytes(artifact.data)
    profile, out = f"-env:UserInstallation={(folder / 'profile').as_uri()}", folder / "out"
    command = ["soffice", profile, "--headless", "--convert-to", suffix, "--outdir", out, source]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    return Artifact.from_path(out / f"{source.stem}.{suffix}")


if __name__ == "__main__":
    revised = Artifact.from_path(LIBREOFFICE / "revised.fodt")
    jobs = [(rich_workbook(), "xlsx"), (deck(), "pptx"), (deck(), "pdf"), (letter(), "docx"), (letter(), "html")]
    with tempfile.TemporaryDirectory() as scratch:
        for artifact, suffix in [*jobs, (revised, "docx")]:
            result = converted(artifact, suffix, Path(scratch))
            (LIBREOFFICE / result.name).write_bytes(result.data)
