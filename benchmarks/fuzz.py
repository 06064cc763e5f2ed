"""Fuzz one of our readers with atheris: python -m benchmarks.fuzz READER [SECONDS]

Nothing but a RulewrightError may come out. An input is JSON that is mutated as a tree and then digested and signed
again, so that it gets past those checks; input of any other shape is read as it is. The test suite runs the same
readers on a few seeded mutations, without atheris.
"""

import contextlib
import itertools
import json
import os
import random
import re
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import rfc8785
import yaml
from tests.receipts.forging import resealed
from tests.traces.logs import ROOM, exchanges
from tests.traces.test_messages import DIALECTS
from tests.traces.test_spans import LOGS

import rulewright as rw
from rulewright import receipts, registry
from rulewright._core.files import digest
from rulewright.packs import build_pack
from rulewright.packs._archive import Archive
from rulewright.packs._cases import run_cases
from rulewright.packs._container import canonical, write_zip
from rulewright.packs._inspection import examine
from rulewright.packs._loader import permitted_host
from rulewright.packs._safeyaml import load_yaml
from rulewright.receipts._seal import salted
from rulewright.registry._index import Index, read_index, sign_index
from rulewright.registry._transport import locate
from rulewright.security._keys import SigningKey, fingerprint

ROOT = Path(__file__).parents[1]
KEY = SigningKey()
AWKWARD = [
    *(None, True, False, 0, -1, 2, 0.5, 1e308, 2**53, 2**64, 10**400, float("nan"), [], {}, [[]], [None], {"": {}}),
    *("", " ", "\n", "\0", "\ud800", "é退", "²", "..", "/", "~no-1", "~\0", "a" * 300, "9" * 5000, "(", "$..*", "$[?@"),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "1!2.post3", "1e999", "1" * 40 + "d", "sNaN"),
    *(json.loads("[" * depth + "]" * depth) for depth in (100, 190)),
    {"param": "most"},
    json.loads('{"a":' * 190 + "1" + "}" * 190),
]
PACK = """
name: acme/desk
version: 1.0.0
extends: [{pack: privacy/no-leaks}]
params: {most: {type: integer, default: 9, minimum: 1}, banned: {type: array, items: {type: string}, default: [never]}}
references: [{id: prices, key: KEY, path: prices.json, schema: {type: object}, max_age: 1h, timeout: 2}]
extract: [{extractor: csv, artifact: "*.csv", options: {}}]
rules:
  - &short {id: short, check: text.word_count, at: $.reply, with: {maximum: {param: most}}, hint: Cut it.}
  - {id: terms, check: text.forbidden_terms, with: {terms: {param: banned}}, if_param: banned, after: [short]}
  - {id: code, check: text.regex, with: {pattern: 'R-\\d+'}, severity: warning, on_fail: approval}
  - {id: shape, check: json.schema, with: {schema: {type: object, properties: {reply: {pattern: R}}}}}
tests:
  - {output: {reply: R-1}, context: {a: 1}, params: {most: 2}, now: 2026-01-01T00:00:00Z, expect: pass}
  - {output: never, trace: [{role: user, content: Hi}], references: {prices: {}}, fails: [shape]}
""".replace("KEY", KEY.public)


