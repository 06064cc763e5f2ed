"""Push and pull time against the size of a registry, and the hosted index's pulls per second on loopback.

usage: python benchmarks/registry.py
"""

import http.client
import itertools
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from timing import median_seconds

from rulewright import registry
from rulewright._core.files import digest
from rulewright.packs import build_pack
from rulewright.packs._archive import Archive
from rulewright.packs._pack import Pack
from rulewright.packs._source import RuleSpec, Source
from rulewright.registry._index import LISTING_PATH, Index, Release, blob_path, index_path, sign_index
from rulewright.registry._listing import listing_line
from rulewright.registry._server import access
from rulewright.registry._server.database import IndexDatabase
from rulewright.security._keys import SigningKey, fingerprint

KEY = SigningKey()
SOURCE = """
name: acme/{name}
version: 1.0.0
rules: [{{id: short, check: text.word_count, with: {{maximum: 3}}}}]
tests: [{{output: a b c, expect: pass}}, {{output: a b c d, fails: [short]}}]
"""
SECONDS, CLIENTS = 5, 4


def fill(folder, database, numbers):
    """Write real signed packs straight into both registries: the server would take an hour to try them all."""
    rules = (RuleSpec(id="short", check="text.word_count", params={"maximum": 3}),)
    with database.transaction(), (folder / LISTING_PATH).open("ab") as listing:
        for name in (f"acme/filler-{number}" for number in numbers):
            pack = Pack(source=Source(name=name, version="1", rules=rules), files={}, origin=name, standing="own")
            data = Archive.from_members(pack.members, name).signed(KEY).to_bytes()
            release = Release(digest=pack.digest, bundle=digest(data), size=len(data))
            index = sign_index(Index(name=name, serial=1, key=KEY.public, versions={"1": release}), KEY)
            for root in (folder, database.folder):
                (root / blob_path(name, release.bundle)).parent.mkdir(parents=True)
                (root / blob_path(name, release.bundle)).write_bytes(data)
            (folder / index_path(name)).write_bytes(index)
            listing.write(b"\n" + listing_line(name, "1", name))
            database.change("INSERT INTO repositories VALUES (?1, 'acme', 'public', 1, '1', ?1, ?2)", name, index)
            database.change("INSERT INTO releases VALUES (?, '1', ?, ?, '{}')", name, release.digest, release.bundle)
    os.sync()
    return [index_path(name), blob_path(name, release.bundle)]


def time_both(location, names):
    def new_archive():
        Path("pack.yaml").write_text(SOURCE.format(name=f"new-{next(names)}"))
        return build_pack()

    archives = [new_archive() for _ in range(8)]
    pushing = median_seconds(lambda: registry.push(archives.pop(), key=KEY, registry=location), rounds=7)
    pulling = median_seconds(lambda: registry.pull("acme/filler-0", trust=fingerprint(KEY.public), registry=location))
    return f"{pushing * 1e3:.0f} ms | {pulling * 1e3:.0f} ms"


def count_pulls(url, paths):
    connection, deadline, pulls = http.client.HTTPConnection(url.removeprefix("http://")), time.monotonic() + SECONDS, 0
    while time.monotonic() < deadline:
        for path in paths:
            connection.request("GET", f"/{path}")
            with connection.getresponse() as response:
                assert response.status == 200 and response.read()
        pulls += 1
    return pulls


def main(root):
    os.chdir(root)
    folder, database, names = root / "folder", IndexDatabase(root / "data"), itertools.count()
    (folder / "v1").mkdir(parents=True)
    access.add_organisation(database, "acme")
    access.add_member(database, "acme", "publisher")
    os.environ.update(
        RULEWRIGHT_HOME=str(root / "home"), RULEWRIGHT_API_KEY=access.new_api_key(database, "publisher", "write")[1]
    )
    serve = [sys.executable, "-m", "rulewright", "registry", "serve", "--data", "data", "--port", "0"]
    with subprocess.Popen(
        [*serve, "--rate-limit", "9999999"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as server:
        try:
            url = server.stdout.readline().split()[-1].decode()
            print("| Packs | Push, folder | Pull, folder | Push, hosted | Pull, hosted |\n" + "| --- " * 5 + "|")
            for before, size in ((0, 1000), (1000, 10_000)):
                paths = fill(folder, database, range(before, size))
                print(f"| {size:,} | {time_both(folder, names)} | {time_both(url, names)} |", flush=True)
            with ThreadPoolExecutor(CLIENTS) as pool:
                pulls = sum(pool.map(count_pulls, [url] * CLIENTS, [paths] * CLIENTS))
            print(f"The server gave {pulls / SECONDS:,.0f} pulls a second (an index and an archive each).")
        finally:
            server.kill()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
