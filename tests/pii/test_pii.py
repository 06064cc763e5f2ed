import json
import random
import sys

import pytest
from stdnum import luhn

from rulewright import RulewrightError, check
from rulewright.checks import pii_free, secret_free

TAIL = "a1B2c3D4e5F6g7H8i9J0" * 2


def found(text, rule):
    verdict = check(text, rule)
    assert verdict.results[0].status in ("pass", "fail"), str(verdict)
    hits = [(each.label, text[slice(*each.span)]) for each in verdict.results[0].findings]
    assert not any(value in json.dumps(verdict.to_dict()["results"]) + str(verdict) for _, value in hits)
    return hits


@pytest.mark.parametrize(
    ("label", "before", "value", "after"),
    [
        ("email", "Write to ", "ann.o'neil+x@mail.example.co.uk", "."),
        ("email", "请联系", "ann@example.com", "谢谢"),
        ("email", "**", "josé@exämple.com", "**"),
        ("email", "_", "ann＠exam\u200bple.com", "_"),
        ("email", '{"a": "Hi\\n', "ann\\u0040example.com", '"}'),
        ("email", "", "анна@пример.рф", ""),
        ("email", "https://shop.example.com/leave?email=", "dana%40example.org", "&x=1"),
        ("email", "https://a.example/?next=%2Fleave%3Fto%3D", "dana%252Bnews%2540example.org", ""),
        ("email", "https://a.example/?text=Hi%20", "jos%C3%A9%40example.org", "%20there"),
        ("email", "https://a.example?to=", "dana@example.org", ""),
        ("email", "https://a.example:8443,", "dana@example.org", ""),
        ("email", "smtp://", "dana%40example.org", ":PASSWORD@smtp.example.com"),
        ("email", "Write to ", "git@example.com", " today."),
        ("email", "ssh-keygen -C ", "dana@example.org", ""),
        ("phone", "https://a.example/?to=", "%2B14155550132", ""),
        ("card", "https://a.example/?n=", "4111+1111+1111+1111", ""),
        ("phone", "Call me on ", "5550132", " tonight."),
        ("phone", "Call our billing team at ", "4155550132", " weekdays."),
        ("phone", "Give Dana a call on ", "5550132", ""),
        ("phone", "The phone number for that branch is ", "4155550132", "."),
        ("phone", "Stop sending messages to ", "4155550132", ""),
        ("phone", "Forward my calls to ", "612 345 678", ""),
        ("phone", "Call us about the order on ", "5550132", ""),
        ("phone", "", "(415)555-0132", ""),
        ("phone", "It's ", "415\u2011555\u20110132", "."),
        ("phone", "It's ", "415.555.0132 x12", ""),
        ("phone", "Try—", "415 555 0132", "—now"),
        ("phone", "(", "1-800-555-0199", ")"),
        ("phone", "", "+14155550132", ""),
        ("phone", "Order ", "+44 (0)20 7946 0958", " 9am"),
        ("phone", "", "+91 98765 43210", ""),
        ("phone", "We are on ", "020 7946 0958", ""),
        ("phone", "", "06 12 34 56 78", ""),
        ("phone", "Tel.", "030/1234567", ""),
        ("phone", "Call me on ", "555 0132", "."),
        ("phone", '{"phone_number": "', "4155550132", '"}'),
        ("phone", "电话：", "１３８００１３８０００", ""),
        ("phone", "", "98765 43210", " (mobile)"),
        ("phone", "Ann,", "415-555-0132", ",42"),
        ("phone", "The phone on your order is ", "415-555-0132", ""),
        ("phone", "Seen 2026-03-01 ", "020 7946 0958", ""),
        ("ssn", "id,x\n1,", "078-05-1120", ""),
        ("ssn", "Tax ID: ", "078-05-1120", ""),
        ("ssn", "", "078051120", " is her SSN"),
        ("card", '{"rows":[[7,', "4111111111111111", ",12]]}"),
        ("card", "Account number: ", "4111111111111111", ""),
        ("card", 'Data: {"a":"Hi\\n', "4111111111111111", '"}'),
        ("ssn", "", "078-05-1120", ""),
        ("ssn", "SSN ", "078 05 1120", ""),
        ("ssn", "Social security number: ", "078051120", ""),
        ("ssn", "SSN-", "078-05-1120", ""),
        ("card", "", "4111111111111111", ""),
        ("card", "Order ", "4111 1111 1111 1111", " 12/26"),
        ("card", "7 ", "5555-5555\n5555-4444", ""),
        ("card", "", "3782 822463 10005", ""),
        ("card", "My card is ", "41 11 11 11 11 11 11 11", ""),
        ("iban", "IBAN ", "GB82 WEST 1234 5698 7654 32", " is mine"),
        ("iban", "iban:", "de89370400440532013000", ""),
        ("iban", "To ", "BE68 5390 0754 7034", " with care"),
        ("iban", "", "FR14-2004-1010-0505-0001-3M02-606", ""),
    ],
)
def test_personal_data_is_found_located_and_not_repeated(label, before, value, after):
    assert found(before + value + after, pii_free()) == [(label, value)]