class Reader:
    """Made and used in an empty working folder, with an empty RULEWRIGHT_HOME."""

    code: str
    """The source whose string constants the mutations draw on."""

    def __init__(self) -> None:
        self.seeds = [each if isinstance(each, bytes) else json.dumps(each).encode() for each in self.valid()]
        source = "".join(path.read_text("utf-8") for path in sorted(ROOT.glob(self.code)))
        self.words = sorted(set(re.findall(r'"([\w.$<>/-]{1,40})"', source)) | set(re.findall(r"    (\w+): ", source)))

    def valid(self) -> list[Any]:
        raise NotImplementedError

    def seal(self, value: Any) -> bytes:
        return json.dumps(value).encode()

    def read(self, data: bytes) -> None:
        raise NotImplementedError

    def accepts(self, data: bytes) -> bool:
        with contextlib.suppress(Exception):
            data = self.seal(json.loads(data))
        try:
            self.read(data)
        except rw.RulewrightError:
            return False
        return True

    def mutate(self, data: bytes, rng: random.Random) -> bytes:
        """Change one place in the tree, or splice text that is no tree."""
        word, other = rng.choice(self.words), rng.choice(self.seeds)
        try:
            root, donor = [json.loads(data)], [json.loads(other)]
            holder, key = rng.choice(list(_places(root)))
        except (ValueError, RecursionError):
            cut, start = rng.randint(0, len(data)), rng.randrange(len(other))
            piece = rng.choice([b"", word.encode(), other[start : start + rng.randint(1, 20)]])
            return data[:cut] + piece + data[cut + rng.randrange(4) :]
        old, (source, place) = holder[key], rng.choice(list(_places(donor)))
        new = rng.choice([*rng.choices(AWKWARD, k=3), word, source[place], [old], {word: old}, json.dumps(old)])
        match rng.randrange(6):
            case 0 if holder is not root:
                del holder[key]
            case 1 | 2 if isinstance(holder, dict):
                holder[word] = rng.choice([old, new])
            case 1 if holder is not root:
                holder.insert(key, rng.choice([old, new]))
            case 3 if isinstance(old, str):
                holder[key] = old + (new if isinstance(new, str) else "\n")
            case _:
                holder[key] = new
        return json.dumps(root[0]).encode()


def _places(holder: Any, depth: int = 0) -> Iterator[tuple[Any, Any]]:
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list) and depth < 12:
            yield from _places(holder[key], depth + 1)


def _written(name: str, data: bytes) -> Path:
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(data)
    return Path(name)


def _built() -> Path:
    return build_pack(_written("desk/pack.yaml", PACK.encode()).parent, key=KEY)


def _use(path: Path) -> None:
    examined = examine(path)
    json.dumps(examined.to_dict(), default=str)
    list(run_cases(examined.pack, permitted_host(examined.pack, allow_code=False, offline=True)))


class Sources(Reader):
    code = "packs/rulewright/packs/_source.py"

    def valid(self) -> list[Any]:
        library = [ROOT / "packs/rulewright/packs/library" / name for name in ("profiles/standard", "support/reply")]
        trees = [load_yaml(text, "") for text in (PACK, *((each / "pack.yaml").read_text("utf-8") for each in library))]
        return [PACK.encode(), *(tree | {"tests": tree["tests"][:2]} for tree in trees)]

    def seal(self, value: Any) -> bytes:
        return yaml.dump(value, Dumper=yaml.CSafeDumper, encoding="utf-8", default_flow_style=True)

    def read(self, data: bytes) -> None:
        _use(_written("fuzzed/pack.yaml", data))
        build_pack("fuzzed")


class Archives(Reader):
    code = "packs/rulewright/packs/*.py"

    def valid(self) -> list[Any]:
        files = [_built(), *sorted(ROOT.glob("tests/packs/foreign/*.rlpack"))]
        opened = [Archive.read(file).members for file in files]
        trees = [{name: json.loads(data) for name, data in each.items() if name.endswith(".json")} for each in opened]
        return [*trees, files[1].read_bytes()]

    def seal(self, value: Any) -> bytes:
        members = {name: canonical(tree) for name, tree in value.items()}
        for file in sorted((name for name in value if name.endswith("manifest.json")), key=len, reverse=True):
            body, folder = value[file], file.removesuffix("manifest.json")
            inside = {name.removeprefix(folder): data for name, data in members.items() if name.startswith(folder)}
            body["files"] = [
                each | {"sha256": digest(inside[each["path"]]), "size": len(inside[each["path"]])}
                for each in body["files"]
                if each["path"] in inside
            ]
            was = body.pop("manifest_digest")
            now = digest(canonical(body))
            members[file] = canonical(body | {"manifest_digest": now})
            value = json.loads(json.dumps(value).replace(was, now))
            members |= {name: canonical(tree) for name, tree in value.items() if name.startswith("signatures/")}
        return write_zip(members, "")

    def read(self, data: bytes) -> None:
        _use(_written("fuzzed.rlpack", data))


