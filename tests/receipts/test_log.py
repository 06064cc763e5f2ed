import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from rulewright import RulewrightError
from rulewright.receipts import make_receipt, verify_log, verify_receipt

WRITER = """
import sys
from rulewright import check, rule
from rulewright.receipts import make_receipt
verdict = check("word " * 20_000, rule("r", lambda subject: True))
for _ in range(15):
    make_receipt(verdict, include_content=True).append_to(sys.argv[1])
"""


def test_concurrent_writers_lose_and_mix_nothing(tmp_path, failed):
    log = tmp_path / "logs" / "receipts.jsonl"
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, log]) for _ in range(2)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: make_receipt(failed).append_to(log), range(20)))
    assert [writer.wait(60) for writer in writers] == [0, 0]
    found = list(verify_log(log))
    assert all(found) and len({each.receipt.fingerprint for each in found}) == 50


@pytest.mark.parametrize("before", [0, 1])
@pytest.mark.parametrize("kept", [1, 12, 300, -2])
def test_a_crash_in_mid_write_costs_only_that_receipt(tmp_path, failed, before, kept):
    log = tmp_path / "receipts.jsonl"
    make_receipt(failed).append_to(log)
    line = log.read_bytes()
    log.write_bytes(line * before + line[:kept])
    assert [each.status for each in verify_log(log)] == ["valid"] * before + ["malformed"]
    make_receipt(failed).append_to(log)
    assert [each.status for each in verify_log(log)] == ["valid"] * (before + 1)
    assert (tmp_path / "receipts.jsonl.torn").read_bytes() == line[:kept] + b"\n"


def test_a_writer_removes_no_whole_receipt_and_nothing_that_is_not_ours(tmp_path, failed):
    log = tmp_path / "receipts.jsonl"
    make_receipt(failed).append_to(log)
    for last, status in ((log.read_bytes().strip(), "valid"), (b"my notes", "malformed")):
        log.write_bytes(last)
        make_receipt(failed).append_to(log)
        assert [each.status for each in verify_log(log)] == [status, "valid"]


def test_verify_names_each_bad_line_and_exits_with_the_gravest(cli, tmp_path, keys, failed):
    good = json.dumps(make_receipt(failed, key=keys.pem).to_dict())
    log = tmp_path / "receipts.jsonl"
    log.write_bytes(f"\ufeff{good}\r\n\r\n{good}\r\n".encode())
    assert cli("receipt", "verify", log, "--key", keys.pub).out == "2 receipts: 2 valid.\n"
    with pytest.raises(RulewrightError, match="verify_log"):
        verify_receipt(log)
    log.write_text("\n".join([good[:50], good, good.replace("1.2.0", "1.3.0")]))
    outcome = cli("receipt", "verify", log.name, "--key", keys.pub)
    assert outcome.code == 3
    assert "malformed receipts.jsonl:1" in outcome.out and "tampered receipts.jsonl:3" in outcome.out


def test_a_receipt_over_the_limit_is_neither_written_nor_read(tmp_path, failed, monkeypatch):
    log, small = tmp_path / "receipts.jsonl", make_receipt(failed)
    large = make_receipt(failed, include_content=True)
    for each in (small, large, small):
        each.append_to(log)
    monkeypatch.setenv("RULEWRIGHT_MAX_LOG_RECORD_BYTES", str(len(log.read_bytes().split(b"\n")[0]) + 20))
    assert [each.status for each in verify_log(log)] == ["valid", "malformed", "valid"]
    with pytest.raises(RulewrightError, match="over the limit"):
        large.append_to(log)
