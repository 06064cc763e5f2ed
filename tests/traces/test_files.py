import gzip
import json
import pickle
import random
import tracemalloc

import pytest
from tests.traces.logs import ROOM, exchanges, load_all, only, write

from rulewright import RulewrightError, Trace, hookimpl, load_traces
from rulewright._host.host import default_host
from rulewright.traces import LogReader
from rulewright.traces import _groups as grouping
from rulewright.traces._shares import split_logs

ROWS = [{"id": name, "output": f"é {name}\u2028"} for name in "abc"]
LINES = "\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS)
FORMS = {
    "lines": LINES.encode(),
    "windows": ("\ufeff\r\n" + LINES.replace("\n", "\r\n\r\n")).encode(),
    "gzip": gzip.compress(LINES.encode(), mtime=0),
    "list": json.dumps(ROWS).encode(),
    "indented list": json.dumps(ROWS, indent=2).encode("utf-8-sig"),
    "list of lines": ("[" + LINES.replace("\n", ",\n") + "]").encode(),
    "documents": "\n".join(json.dumps(row, indent=4) for row in ROWS).encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_log_reads_the_same_however_it_was_saved(form, tmp_path):
    (tmp_path / "log").write_bytes(FORMS[form])
    assert list(load_traces(tmp_path / "log")) == list(load_traces(iter(ROWS)))


def test_a_folder_is_read_in_order_at_any_depth(tmp_path):
    for name, row in zip(["a.jsonl", "b/c.JSON", "d.jsonl.1", ".cache/e.json", "README.md"], ROWS * 2, strict=False):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write(tmp_path / name, [row])
    assert [trace.id for trace in load_traces(str(tmp_path))] == ["a", "b", "c"]


@pytest.mark.parametrize("bad", ['{"id": "x", "output": ', "{", "oops", "7", "{}", "[]", "[" * 5000, '{"messages": 1}'])
@pytest.mark.parametrize("line", [1, 2, 4])
def test_a_bad_line_is_reported_and_the_others_load(bad, line, tmp_path):
    path = write(tmp_path / "log.jsonl", [*ROWS[: line - 1], bad, *ROWS[line - 1 :]])
    traces, errors = load_all(path)
    assert ([trace.id for trace in traces], [error.where for error in errors]) == (list("abc"), [f"{path}:{line}"])
    with pytest.raises(RulewrightError, match=f"log.jsonl:{line}: "):
        list(load_traces(path))


def test_a_bad_item_of_a_document_is_reported_with_its_line(tmp_path):
    (path := tmp_path / "log.json").write_text(json.dumps([ROWS[0], {"x": 1}, ROWS[1]], indent=1))
    traces, errors = load_all(path)
    assert [each.source for each in traces] + [errors[0].where] == [f"{path}:{line}" for line in (2, 9, 6)]


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"", "log.empty"),
        (b"\n \n", "log.empty"),
        (b"[\n]", "log.empty"),
        (b'{"resourceSpans": []}', "log.empty"),
        (LINES.encode("utf-16"), "file.encoding"),
        (b'{"output": "\xe9"}', "file.encoding"),
        (FORMS["gzip"][:-12], "file.unreadable"),
        (FORMS["indented list"][:-9], "log.json"),
    ],
)
def test_nothing_is_dropped_in_silence(data, code, tmp_path):
    (tmp_path / "log.json").write_bytes(data)
    assert [error.code for error in load_all(tmp_path / "log.json")[1]] == [code]


def test_a_wrong_source_or_format_is_refused_at_once(tmp_path):
    for source in (tmp_path / "missing", tmp_path, [], None):
        with pytest.raises(RulewrightError):
            load_traces(source, on_error=print)
    with pytest.raises(RulewrightError, match='Did you mean "langsmith"'):
        load_traces(ROWS, format="langsmit")
    with pytest.raises(RulewrightError, match='not in the format "otel"'):
        list(load_traces(ROWS, format="otel"))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_oversized_record_is_refused_and_the_others_load(pack, tmp_path, monkeypatch):
    monkeypatch.setenv("RULEWRIGHT_MAX_LOG_RECORD_BYTES", "1000")
    (path := tmp_path / "log.jsonl").write_bytes(pack(b'{"output": "' + b"x" * 3000 + b'"}\n' + LINES.encode()))
    traces, errors = load_all(path)
    assert (len(traces), [(each.code, each.where) for each in errors]) == (3, [("log.too-large", f"{path}:1")])


@pytest.mark.parametrize("start", [b'{"output": "', b"[\n", b""])
def test_a_gzip_bomb_is_refused_without_being_held(start, tmp_path, monkeypatch):
    monkeypatch.setenv("RULEWRIGHT_MAX_LOG_RECORD_BYTES", "10000")
    (path := tmp_path / "log.json.gz").write_bytes(gzip.compress(start) + gzip.compress(b" " * 10**6) * 500)
    assert peak_memory(lambda: load_all(path)) < 5e6
    assert "log.too-large" in [error.code for error in load_all(path)[1]]


def peak_memory(work):
    only(ROWS[:1])
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_only_unfinished_traces_are_held(tmp_path):
    long = [*ROOM[:2], {**ROOM[2], "content": "x" * 50_000}, ROOM[3]]
    path = write(tmp_path / "log.jsonl", [row for id in range(100) for row in exchanges(long, id=id)])
    assert peak_memory(lambda: sum(1 for _ in load_traces(path))) < path.stat().st_size / 5


def test_shares_give_exactly_what_the_whole_gives(tmp_path):
    def told(shares):
        outcomes = (outcome for share in shares for outcome in pickle.loads(pickle.dumps(share)).load())
        return [(each, each.source) if isinstance(each, Trace) else str(each) for each in outcomes]

    for seed in range(12):
        pick = random.Random(seed)
        others = ["", "{broken", {"messages": ROOM}, ROWS, *ROWS, *(exchanges(ROOM) if seed % 2 else ())]
        records = ROWS * 7 + pick.choices(others, k=40)
        path = write(tmp_path / "log.jsonl", records)
        path.write_bytes(path.read_bytes()[: -pick.choice([1, 2])])
        shares = split_logs(path, size=pick.randrange(20, 400))
        assert len(shares) > 5
        assert told(shares) == told(split_logs(path))
        assert told(split_logs(records, items=7)) == told(split_logs(records))


def test_a_plugin_adds_a_format(monkeypatch):
    class Tickets(LogReader):
        def recognises(self, record):
            return "ticket" in record

        def build(self, pieces):
            return Trace(id=pieces[0]["ticket"], output=pieces[0]["answer"])

    class Plugin:
        @hookimpl
        def rulewright_log_readers(self):
            return {"tickets": Tickets, "absent": "no_such_module:Reader"}

    host = default_host().extended({"desk": Plugin()})
    monkeypatch.setattr(grouping, "default_host", lambda: host)
    traces, errors = load_all([{"ticket": "T1", "answer": "Hi"}, {"ticket": "T2"}, {"x": 1}, ROWS[0]])
    assert [trace.id for trace in traces] == ["T1", "a"]
    assert "'answer' is missing" in str(errors[0])
    assert '"absent" did not load' in str(errors[1])
