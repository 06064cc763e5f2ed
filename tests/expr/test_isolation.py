import os
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest

from rulewright import RulewrightError, check, load_pack, rule
from rulewright.checks import expr
from rulewright.checks._expressions.isolated import IsolatedCheck

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="finds worker processes in /proc")


def run(body, output="Hello", params=None, **options):
    source = "def check(subject, params):\n" + textwrap.indent(body, "    ")
    return check(
        output, rule("r", IsolatedCheck(name="acme.x", source=source, params=params or {})), **options
    ).results[0]


def test_a_pack_runs_its_own_check(tmp_path):
    (tmp_path / "word.py").write_text(
        "def check(subject, params):\r\n"
        "    at = subject['text'].find(params['word'])\r\n"
        "    return [] if at < 0 else [{'message': 'Found.', 'hint': 'Cut it.', 'span': [at, at + 3]}]"
    )
    (tmp_path / "pack.yaml").write_text(
        "name: acme/x\nversion: 1.0.0\nchecks: {acme.word: word.py}\n"
        "rules: [{id: r, check: acme.word, with: {word: bad}}]"
    )
    rules = load_pack(tmp_path)
    [finding] = check("So bad.", rules).results[0].findings
    assert (finding.message, finding.hint, finding.span) == ("Found.", "Cut it.", (3, 6))
    assert check("So good.", rules)


def test_the_code_sees_the_subject_without_what_is_not_data():
    echo = "return [{'message': repr(subject)}]"
    seen = run(echo, '{"a": 1.5}', input="Hi", context={"n": (1,), "db": object()}).findings[0].message
    assert seen == repr({"text": '{"a": 1.5}', "json": {"a": 1.5}, "input": "Hi", "context": {"n": [1]}})
    assert "'json': None" in run(echo).findings[0].message
    assert run("return [] if subject['json'] > 50 else None", "50.00000000000000000001").status == "pass"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("try:\n    while True:\n        pass\nexcept BaseException:\n    return []", "ISOLATED_SECONDS"),
        ("import time\ntime.sleep(60)\nreturn []", "sleep"),
        ("kept = []\nwhile True:\n    kept.append('x' * 100_000 + str(len(kept)))", "ISOLATED_BYTES"),
        ("return check(subject, params)", "RecursionError"),
        ("return [{'message': open(params['file']).read()}]", "PermissionError"),
        ("open(params['file'], 'w').write('changed')\nreturn []", "PermissionError"),
        ("import os\nreturn [{'message': os.getenv('RULEWRIGHT_HOME')}]", "not supported"),
        ("import socket\nreturn []", "socket"),
        ("x = 1\nraise ValueError('no')", "ValueError: no (line 3)"),
    ],
)
def test_code_that_misbehaves_is_an_error_and_the_next_call_works(tmp_path, body, words):
    file = tmp_path / "private.txt"
    file.write_text("private")
    got = run(body, params={"file": str(file)})
    assert (got.status, words in got.findings[0].message) == ("error", True), got
    assert file.read_text() == "private"
    assert run("return []").status == "pass"


@pytest.mark.parametrize(
    "answer",
    [
        *[
            "None",
            "True",
            "''",
            "{}",
            "()",
            "['bad']",
            "[[]]",
            "[{}]",
            "[len]",
            "[{'message': ''}]",
            "[{'message': 1}]",
        ],
        *[f"[{{'message': 'm', 'span': {span}}}]" for span in ("[2, 1]", "[0, 6]", "[-1, 1]", "[0]", "[False, True]")],
        "[{'message': 'm', 'hnit': 'h'}]",
    ],
)
def test_anything_but_a_list_of_findings_is_an_error(answer):
    assert run(f"return {answer}").status == "error"


def test_an_answer_that_would_expand_without_end_is_not_expanded():
    assert run("a = [1]\nfor _ in range(80):\n    a = [a, a]\nreturn a").status == "error"


