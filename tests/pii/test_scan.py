import pytest

from rulewright.checks._pii.scan import is_secret_name, sensitive_spans


@pytest.mark.parametrize(
    "value",
    ["dana@example.org", "4111 1111 1111 1111", "(415) 555-0132", "DE89370400440532013000", "ghp_" + "a1B2" * 9],
)
def test_a_sensitive_value_in_a_message_has_its_span(value):
    message = f'The value "{value}" is not allowed.'
    assert [message[start:end] for start, end in sensitive_spans(message)] == [value]


@pytest.mark.parametrize(
    "message",
    [
        "The text has 10 words; it must have 40 to 70.",
        "The refund of $1,284,500.25 on 2026-03-10 is over the limit of 1000000.",
        "Order 112-1234567-1234567 breaks trajectory.one_action_per_turn.",
        "The text contains a password.",
        "The password is missing. Add a token: it is required.",
        "A lone \ud800 surrogate",
    ],
)
def test_an_ordinary_message_has_none(message):
    assert sensitive_spans(message) == []


def test_names_of_secrets():
    secret = "password api_key accessToken cvv pin X-API-Key DB_PASS client_secret Authorization newPassword2 cardCVC"
    other = "max_tokens token_count tokens key sort_key password_hint has_password next_page_token shipping passenger"
    assert [name for name in secret.split() if not is_secret_name(name)] == []
    assert [name for name in other.split() if is_secret_name(name)] == []
