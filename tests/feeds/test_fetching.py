import asyncio
import gzip
import ipaddress
import json
import pickle
import random
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from tests.feeds.server import RATES, look_up, refusal

from rulewright import Feed, averify, check, gate, rubric, verify
from rulewright.checks import expr, feed_contains, word_count
from rulewright.security._keys import SigningKey


def test_a_run_records_the_feed_without_its_content_and_stores_none_of_it(server, own_home):
    server.publish(hours_ago=2)
    server.url += "?signature=hush"
    status, record = look_up(server.feed())
    assert (status, record["status"], record["version"]) == ("pass", "fresh", 5)
    assert record["url"] == f"{server.origin}/rates.feed.json"
    assert record["digest"].startswith("sha256:") and 7200 <= record["age_seconds"] < 7300
    assert "GBP" not in json.dumps(record)
    assert not any(b"GBP" in file.read_bytes() for file in own_home.rglob("*") if file.is_file())


@pytest.mark.parametrize(
    ("later", "cause"),
    [({"version": 4}, "went back"), ({"data": {"XXX": 1}}, "other data"), ({"hours_ago": 3}, "earlier issue")],
)
def test_the_next_process_notices_a_rollback(server, restart, later, cause):
    assert look_up(server.feed())[0] == "pass"
    restart()
    server.publish(**later)
    assert cause in refusal(server.feed())


def test_a_damaged_record_of_the_highest_version_is_named(server, own_home):
    look_up(server.feed())
    (file,) = (own_home / "feed-versions").iterdir()
    file.write_text("{")
    assert file.name in refusal(server.feed())


def test_a_version_that_cannot_be_recorded_is_reported_and_the_feed_is_used(server, own_home):
    (own_home / "feed-versions").write_text("")
    status, record = look_up(server.feed())
    assert status == "pass" and "could not be recorded" in record["problem"]


@pytest.mark.parametrize("driver", [verify, lambda *arguments: asyncio.run(averify(*arguments))])
def test_the_agent_and_every_attempt_see_one_snapshot_that_the_agent_cannot_change(server, driver):
    seen = []

    def agent(request):
        seen.append(request.references["rates"].data)
        request.references["rates"].data["XXX"] = 1
        with pytest.raises(TypeError):
            request.references["rates"] = None
        with pytest.raises(AttributeError):
            request.references["rates"].content = '{"XXX": 1}'
        server.publish({"XXX": 1}, version=6)
        return "EUR" if request.feedback else "XXX"

    run = driver(agent, "?", rubric("r", feed_contains("known", "rates"), references=[server.feed()]))
    assert [each.passed for each in run.iterations] == [False, True]
    assert seen == [RATES, RATES] and len(server.requests) == 1
    assert run.references[0].version == run.to_dict()["references"][0]["version"] == 5


def test_a_dead_feed_stops_only_the_rules_that_read_it(start):
    alive, dead = start(), start()
    dead.die()
    rules = [
        word_count("short", maximum=3),
        expr("live", 'references["rates"]["EUR"] == 1.1'),
        expr("gone", 'references["gone"]["EUR"] == 1.1'),
    ]
    rules = rubric("r", *rules, references=[alive.feed(), Feed("gone", dead.url, key=dead.key.public)])
    verdict = pickle.loads(pickle.dumps(check("hi", pickle.loads(pickle.dumps(rules)))))
    assert [each.status for each in verdict.results] == ["pass", "pass", "abstain"]
    assert "cannot be reached" in verdict.abstentions[0].findings[0].message
    assert gate({"pay": 1}, rules).decision == "deny"


def test_an_unchanged_feed_is_not_downloaded_again_and_a_new_one_is(server):
    assert look_up(server.feed())[0] == look_up(server.feed())[0] == "pass"
    server.publish({"CHF": 1}, version=6)
    assert look_up(server.feed())[0] == "fail"
    assert server.statuses == [200, 304, 200]


def test_not_modified_does_not_keep_a_feed_fresh(server, hours_later):
    look_up(server.feed(max_age="1h"))
    hours_later(2)
    assert "stale: it was issued 2h ago, and its maximum age is 1h" in refusal(server.feed(max_age="1h"))
    assert server.statuses == [200, 304]


def _resigned(server, signed):
    signature = server.key.sign(b"rulewright.feed.v1\n" + signed).encode()
    return b'{"format":"rulewright.feed","format_version":1,"signature":"%s","signed":%s}' % (signature, signed)


