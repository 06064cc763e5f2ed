import json
from pathlib import Path

import pytest

from rulewright import RulewrightError, check, load_pack
from rulewright.packs._builder import build_pack
from rulewright.registry import pull, push
from rulewright.security._keys import SigningKey, fingerprint

AUTHOR = SigningKey()
CASES = [
    {"output": "JPY", "references": {"rates": {"JPY": 1}}, "expect": "pass"},
    {"output": "EUR", "references": {"rates": {"JPY": 1}}, "fails": ["known"]},
    {"output": "EUR", "references": {"rates": None}, "expect": "undecided"},
]


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RATES_TOKEN", "hush")


def write(folder, **source):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "pack.yaml").write_text(json.dumps({"name": f"acme/{folder}", "version": "1.0.0"} | source))
    return f"./{folder}"


def rates_pack(server, version="1.0.0", tests=CASES, **feed):
    feed = {"id": "rates", "key": server.key.public, "url": server.url} | feed
    rule = {"id": "known", "check": "feed.contains", "with": {"feed": "rates"}}
    return write("rates", version=version, references=[feed], rules=[rule], tests=tests)


def publish(folder):
    push(build_pack(folder, key=AUTHOR), key=AUTHOR)


def test_a_feed_is_inherited_and_is_fetched_only_when_a_rule_runs(server):
    rates_pack(server, max_age="1h")
    rules = load_pack(write("child", extends=["../rates"]))
    assert not server.requests
    assert check("EUR", rules).passed and not check("JPY", rules).passed


def test_a_pack_cannot_replace_the_feed_of_one_that_it_extends(server):
    rates_pack(server)
    child = write("child", extends=["../rates"], references=[{"id": "rates", "key": AUTHOR.public, "url": server.url}])
    with pytest.raises(RulewrightError, match="Another feed"):
        load_pack(child)


def test_cases_and_vetting_need_neither_the_network_nor_a_grant(server, cli):
    unsupplied = {"output": "EUR", "expect": "undecided"}
    archive = build_pack(rates_pack(server, token="env:RATES_TOKEN", tests=[*CASES, unsupplied]), key=AUTHOR)
    assert "4 of 4 cases passed" in cli("test", archive).out
    report = json.loads(cli("vet", archive, "--format", "json").out)
    assert report["passed"] and len(report["cases"]) == 4 and not server.requests
    assert report["capabilities"] == [f"credential:{server.origin} env:RATES_TOKEN", f"feed:{server.origin}"]


def test_a_pulled_pack_sends_a_secret_only_where_that_was_granted(start, cli):
    server, other = start(), start()
    publish(rates_pack(server, token="env:RATES_TOKEN"))
    with pytest.raises(RulewrightError, match=f"send your secret 'env:RATES_TOKEN' to {server.origin}"):
        pull("acme/rates", trust=fingerprint(AUTHOR.public))
    assert not server.requests
    pull("acme/rates", trust=fingerprint(AUTHOR.public), grant=True)
    rules = load_pack("acme/rates")
    assert check("EUR", rules).passed and server.requests[0]["Authorization"] == "Bearer hush"

    for version, (host, token) in enumerate([(other, "env:RATES_TOKEN"), (server, "env:ANOTHER")], 2):
        publish(rates_pack(host, f"{version}.0.0", token=token))
        with pytest.raises(RulewrightError, match=f"send your secret '{token}' to {host.origin}"):
            pull("acme/rates")

    assert cli("trust", "remove", rules.digest).code == 0  # As in a clone: a lockfile, and no grants.
    for name in ("acme/rates", write("mine", extends=["acme/rates"])):
        with pytest.raises(RulewrightError, match="trust grant acme/rates"):
            load_pack(name)
    assert len(server.requests) == 1 and not other.requests
    cli("trust", "grant", "acme/rates")
    assert check("EUR", load_pack("./mine")).passed


def test_an_archive_needs_a_grant_for_a_local_file_or_for_what_it_inherits(server):
    rates_pack(server, url=None, path="~/rates.feed.json")
    for folder in ("./rates", write("child", extends=["../rates"])):
        with pytest.raises(RulewrightError, match=r"read the file ~/rates\.feed\.json"):
            load_pack(build_pack(folder), allow_unsigned=True)


def test_a_feed_inside_a_pack_needs_no_grant_and_does_not_expire(server, cli):
    folder = rates_pack(server, url=None, file="rates.feed.json", tests=[*CASES, {"output": "GBP", "expect": "pass"}])
    file = Path(folder, "rates.feed.json")
    file.write_bytes(server.publish(hours_ago=5000))
    archive = build_pack(folder)
    assert cli("test", archive).code == 0
    file.write_bytes(server.body.replace(b"GBP", b"JPY"))
    assert check("GBP", load_pack(archive, allow_unsigned=True)).passed
    with pytest.raises(RulewrightError, match="signature is not valid"):
        build_pack(folder)


def test_a_pack_can_pin_a_release(server):
    digest = check("EUR", load_pack(rates_pack(server))).to_dict()["references"][0]["digest"]
    server.publish(version=6)
    verdict = check("EUR", load_pack(rates_pack(server, pin=digest)))
    assert "pinned to" in verdict.abstentions[0].findings[0].message


@pytest.mark.parametrize(
    ("feed", "cause"),
    [
        ({"url": {"param": "url"}}, "Expected `str"),
        ({"schema": {"const": {"param": "x"}}}, "cannot depend on a parameter"),
        ({"url": "http://feeds.example/"}, "Plain HTTP"),
        ({"token": "hush"}, "never as the key itself"),
        ({"key": "acme.pub"}, r"references\[0\].key"),
        ({"max_age": "soon"}, r"references\[0\]: 'soon' is not a duration"),
        ({"schema": {"required": ["EUR"]}}, r"tests\[0\].references.rates: Its data does not match"),
        ({"id": "rate"}, 'No feed has the id "rates"'),
        ({"url": None, "file": "../secret.json"}, "not a file of this pack"),
    ],
)
def test_a_bad_feed_stops_the_build_and_says_where(server, feed, cause):
    with pytest.raises(RulewrightError, match=cause):
        build_pack(rates_pack(server, **feed))