class Indexes(Reader):
    code = "registry/rulewright/registry/_index.py"

    def valid(self) -> list[Any]:
        old = SigningKey()
        registry.push(_built(), registry="hub", key=old, tags="latest")
        registry.rotate("acme/desk", registry="hub", key=old, new_key=KEY)
        self.path = Path("hub/v1/acme/desk/index.json")
        signed = json.loads(self.path.read_bytes())["signed"]
        more = {"1.1rc1": signed["versions"]["1.0.0"] | {"yanked": "Wrong."}, "nightly": signed["versions"]["1.0.0"]}
        dated = {"versions": signed["versions"] | more, "expires": "2999-01-01T00:00:00Z", "lifetime_days": 9}
        return [self.path.read_bytes(), signed, signed | dated | {"revoked": [old.public]}]

    def seal(self, value: Any) -> bytes:
        return sign_index(msgspec.convert(value, Index), KEY)

    def read(self, data: bytes) -> None:
        self.path.write_bytes(data)
        # A serial or a revocation that was remembered would shut the later inputs out.
        for remembered in (Path("rulewright.lock"), Path(os.environ["RULEWRIGHT_HOME"], "trust.json")):
            remembered.unlink(missing_ok=True)
        read_index(data, "acme/desk", "index")
        with contextlib.suppress(rw.RulewrightError):
            registry.pull("acme/desk@^1.0", registry="hub")
        registry.pull("acme/desk", registry="hub", trust=fingerprint(KEY.public), grant=True)
        registry.yank("acme/desk@1.0.0", registry="hub", key=KEY)


class Lockfiles(Reader):
    code = "packs/rulewright/packs/_lockfile.py"

    def valid(self) -> list[Any]:
        child = _written("child/pack.yaml", b"{name: acme/child, version: 1.0.0, extends: [acme/desk]}")
        for name, build in (("acme/desk", _built), ("acme/child", lambda: build_pack(child.parent))):
            registry.push(build(), registry="hub", key=KEY)
            registry.pull(name, registry="hub", trust=fingerprint(KEY.public), grant=True)
        return [Path("rulewright.lock").read_bytes()]

    def read(self, data: bytes) -> None:
        _written("rulewright.lock", data)
        with contextlib.suppress(rw.RulewrightError):
            rw.load_pack("acme/child")
        # The mirror keeps the client away from whatever registry a mutation names.
        for entry in registry.sync(registry="hub").packs:
            locate(entry.registry)
        registry.pull("acme/child", registry="hub")


class Receipts(Reader):
    code = "engine/rulewright/receipts/*.py"

    def valid(self) -> list[Any]:
        self.pack = "support/reply"
        rules, (trace,) = rw.load_pack(self.pack), rw.load_traces([{"messages": ROOM}])
        context = {"at": {1: b"x"}, "set": {2**60, 1e300}}
        results = [
            rw.check("Your parcel left us today.", rules, input="Where?", context=context, trace=trace),
            rw.verify(lambda request: "Write to ann@example.com", "Hi", rules),
            rw.gate({"refund": 5}, rules),
        ]
        return [receipts.make_receipt(each, include_content=True).to_dict() for each in results]

    def seal(self, value: Any) -> bytes:
        for part, stored in value.get("content", {}).items():
            value["digests"][part] = salted(value["salt"], part, rfc8785.dumps(stored))
        return json.dumps(resealed(value, KEY)).encode()

    def read(self, data: bytes) -> None:
        for verification in receipts.verify_log(_written("receipts.jsonl", data)):
            if not verification.receipt:
                raise rw.RulewrightError(verification.status)
            json.dumps(receipts.replay_receipt(verification.receipt, self.pack).to_dict())


class Logs(Reader):
    code = "engine/rulewright/traces/**/*.py"

    def valid(self) -> list[Any]:
        logs = [*LOGS.values(), *([{"messages": each}] for each in DIALECTS.values()), exchanges(ROOM)]
        streamed = {"request": {"messages": ROOM[:1]}, "response": [{"choices": [{"delta": ROOM[1]}]}]}
        native = next(rw.load_traces(LOGS["otlp"])).to_dict()
        row = {"id": 1, "input": "Hi", "output": "Hello", "context": {}}
        return [*logs, [native, streamed, row], json.dumps([row, row], indent=1).encode() * 2]

    def seal(self, value: Any) -> bytes:
        return "\n".join(map(json.dumps, [*value])).encode()

    def read(self, data: bytes) -> None:
        errors: list[rw.RulewrightError] = []
        traces = list(rw.load_traces(_written("log.json", data), on_error=errors.append))
        assert traces or errors, "a log was read as nothing"
        for trace in traces:
            assert isinstance(trace.output, str | None)
            assert all(isinstance(step.text, str | None) and isinstance(step.name, str) for step in trace.steps)
            trace.to_dict()
        if errors:
            raise errors[0]


