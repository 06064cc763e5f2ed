"""`rulewright feed`: publishing a reference feed."""

from pathlib import Path

import click

from rulewright._core import strictjson
from rulewright._core.errors import RulewrightError
from rulewright._core.files import read_text, write_atomically
from rulewright.cli import options
from rulewright.cli.output import note, show_json, show_table


@click.group()
def feed() -> None:
    """Sign a reference feed: facts that rules look up."""


@feed.command()
@click.argument("file", metavar="DATA.json", type=options.FILE)
@click.option(
    "--id", metavar="ID", help="The id that rubrics and packs declare. Default: the file's name, up to its first dot."
)
@click.option(
    "--version", type=int, metavar="N", help="A number that only rises. Default: the Unix time in milliseconds."
)
@click.option("--out", type=options.NEW_FILE, help="The file to write. Default: ID.feed.json, beside the data.")
@options.key_option
@options.format_option
def sign(file: Path, id: str | None, version: int | None, out: Path | None, key: Path | None, form: str) -> None:
    """Sign a JSON file as a feed, with its version and the time.

    Serve the result as it is, from any web server or bucket, and sign again before it is older than its readers allow.
    """
    from rulewright.feeds._document import read_document, sign_feed
    from rulewright.security._keys import signing_key

    id = file.name.partition(".")[0] if id is None else id
    signer = signing_key(key)
    data = sign_feed(strictjson.load(read_text(file), str(file)), id=id, version=version, key=signer)
    out = out or file.with_name(f"{id}.feed.json")
    if out.exists() and out.samefile(file):
        raise RulewrightError("This would overwrite the data.", code="usage", where=str(out), hint="Change --out.")
    document = read_document(data, id, signer.public)
    write_atomically(out, data)
    facts = {"file": str(out), "id": id, "version": document.version, "digest": document.digest, "key": signer.public}
    if form == "json":
        show_json(facts)
    else:
        show_table(facts.items())
        note("Readers declare this id and key. To accept this release alone, they give the digest as the pin.")