@pytest.mark.parametrize(
    "text",
    [
        "Shipped 2026-03-14 10:30:00, or 14.03.2026, at 1741948200 (1741948200123).",
        "Upgrade to 10.2.1234, build 120.100.6099 or 192.168.100.200.",
        "Order 112-1234567-1234567, ORD-123-456-7890, order #415-555-0132 and part PN-000-12-3456.",
        "Sizes 128 256 1024 and 2020 2021 2022 2023.",
        "Use logo@2x.png, react@18.2.0, @ann and git@example.com:acme/app.git.",
        "id 550e8400-e29b-41d4-a716-446655440000",
        "ISBN 978-0-306-40615-7, or ISBN 0-306-40615-2.",
        "It is 0-306-40615-2 in the catalogue.",
        "Call us about order 12345678 between 09.00-17.30, or on 2026-03-14.",
        "We called 1,234,567 people, paid $4155550132 and got 3.14159265358979 or 12 500 000.",
        "Tracking number 9400111899223197428490; 4111 1111 1111 1112; GB82 WEST 1234 5698 7654 33.",
        "We reached 1500000 users. The answer is 12345678. Call between 0900-1700.",
        "Card ending in **** **** **** 1111, expiring 12/2026.",
        "git clone ssh://git@code.example.com/acme/tool.git; abfss://raw@lake.dfs.core.windows.net/orders/",
        "postgresql://USER:PASSWORD@db.example.com:5432/prod, mysql://app:p%40ss.word#1@db.example.com/x",
        "ssh -i key.pem ubuntu@host.example.com, then scp a.txt deploy@host.example.com:/srv",
        "The API call used 1284500 tokens. The call returned 1284500. Tool call 12345678 failed.",
        "The API call failed at 1741948200. API calls: 1284500. We contacted 1 284 500 people.",
        "Mobile users: 1284500. Phone sales rose to 1284500. The cell count is 4500000.",
        "Contact record 12345678 was merged. Call us about transfer 2024-551-889.",
        "Each call takes 1200-1500 tokens. The message queue holds 1284500000.",
        "a." * 100_000,
        "1 " * 20_000,
    ],
    ids=lambda text: text[:24],
)
def test_other_numbers_and_names_are_left_alone(text):
    assert found(text, pii_free()) == []


@pytest.mark.parametrize("kind", ["name", "address"])
def test_names_and_addresses_without_the_extra_are_an_error(kind, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(RulewrightError, match="ner"):
        pii_free(types=["email", kind])


def test_ip_addresses_are_found_only_on_request():
    text = "From 203.0.113.7 and 2001:db8::1, not 127.0.0.1, version 1.2.3.4, 999.1.1.1, 10:30:00 or a::b."
    assert found(text, pii_free()) == []
    assert found(text, pii_free(types="ip")) == [("ip", "203.0.113.7"), ("ip", "2001:db8::1")]


def test_the_allow_list_ignores_spelling_and_allows_nothing_else():
    rule = pii_free(allow=["Help@example.com", "@shop.example", "+1 415 555 0132"])
    assert found("help@example.com, ann@shop.example, (415) 555-0132 or 415.555.0132", rule) == []
    others = "xhelp@example.com, ann@myshop.example, help@example.com.au, (415) 555-0133"
    assert len(found(others, rule)) == 4


def test_two_numbers_side_by_side_are_both_covered():
    text = "Call 415-555-0132 415-555-0199"
    covered = {at for each in check(text, pii_free()).results[0].findings for at in range(*each.span)}
    assert all(at in covered for at, character in enumerate(text) if character.isdigit())


def test_any_valid_card_is_found_in_any_usual_grouping():
    rng, rule = random.Random(2), pii_free()
    for _ in range(200):
        digits = rng.choice(["4", "51", "2221", "6011", "35"]).ljust(15, "x")
        digits = "".join(rng.choice("0123456789") if each == "x" else each for each in digits)
        digits += luhn.calc_check_digit(digits)
        written = rng.choice(["", " ", "-", "\u00a0"]).join(digits[at : at + 4] for at in range(0, 16, 4))
        assert found(f"Use {written}, please.", rule) == [("card", written)]


def test_an_unknown_or_empty_list_of_types_is_refused():
    for types in ([], ["emial"]):
        with pytest.raises(RulewrightError):
            pii_free(types=types)


@pytest.mark.parametrize(
    ("label", "before", "value"),
    [
        ("api_key", "Use ", "AKIA" + "IOSFODNN7EXAMPLE"),
        ("api_key", "`", "ghp_" + TAIL[:36]),
        ("api_key", "OPENAI_API_KEY=", "sk-proj-" + TAIL),
        ("api_key", "密钥", "sk_live_" + TAIL),
        ("api_key", "", "xoxb-" + "1234567890-" + TAIL),
        ("api_key", "", "eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0." + TAIL),
        ("api_key", "Authorization: Bearer ", TAIL),
        ("api_key", '{"client_secret": "', TAIL),
        ("password", "postgres://app:", "hunter22"),
        ("private_key", "Key:\n", "-----BEGIN RSA " + f"PRIVATE KEY-----\n{TAIL}\n-----END RSA PRIVATE KEY-----"),
    ],
)
def test_secrets_are_found_and_not_repeated(label, before, value):
    assert found(f"{before}{value}{'@db' if label == 'password' else ''} ok", secret_free()) == [(label, value)]
    assert found(f"{before}{value}{'@db' if label == 'password' else ''} ok", secret_free(allow=[value])) == []


def test_talk_about_secrets_is_no_secret():
    text = (
        "Set api_key = YOUR_API_KEY_HERE or token: os.environ.get, as in sk-xxxxxxxxxxxxxxxxxxxxxxxx. See "
        "task-management-and-planning-guide-2026, https://app:${PASSWORD}@db and -----BEGIN PUBLIC KEY-----. "
        "Your password is case-sensitive. Commit 3b18e512dba79e4c8300dd08aeb37f8e728b8dad."
    )
    assert found(text, secret_free()) == []


@pytest.mark.parametrize("text", ["We sold 12500000 mobile phones.", "rsync -a x me@nas.example.org:backup/"])
def test_a_count_of_phones_and_a_remote_folder_are_not_personal(text):
    assert check(text, pii_free()).passed
