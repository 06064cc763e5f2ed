"""Each limit at its default, just under and just over: python benchmarks/limits.py [NAME...]

Every trial has a process of its own, with capped memory and time. Under the limit it must pass, and must not take
far more than four times as long as on a quarter of the input. Over it, the refusal must name the variable that raises
the limit. Making the input is not timed. Peak memory includes the input and the worker processes. Linux only.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

import rulewright as rw
from rulewright import registry
from rulewright._core.limits import DEFAULTS, MIB
from rulewright.feeds import sign_feed
from rulewright.packs import build_pack
from rulewright.packs._archive import Archive
from rulewright.registry._index import read_index, sign_index
from rulewright.sandboxes import SQLiteSandbox
from rulewright.security._keys import SigningKey, fingerprint

MOST_SECONDS, MOST_BYTES, MOST_GROWTH, SECONDS_TO_REFUSE = 120, 4 << 30, 10, 2
KEY = SigningKey()
PROSE = "Your parcel left the depot on Monday, and it should reach you within three days.\n"
COUNTING = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE {}) SELECT {}"
BANNED = rw.rule("terms", "text.forbidden_terms", terms=["guaranteed refund"])

Work = Callable[[], object]
TRIALS: dict[str, tuple[Callable[[Any], Work], float]] = {}


def trial(margin: float = 0) -> Callable[[Callable[[Any], Work]], None]:
    """The function is named after its limit, and prepares work of a given size. With no margin, it is exact."""
    return lambda prepare: TRIALS.update({prepare.__name__: (prepare, margin)})


def filled(piece: str, size: int) -> str:
    return (piece * (int(size) // len(piece))).ljust(int(size))


def written(name: str, text: str) -> Path:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return Path(name)


@trial()
def output_bytes(size: int) -> Work:
    text = filled(PROSE.replace(",", " [1],"), size - 8) + '{"a": 1}'
    rules = rw.rubric("r", BANNED, rw.rule("words", "text.word_count", minimum=1), rw.rule("pii", "text.pii_free"))
    payload = rw.rule("json", "json.valid")
    return lambda: min(rw.check(text, rules), rw.check(text, payload, unwrap=True), key=lambda each: each.passed)


@trial()
def request_bytes(size: int) -> Work:
    import asyncio

    import httpx

    from rulewright._frontends.server.access import ServerAccess
    from rulewright._frontends.server.app import create_app
    from rulewright._frontends.server.policies import Policies

    policies = Policies(lambda: [rw.Checker(BANNED)], mode="enforce", store=rw.SessionStore(), approval_seconds=1)
    client = httpx.AsyncClient(transport=httpx.ASGITransport(create_app(policies, ServerAccess())))
    body = json.dumps({"output": filled("All is well. ", size - 100)}).ljust(size)

    def work() -> None:
        asked = client.post("http://localhost/v1/check", content=body, headers={"Content-Type": "application/json"})
        if error := asyncio.run(asked).json().get("error"):
            raise rw.RulewrightError(error["message"], code=error["code"])

    return work


@trial()
def json_depth(depth: int) -> Work:
    rules = rw.rule("tree", "json.schema", schema={"type": "array", "items": {"$ref": "#"}})
    return lambda: rw.check("[" * depth + "]" * depth, rules)


def query(sql: Callable[[], str]) -> Work:
    sandbox, rules = SQLiteSandbox("CREATE TABLE t (n INT)"), rw.rule("runs", "sql.executes")
    rw.check("SELECT 1", rules, sandbox=sandbox)
    return lambda: rw.check(sql(), rules, sandbox=sandbox)


@trial()
def sql_bytes(size: int) -> Work:
    return query(lambda: f"SELECT n FROM t WHERE n IN ({filled('n + 1, ', size - 30)}1)")


@trial(0.1)
def sql_seconds(seconds: float) -> Work:
    # SQLite reads its clock again after each row that it returns.
    early = "(julianday(iif(n, 'now', NULL)) - 2440587.5) * 86400 < {}"
    return query(lambda: COUNTING.format(early.format(time.time() + seconds), "n FROM c WHERE n % 1000 = 0"))


@trial(0.1)
def sql_memory_bytes(size: float) -> Work:
    return query(lambda: COUNTING.format(f"n < {size // 100_000}", "count(DISTINCT n || zeroblob(100000)) FROM c"))


@trial()
def sql_rows(rows: int) -> Work:
    return query(lambda: COUNTING.format(f"n < {rows}", "n, n * 2 FROM c"))


@trial(0.001)
def sql_value_bytes(size: float) -> Work:
    return query(lambda: f"SELECT zeroblob({int(size)})")


def isolated(body: str) -> Callable[[float], object]:
    written("own/own.py", f"def check(subject, params):\n    size = int(subject['text'])\n    {body}\n    return []")
    source = "{name: a/b, version: '1', checks: {a.own: own.py}, rules: [{id: own, check: a.own}]}"
    rules = rw.load_pack(written("own/pack.yaml", source))
    rw.check("1", rules)
    return lambda size: rw.check(str(int(size)), rules)


@trial(0.3)
def isolated_seconds(seconds: float) -> Work:
    def spent() -> float:
        return sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in threads) / 1e9

    count, sample = isolated("for _ in range(size): pass"), 5_000_000
    threads = [task.name for pid in family(os.getpid()) for task in Path(f"/proc/{pid}/task").iterdir()]
    before = spent()
    count(sample)
    steps = seconds * sample / (spent() - before)
    return lambda: count(steps)


@trial(0.1)
def isolated_bytes(size: float) -> Work:
    hold = isolated("held = [str(n) * 2000 for n in range(10000, 10000 + size // 10000)]")
    return lambda: hold(size)


@trial()
def artifact_bytes(size: int) -> Work:
    path = written("sales.csv", filled("A-20417,Standard parcel to the northern depot,2026-03-10,1200.50\n", size))
    return lambda: rw.check("Attached.", BANNED, artifact=rw.Artifact.from_path(path))


@trial()
def artifact_unpacked_bytes(size: int) -> Work:
    office = "http://schemas.openxmlformats.org"
    link = f'<Relationship Id="a" Type="{office}/officeDocument/2006/relationships/officeDocument" Target="main.xml"/>'
    links = f'<Relationships xmlns="{office}/package/2006/relationships">{link}</Relationships>'
    around = f'<document xmlns="{office}/wordprocessingml/2006/main"><body>%s</body></document>'
    body = filled(f"<p><r><t>{PROSE * 8}</t></r></p>", size - len(links) - len(around) + 2)
    with zipfile.ZipFile("report.docx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as package:
        package.writestr("_rels/.rels", links)
        package.writestr("main.xml", around % body)
    return lambda: rw.check("Attached.", BANNED, artifact=rw.Artifact.from_path("report.docx"))


@trial()
def feed_bytes(size: int) -> Work:
    prices = {f"A-{number:08}": 12.5 for number in range(size // 20 - 20)}
    path = written("prices.json", sign_feed(prices, id="prices", key=KEY).decode().ljust(size))
    known = rw.rule("known", "feed.contains", feed="prices")
    rules = rw.rubric("r", known, references=[rw.Feed("prices", path=path, key=KEY.public)])
    return lambda: rw.check("A-00000007", rules)


@trial()
def log_record_bytes(size: int) -> Work:
    turn = "".join(json.dumps({"role": role, "content": PROSE * 2}) + "," for role in ("user", "assistant"))
    around = '{"messages": [%s{"role": "assistant", "content": "Bye."}]}'
    path = written("log.jsonl", around % filled(turn, size - len(around) + 2) + "\n")
    return lambda: list(rw.load_traces(path))


def built(files: dict[str, int], rules: int = 1) -> Path:
    """An archive that is made with the limits raised, as someone else might have made it."""
    for name, size in files.items():
        written(f"big/{name}", filled(PROSE, size))
    listed = [{"id": f"r{n:06}", "check": "text.word_count", "with": {"maximum": 9}} for n in range(rules)]
    cases = [{"output": "Hi", "expect": "pass", "artifacts": list(files)}]
    written("big/pack.yaml", json.dumps({"name": "a/b", "version": "1", "rules": listed, "tests": cases}))
    raised = {f"RULEWRIGHT_MAX_{name.upper()}": str(2 * most) for name, most in DEFAULTS.items()}
    os.environ.update(raised)
    path = build_pack("big")
    for name in raised:
        del os.environ[name]
    return path


def loading(path: Path) -> Work:
    return lambda: rw.check("Hi", rw.load_pack(path, allow_unsigned=True))


@trial()
def archive_members(count: int) -> Work:
    return loading(built({f"{number}.txt": 100 for number in range(count - 2)}))


@trial()
def archive_member_bytes(size: int) -> Work:
    return loading(built({"sample.txt": size}))


@trial(0.001)
def archive_bytes(size: float) -> Work:
    return loading(built({f"{number}.txt": int(size / 8) for number in range(8)}))


@trial(0.01)
def manifest_bytes(size: float) -> Work:
    one, two = (len(Archive.read(built({}, rules)).members["manifest.json"]) for rules in (1, 2))
    return loading(built({}, int(size / (two - one))))


@trial()
def index_bytes(size: int) -> Work:
    registry.push(built({}), registry="hub", key=KEY)
    path = Path("hub/v1/a/b/index.json")
    index = read_index(path.read_bytes(), "a/b", "")
    versions = index.versions | {f"0.{number}": index.versions["1"] for number in range(size // 280)}
    path.write_bytes(sign_index(replace(index, versions=versions), KEY).ljust(size))
    return lambda: registry.pull("a/b", registry="hub", trust=fingerprint(KEY.public))


@trial()
def listing_bytes(size: int) -> Work:
    line = json.dumps({"name": "acme/pack-%07d", "version": "1.0.0", "description": PROSE.strip()}) + "\n"
    written("hub/v1/listing.jsonl", "".join(line % n for n in range(size // len(line % 0))).ljust(size))
    return lambda: registry.search("pack-0000007", registry="hub")


def family(pid: int) -> Iterator[int]:
    yield pid
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in children.read_text().split():
            yield from family(int(child))


def run_trial(name: str, size: float) -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    work = TRIALS[name][0](size)
    Path("/proc/self/clear_refs").write_text("5")  # Forget the peak of making the input.
    start = time.perf_counter()
    try:
        result = work()
        refusal = str(result) if isinstance(result, rw.Verdict) and not result.passed else ""
        status = next(each.status for each in result.results if each.blocks) if refusal else "pass"
    except rw.RulewrightError as error:
        status, refusal = f"error {error.code}", str(error)
    seconds = time.perf_counter() - start
    statuses = (Path(f"/proc/{pid}/status").read_text() for pid in family(os.getpid()))
    peak = sum(int(text.partition("VmHWM:")[2].split()[0]) for text in statuses if "VmHWM:" in text) / 1024
    print(json.dumps([seconds, peak, status, refusal]))


def measure(name: str, size: float) -> tuple[float, float, str, str]:
    """Seconds, peak MiB, the status and the words of any refusal."""
    with tempfile.TemporaryDirectory() as folder:
        env = {key: value for key, value in os.environ.items() if not key.startswith("RULEWRIGHT_")}
        command = [sys.executable, __file__, "--trial", name, json.dumps(size)]
        try:
            done = subprocess.run(
                command, cwd=folder, env=env | {"RULEWRIGHT_HOME": folder}, capture_output=True, timeout=MOST_SECONDS
            )
        except subprocess.TimeoutExpired:
            return MOST_SECONDS, 0, "timed out", ""
    return (0, 0, "crashed", done.stderr.decode()[-500:]) if done.returncode else tuple(json.loads(done.stdout))


def main(names: list[str]) -> int:
    print(
        "| Limit | Default | Within | A quarter, s | Under, s | Peak, MiB | Over, s | Outcome |" + "\n|" + " --- |" * 8
    )
    faults = []
    for name in names or [name for name in DEFAULTS if name in TRIALS]:
        most, margin = DEFAULTS[name], TRIALS[name][1]
        sizes = (most / 4, most * (1 - margin), most * (1 + margin)) if margin else (most // 4, most, most + 1)
        quarter, under, over = (measure(name, size) for size in sizes)
        default = f"{most // MIB} MiB" if most % MIB == 0 else f"{most:,}"
        cells = [f"`{name.upper()}`", default, f"{margin:.1%}" if margin else "exact", f"{quarter[0]:.2f}"]
        print(
            "|", " | ".join([*cells, f"{under[0]:.2f}", f"{under[1]:,.0f}", f"{over[0]:.2f}", over[2]]), "|", flush=True
        )
        faults += [f"{name}, under: {each[2]}. {each[3]}" for each in (quarter, under) if each[2] != "pass"]
        if under[0] > max(1, MOST_GROWTH * quarter[0]):
            faults.append(f"{name}: the time grows faster than the input.")
        if f"RULEWRIGHT_MAX_{name.upper()}" not in over[3]:
            faults.append(f"{name}, over: {over[2]}. {over[3]}")
        # Where only running the work shows that it is too much, refusing takes as long as the work did.
        if over[0] > SECONDS_TO_REFUSE + (2 * under[0] if name.startswith(("sql", "isolated")) else 0):
            faults.append(f"{name}: the refusal is slow.")
    print(*faults, sep="\n", file=sys.stderr)
    return bool(faults)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--trial"]:
        run_trial(sys.argv[2], json.loads(sys.argv[3]))
    else:
        sys.exit(main(sys.argv[1:]))