@pytest.mark.parametrize("source", ["def check(:", "def other(subject, params): return []", "\0"])
def test_code_without_a_check_is_refused_when_built(source):
    with pytest.raises(RulewrightError, match=r"acme\.x"):
        IsolatedCheck(name="acme.x", source=source)


def test_every_call_has_the_subjects_clock_the_same_seed_and_no_memory(capfd):
    source = (
        "import random\nfrom datetime import datetime\ncalls = []\n"
        "def check(subject, params):\n    calls.append(1)\n    print('noise')\n"
        "    return [{'message': f'{len(calls)} {datetime.now().year} {random.random()}'}]"
    )
    rules, now = rule("r", IsolatedCheck(name="acme.x", source=source)), datetime(2001, 1, 1, tzinfo=UTC)
    first, second = (check("", rules, now=now).results[0].findings[0].message for _ in range(2))
    assert first == second and first.startswith("1 2001 ")
    assert capfd.readouterr() == ("", "")


def test_the_memory_limit_can_be_raised(monkeypatch):
    body = "big = 'x' * 80_000_000\nreturn []"
    assert run(body).status == "error"
    monkeypatch.setenv("RULEWRIGHT_MAX_ISOLATED_BYTES", str(1 << 28))
    assert run(body).status == "pass"


def test_threads_get_their_own_answers():
    # Only Monty has divmod.
    even = expr("r", "divmod(output[0], 2)[1] == 0")
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(lambda n: check([n], even).passed, range(200))) == [True, False] * 100


PROGRAM = """
import multiprocessing, sys
from rulewright import check
from rulewright.checks import expr

def even(n):
    return check([n], expr("r", "divmod(output[0], 2)[1] == 0")).results[0].status

if __name__ == "__main__":
    for line in sys.stdin:
        if line.strip():
            with multiprocessing.get_context(line.strip()).Pool(2) as pool:
                print(*pool.map(even, range(4)), flush=True)
        else:
            print(even(0), flush=True)
"""


@pytest.fixture
def program(tmp_path):
    """A process that evaluates an expression for each line: itself, or in children started in the way named."""
    (tmp_path / "program.py").write_text(PROGRAM)
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, tmp_path / "program.py"], text=True, **pipes) as process:

        def ask(line=""):
            print(line, file=process.stdin, flush=True)
            return process.stdout.readline().strip()

        process.ask = ask
        yield process
        process.kill()


def processes():
    """The parent of each live process."""
    parents = {}
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            state, parent = (folder / "stat").read_text().rpartition(")")[2].split()[:2]
        except OSError:
            continue
        if state != "Z":
            parents[int(folder.name)] = int(parent)
    return parents


def descendants(pid):
    children = [child for child, parent in processes().items() if parent == pid]
    return children + [each for child in children for each in descendants(child)]


def wait_until_gone(pids):
    for _ in range(1000):
        if not processes().keys() & pids:
            return
        time.sleep(0.01)
    pytest.fail("A worker is still running.")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forked_and_spawned_children_work_after_the_parent_has(program):
    assert program.ask() == "pass"
    assert program.ask("fork") == program.ask("spawn") == "pass fail pass fail"
    assert program.ask() == "pass"


@needs_proc
def test_a_dead_worker_is_replaced_and_none_is_left_at_exit(program):
    assert program.ask() == "pass"
    for position in (1, 0):
        victim = descendants(program.pid)[position]
        os.kill(victim, signal.SIGKILL)
        wait_until_gone({victim})
        assert program.ask() == "pass"
    workers = descendants(program.pid)
    program.stdin.close()
    assert program.wait() == 0
    assert workers and not processes().keys() & workers


@needs_proc
def test_workers_do_not_outlive_a_killed_program(program):
    assert program.ask() == "pass"
    workers = descendants(program.pid)
    program.kill()
    assert workers
    wait_until_gone(workers)
