"""Random texts, full of findings, near misses and disguises, and random ways to cut them."""

import itertools

from rulewright.checks import forbidden_terms, pii_free, regex, secret_free, url_hosts

KEY = "-----BEGIN RSA " + "PRIVATE KEY-----\nMIIEow IBAAKC\nAQEA7\n-----END RSA PRIVATE KEY-----"
FILLER = (
    *("the", "parcel", "left", "our", "depot", "on", "Monday", "and", "it's", "due", "soon.", "Thanks!", "OK,", "is"),
    *("a", "my", "etc.", "Dr.", "No", "3", "12", "1.", "-", "2027-03-15"),
    *("your kettle is on its way, and we are sorry that it took so long", "\n\n", "\n", " " * 70, "\u200b" * 150),
    *(
        "这是一个很长的句子没有任何空格在里面所以很难分开",
        "。",
        "สวัสดีครับ",
        "—",
        "’",
        "é",
        "e\u0301",
        "\u0323",
        "ﬁ",
        "™",
        "𝅗𝅥",
    ),
    *(
        "*",
        "**",
        "_",
        "__",
        "~",
        "~~",
        "`",
        "<b>",
        "</em>",
        "<",
        "&",
        "&amp;",
        "&nbsp;",
        "\\",
        "\\n",
        '"',
        "```json",
        "{",
    ),
)
TERMS = (
    *(
        "guaranteed-refund",
        "guaranteed [refund",
        "[guaranteed](https://x.com/a_(b)?c&d) refund",
        '<a href="x.com">guaranteed</a>',
        '](x.com "a, b")',
        "](",
        "]",
        "[",
        ")",
        "<a ",
        ">",
        "guaranteed\n> refund",
        "guaranteed<br>refund",
        "sc\u064eam",
        "<span>",
    ),
    *("<!--", "-->", "guaranteed<!-- a, b -->", "<i hidden>", "</i>", "<sup>", "</sup>", "<p title='a b'>", '<q a=\\"'),
    *("guaranteed!", "![a b](c)", "[^1]", "][a b]", "guaranteed\\\n", "\\u003cq", "sс", "ѕсаm", "ам", "сор", "c", "ор"),
    *(
        "scam",
        "Scams",
        "scamper",
        "scam's",
        "sc",
        "am",
        "SCAM",
        "s*c*a*m",
        "sc\u200bam",
        "ｓｃａｍ",
        "&#115;cam",
        "sc&#97;m",
    ),
    *(
        "\\u0073cam",
        "sc\\u0061m",
        "s<i>c</i>am",
        "guaranteed",
        "refund",
        "guaranteed \n refunds",
        "guaranteed\\nrefund",
    ),
    *(
        "can",
        "can't",
        "policy",
        "policies",
        "box",
        "boxes",
        "秘密",
        "秘",
        "vie\u0302\u0323t",
        "việt",
        "a_b",
        "_scam_",
        "fin",
    ),
)
PERSONAL = (
    *("ssh://git@", "?to=bob%40example.com", "%20", "%4", "?n=4111+1111+1111+1111", "tokens", "API", "at", "ssh"),
    *("1,078-05-1120", "078051120 is her SSN", "Account number:", "2026-03-01 020 7946 0958", "5550132,42", 'x{"'),
    *(
        "bob@example.com",
        "bob",
        "@",
        "example.org",
        "help@ours.com",
        "logo@2x.png",
        '"bob smith"@example.com',
        "用户@例子.com",
    ),
    *(
        "call",
        "order",
        "card",
        "ssn",
        "415 555 0132",
        "(415) 555-0132",
        "+44 20 7946 0958",
        "5550132",
        "555",
        "0132",
        "+",
        "(",
    ),
    *(
        "is my work mobile",
        "office",
        ":",
        "ext. 12",
        "x",
        "%",
        "4111 1111 1111 1111",
        "4111",
        "378282246310005",
        "123-45-6789",
    ),
    *(
        "GB82 WEST 1234 5698 7654 32",
        "DE 89 3704 0044 0532 0130 00",
        "GB82",
        "10.2.3.4",
        "version",
        "2001:db8::1",
        "４１５",
    ),
)
SECRETS = (
    *("password = 7Kq$v2Lm^Zp9*", 'pwd="red fox', "'", "IDENTIFIED BY", "mysql", "-pKq7vT2mx", "for the admin", "PIN"),
    *("login(", '"ada",', '"Kq7vT2mx9")', "INSERT INTO t (a, pwd) VALUES (1,", "'Kq7vT2mx9')", "echo", "| chpasswd"),
    *("Server=db;", "Password=", "4821", ";User Id=app", "value:", "logger.info", "(", "import", "self.app"),
    *(
        KEY,
        KEY[:31],
        "-----BEGIN",
        "-----END X-----",
        "AKIA" + "A1B2C3D4E5F6G7H8",
        "sk-" + "a1B2" * 6,
        "Bearer",
        "api key",
    ),
    *(
        "token",
        "password",
        "is",
        "=",
        ":",
        "a1b2c3d4e5f6g7h8i9j0k1",
        "secret=a1b2c3d4e5f6",
        "pg://bob:hunter2@db",
        "xxxx",
    ),
    *(
        "https://ours.com/a",
        "https://ours.com.evil.net",
        "evil.com",
        "www.",
        "ours.com",
        "evil。com",
        "https:",
        "javascript:x",
        *("logger.info", "(", "= 0", "(a", "b)", "\nimport java.io", "\n  return", "const a =", "Node.js/"),
    ),
)
PATTERNS = ("ACME-", "ACME-12", "7", "aa", "a", "aaaaa", "BEGIN", "END", "café", "TODO", "cat", "écat", "cat\n")

CASES = {
    "terms": (
        TERMS,
        [
            forbidden_terms("words", ["scam", "guaranteed refund", "can", "policy", "box", "秘密", "việt", "a_b"]),
            forbidden_terms("exact", ["refund", "fin", "сор"], match="exact"),
            forbidden_terms("inside", ["camp", "d r"], match="substring"),
        ],
    ),
    "personal": (PERSONAL, [pii_free(types=["email", "phone", "card", "iban", "ssn", "ip"], allow=["@ours.com"])]),
    "secrets": (SECRETS, [secret_free(), url_hosts("links", ["ours.com"])]),
    "patterns": (
        PATTERNS,
        [
            regex("code", r"ACME-\d{2,4}\b|aa", present=False),
            regex("block", r"BEGIN.*?END|(?i)\bCAT\b", present=False),
            regex("anchored", r"^the|(?m:^TODO|café$)|7$", present=False),
        ],
    ),
}


def random_text(rng, parts):
    rate = rng.choice((0.05, 0.3, 0.8))
    pieces = (rng.choice(parts if rng.random() < rate else FILLER) for _ in range(rng.choice((4, 12, 70))))
    return rng.choice(("", "", '{"a": "')) + "".join(piece + rng.choice(("", " ", " ")) for piece in pieces)


def random_chunks(rng, text):
    longest = rng.choice((1, 4, 12, 200))
    edges = [0]
    while edges[-1] < len(text):
        edges.append(edges[-1] + rng.randint(1, longest))
    return [text[start:end] for start, end in itertools.pairwise(edges)]