LIES = {
    "stale": lambda s: s.publish(version=6, hours_ago=25),
    "in the future": lambda s: s.publish(version=6, hours_ago=-1),
    "went back from version 5 to version 4": lambda s: s.publish(version=4),
    "seen before with other data": lambda s: s.publish({"EUR": 2}),
    "earlier issue": lambda s: s.publish(hours_ago=1),
    "another key": lambda s: s.publish(version=6, key=SigningKey()),
    'signed as the feed "prices"': lambda s: s.publish(version=6, id="prices"),
    "changed or reformatted": lambda s: s.body.replace(b'"version": 5', b'"version": 9'),
    "not signed": lambda s: json.dumps(RATES).encode(),
    "is not signed": lambda s: json.dumps(json.loads(s.body) | {"signature": ""}).encode(),
    "not JSON": lambda s: b"<html>Please log in</html>",
    "cut off": lambda s: s.body[:-9],
    "It is not JSON": lambda s: b"",
    "Upgrade": lambda s: s.body.replace(b'"format_version":1', b'"format_version":2'),
    "does not match the schema. At /EUR": lambda s: s.publish({"EUR": "1.1"}, version=6),
    "appears twice": lambda s: _resigned(s, b'{"id":"rates","version":6,"data":{"EUR":1,"EUR":2}}'),
    "issued_at": lambda s: _resigned(s, b'{"id":"rates","version":6,"data":{"EUR":1}}'),
}


@pytest.mark.parametrize("cause", LIES)
def test_a_server_that_lies_makes_the_rule_abstain_until_it_stops(server, cause):
    feed, honest = server.feed(schema={"additionalProperties": {"type": "number"}}), server.body
    assert look_up(feed)[0] == "pass"
    server.body = LIES[cause](server)
    assert cause in refusal(feed)
    server.body = honest
    assert look_up(feed)[0] == "pass"


def test_a_version_may_be_issued_again_with_the_same_data(server):
    server.publish(hours_ago=3)
    look_up(server.feed())
    server.publish()
    assert look_up(server.feed(max_age="1h"))[0] == "pass"


def test_no_changed_byte_is_ever_accepted(server):
    chance = random.Random(7)
    for _ in range(300):
        damaged = bytearray(server.body)
        damaged[chance.randrange(len(damaged))] ^= chance.randrange(1, 256)
        assert "raised" not in refusal(Feed("rates", document=bytes(damaged), key=server.key.public))


def _drip(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
    while not handler.server.publisher.dead.wait(0.02):
        handler.wfile.write(b"z")


FAULTS = {
    "HTTP 500": lambda h: h.answer(500, h.server.publisher.body),
    "HTTP 304": lambda h: h.answer(304),
    "Check the feed's token": lambda h: h.answer(401),
    "cut off": lambda h: h.answer(200, b"{", {"Content-Length": 500}),
    "garbled": lambda h: h.wfile.write(h.headers["Authorization"].encode() + b"\r\n\r\n"),
    "or garbled": lambda h: h.answer(200, b"not gzip", {"Content-Encoding": "gzip"}),
    "redirects more than 5": lambda h: h.answer(302, headers={"Location": "/again"}),
    "over the limit": lambda h: h.answer(200, b" " * 50_000),
    "FEED_BYTES": lambda h: h.answer(200, gzip.compress(b" " * 1_000_000), {"Content-Encoding": "gzip"}),
    "did not arrive within 0.2 s": _drip,
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_broken_server_is_named_as_the_cause_and_the_token_is_not(server, monkeypatch, cause):
    monkeypatch.setenv("RULEWRIGHT_MAX_FEED_BYTES", "10000")
    monkeypatch.setenv("RATES_TOKEN", "hush-hush")
    server.behave = FAULTS[cause]
    problem = refusal(server.feed(token="env:RATES_TOKEN", timeout=0.2 if "arrive" in cause else 10))
    assert cause in problem and "hush" not in problem


def test_a_compressed_feed_is_read(server):
    server.behave = lambda h: h.answer(200, gzip.compress(server.body), {"Content-Encoding": "gzip"})
    assert look_up(server.feed())[0] == "pass"


def test_a_token_follows_a_redirect_only_within_its_origin_and_never_a_proxy(start, monkeypatch):
    server, other = start(), start()
    feed = server.feed(token="env:RATES_TOKEN")
    assert "RATES_TOKEN is not set" in refusal(feed) and not server.requests
    monkeypatch.setenv("RATES_TOKEN", "hush")
    monkeypatch.setenv("http_proxy", other.origin)
    monkeypatch.setenv("no_proxy", "")
    server.behave = lambda h: h.serve() if h.path == "/moved" else h.answer(307, headers={"Location": "/moved"})
    assert look_up(feed)[0] == "pass"
    assert [each["Authorization"] for each in server.requests] == ["Bearer hush"] * 2
    for elsewhere in (other.url, other.url.removeprefix("http:"), server.url.replace("http:", "https:")):
        server.behave = lambda h, to=elsewhere: h.answer(302, headers={"Location": to})
        assert "another origin" in refusal(feed)
    assert not other.requests


def test_https_needs_a_certificate_that_is_trusted(start, tmp_path, monkeypatch):
    pem, now = SigningKey().to_pem(), datetime.now(UTC)
    key, name = serialization.load_pem_private_key(pem, None), x509.Name.from_rfc4514_string("CN=feed")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    certificate = builder.add_extension(names, False).sign(key, None).public_bytes(serialization.Encoding.PEM)
    (tmp_path / "tls.pem").write_bytes(certificate + pem)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "tls.pem")
    server = start(tls)
    assert "certificate" in refusal(server.feed())
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "tls.pem"))
    assert look_up(server.feed())[0] == "pass"