class Unwrapping(Reader):
    code = "engine/rulewright/_runtime/unwrap.py"

    def valid(self) -> list[Any]:
        self.rules = [rw.rubric("json", rw.rule("r", "json.valid")), rw.rubric("sql", rw.rule("r", "sql.read_only"))]
        wrappings = ("Here:\n```json\n%s\n```", "<think>a [1]</think>\n~~~sql\n%s\n~~~", "So: %s", "x</think>`%s`.")
        return [(each % payload).encode() for each in wrappings for payload in ('{"a": ["}\\""]}', "SELECT 'a;'")]

    def read(self, data: bytes) -> None:
        text = data.decode(errors="surrogateescape")
        verdicts = [rw.check(text, rules, unwrap=True) for rules in self.rules]
        for verdict, rules in zip(verdicts, self.rules, strict=True):
            assert verdict.output in text, "unwrapping made up text"
            assert all(result.status != "error" for result in verdict.results), verdict.results
            assert not verdict.passed or rw.check(verdict.output, rules).passed, "what ships was not checked"
        if not any(verdict.passed for verdict in verdicts):
            raise rw.RulewrightError("No payload.")


READERS = {
    "archive": Archives,
    "source": Sources,
    "index": Indexes,
    "lockfile": Lockfiles,
    "receipt": Receipts,
    "logs": Logs,
    "unwrap": Unwrapping,
}


def _forbid_network(event: str, arguments: object) -> None:
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise AssertionError("a reader tried to use the network")


def main(name: str, seconds: str = "150") -> None:
    import atheris

    sys.addaudithook(_forbid_network)
    os.chdir(folder := tempfile.mkdtemp(prefix=f"fuzz-{name}-"))
    os.environ["RULEWRIGHT_HOME"] = f"{folder}/home"
    reader, runs, faults = READERS[name](), itertools.count(1), set()
    accepted = reader.seeds * 100
    for number, seed in enumerate(reader.seeds):
        reader.accepts(seed)  # Loads the modules that are imported on first use, so that they are instrumented.
        _written(f"corpus/{number}", seed)
    for module in [each for key, each in sys.modules.items() if key.startswith("rulewright.")]:
        owners = [module, *(each for each in vars(module).values() if isinstance(each, type))]
        for function in {each for owner in owners for each in vars(owner).values() if type(each) is type(main)}:
            if function.__module__ == module.__name__:
                atheris.instrument_func(function)
    end, seeded = time.monotonic() + float(seconds), len(accepted)

    def run(data: bytes) -> None:
        count = next(runs)
        try:
            if reader.accepts(data):
                accepted.append(data)
        except Exception as error:
            frames = [each for each in traceback.extract_tb(error.__traceback__) if str(ROOT) in each.filename]
            if (fault := (type(error), frames[-1].filename, frames[-1].name)) not in faults:
                faults.add(fault)
                print(_written(f"{folder}/fault-{len(faults)}", data), traceback.format_exc(-6)[-2000:], flush=True)
        if time.monotonic() > end:
            print(f"{name}: {count:,} runs, {len(accepted) - seeded:,} accepted, {len(faults)} faults", flush=True)
            os._exit(bool(faults))  # libFuzzer never returns.

    def mutate(data: bytes, most: int, seed: int) -> bytes:
        rng = random.Random(seed)
        # Most of the corpus is soon refused at the door, and a second fault behind the first is never reached.
        data = rng.choice(accepted) if rng.random() < 0.7 else data
        return reader.mutate(data, rng)[:most] if rng.random() < 0.85 else atheris.Mutate(data, most)

    atheris.Setup([sys.argv[0], "corpus", "-max_len=65536", "-timeout=20", "-verbosity=0"], run, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
