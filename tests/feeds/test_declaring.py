import json
from decimal import Decimal
from pathlib import Path

import pytest
from tests.feeds.server import look_up, refusal

from rulewright import Feed, RulewrightError, check, rubric
from rulewright.checks import feed_contains
from rulewright.examples import reference_feed_example
from rulewright.feeds import sign_feed
from rulewright.security._keys import SigningKey, public_pem

KEY = SigningKey()
URL = "https://feeds.example/rates.json"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"url": "http://feeds.example/r"}, "Plain HTTP"),
        ({"url": "http://127.0.0.1.feeds.example/r"}, "Plain HTTP"),
        ({"url": "https://me:hush@feeds.example/r"}, "user name"),
        ({"url": "https://feeds.example\\@other.example/"}, "not valid"),
        ({"url": "https://feeds.example:99999/"}, "not valid"),
        ({"url": "file:///rates.json"}, "local file in path"),
        ({"url": None}, "exactly one source"),
        ({"path": "rates.json"}, "exactly one source"),
        ({"url": None, "path": "rates.json", "token": "env:T"}, "takes a token"),
        ({"token": "hush"}, "never as the key itself"),
        ({"key": KEY.to_pem().decode()}, "not an Ed25519 public key"),
        ({"key": None}, "not an Ed25519 public key"),
        ({"id": "../rates"}, "letters, digits"),
        ({"pin": "abc"}, "not a digest"),
        ({"cache": "no"}, "cannot be a str"),
        ({"schema": {"requried": ["EUR"]}}, 'Did you mean "required"'),
        *[({"max_age": each}, "not a duration") for each in (0, -1, True, "soon", "5", float("nan"), float("inf"))],
    ],
)
def test_a_bad_declaration_is_refused_when_the_rubric_is_built(options, cause):
    with pytest.raises(RulewrightError, match=cause) as raised:
        feed = Feed(**{"id": "rates", "url": URL, "key": KEY.public} | options)
        rubric("r", feed_contains("known", "rates"), references=[feed])
    assert "hush" not in str(raised.value)


def test_a_rubric_takes_only_feeds_with_different_ids():
    for references in ([URL], [Feed("rates", URL, key=KEY.public)] * 2):
        with pytest.raises(RulewrightError, match=r"list of Feeds|Two feeds"):
            rubric("r", feed_contains("known", "rates"), references=references)


def test_a_key_may_be_pem_text():
    assert Feed("rates", URL, key=public_pem(KEY.public).replace("\n", "\r\n")).key == KEY.public


def test_the_command_signs_a_file_that_a_rubric_can_read(cli):
    cli("key", "new", "--out", "acme.pem")
    Path("rates.json").write_bytes(b'\xef\xbb\xbf{\r\n"EUR": 1.10000000000000000001, "z\xc5\x82": 4\r\n}\r\n')
    feed = Feed("rates", path="rates.feed.json", key="acme.pub")
    assert "no such file" in refusal(feed)
    facts = json.loads(cli("feed", "sign", "rates.json", "--key", "acme.pem", "--format", "json").out)
    status, record = look_up(feed, "zł")
    assert (status, record["digest"], record["version"]) == ("pass", facts["digest"], facts["version"])
    assert facts["key"] == feed.key
    seen = check("EUR", rubric("r", feed_contains("known", "rates"), references=[feed])).subject.references["rates"]
    assert seen.data["EUR"] == Decimal("1.10000000000000000001")
    feed.path.write_bytes(b"\xef\xbb\xbf" + feed.path.read_bytes() + b"\r\n")
    assert look_up(feed)[1]["digest"] == facts["digest"]


@pytest.mark.parametrize(
    ("text", "arguments", "cause"),
    [
        ('{"a": 1,\n"a": 2}', [], "appears twice"),
        ("", [], "empty"),
        ("{}", ["--version", "-1"], "version"),
        ("{}", ["--id", "a/b"], "letters, digits"),
        ("{}", ["--out", "rates.json"], "overwrite the data"),
        (sign_feed({}, id="rates", key=KEY).decode(), [], "already a signed feed"),
    ],
    ids=range(6),
)
def test_the_command_refuses_bad_input_and_writes_nothing(cli, text, arguments, cause):
    Path("acme.pem").write_bytes(KEY.to_pem())
    Path("rates.json").write_text(text)
    outcome = cli("feed", "sign", "rates.json", "--key", "acme.pem", *arguments)
    assert outcome.code == 2 and cause in outcome.err
    assert Path("rates.json").read_text() == text and not Path("rates.feed.json").exists()


def test_the_example_repairs_a_citation_and_abstains_on_each_bad_feed(capsys):
    with pytest.raises(SystemExit, match="0"):
        reference_feed_example.main()
    shown = capsys.readouterr().out
    assert '"KB-99" is not in the feed' in shown and shown.count(": abstain") == 3