def test_without_a_window_a_cached_copy_never_stands_in(server):
    look_up(server.feed(cache=True))
    server.die()
    assert "cannot be reached" in refusal(server.feed(cache=True))


def test_the_last_good_copy_stands_in_for_a_window_after_the_last_contact(server, hours_later, restart):
    feed = server.feed(last_known_good="2h")
    look_up(feed)
    hours_later(5)
    look_up(feed)
    server.die()
    restart()
    hours_later(6)
    status, record = look_up(feed)
    assert (status, record["status"]) == ("pass", "last_known_good") and "cannot be reached" in record["problem"]
    assert "stale" in refusal(server.feed(last_known_good="2h", max_age="5h"))
    assert "schema" in refusal(server.feed(last_known_good="2h", schema={"type": "array"}))
    hours_later(7.5)
    assert "window has ended" in refusal(feed)


def test_a_copy_fetched_with_one_credential_does_not_stand_in_for_another(server, monkeypatch):
    monkeypatch.setenv("RATES_TOKEN", "hush")
    assert look_up(server.feed(last_known_good="1h", token="env:RATES_TOKEN"))[0] == "pass"
    server.behave = lambda h: h.answer(401)
    assert "HTTP 401" in refusal(server.feed(last_known_good="1h"))


def test_a_forgery_never_replaces_the_last_good_copy(server):
    feed = server.feed(last_known_good="1h")
    look_up(feed)
    server.publish({"XXX": 1}, version=6, key=SigningKey())
    status, record = look_up(feed, "XXX")
    assert (status, record["status"], record["version"]) == ("fail", "last_known_good", 5)


def test_a_cached_feed_cannot_go_back_in_another_process(server):
    look_up(server.feed(cache=True))
    server.publish(version=4)
    code = (
        "import sys; from rulewright import Feed; from rulewright.feeds._resolve import resolve_feed;"
        "print(resolve_feed(Feed('rates', sys.argv[1], key=sys.argv[2], cache=True)).problem)"
    )
    done = subprocess.run([sys.executable, "-c", code, server.url, server.key.public], capture_output=True, text=True)
    assert "went back from version 5 to version 4" in done.stdout


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"GBP", b"XXX", "reached"),
        (b"{", b"\xff", "reached"),
        (b'"format_version":1', b'"format_version":2', "Upgrade"),
    ],
)
def test_a_stored_copy_is_verified_again_when_it_is_read(server, own_home, restart, old, new, cause):
    feed = server.feed(last_known_good="1h")
    look_up(feed)
    (file,) = (own_home / "feeds").iterdir()
    file.write_bytes(file.read_bytes().replace(old, new, 1))
    server.die()
    restart()
    assert cause in refusal(feed)


def test_a_cache_that_cannot_be_written_is_reported_and_the_feed_is_used(server, own_home):
    (own_home / "feeds").write_text("")
    status, record = look_up(server.feed(cache=True))
    assert status == "pass" and "could not be cached" in record["problem"]


def test_threads_share_a_cached_feed(server):
    with ThreadPoolExecutor(4) as pool:
        seen = list(pool.map(look_up, [server.feed(cache=True)] * 8))
    assert {(status, record["problem"]) for status, record in seen} == {("pass", None)}


def test_a_pin_accepts_one_release_of_any_age_and_then_needs_no_server(server, restart):
    old = server.publish(version=1, hours_ago=1000)
    pinned = server.feed(pin=look_up(server.feed())[1]["digest"], cache=True)
    server.publish(version=2)
    assert look_up(server.feed())[0] == "pass" and "pinned to" in refusal(pinned)
    server.body = old
    assert look_up(pinned)[0] == "pass"
    server.die()
    restart()
    assert look_up(pinned)[0] == "pass"
    assert "stale" in refusal(server.feed(pin=pinned.pin, cache=True, max_age="30d"))
