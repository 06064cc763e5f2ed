import random
import string

import pytest

from rulewright import check, guard_stream
from rulewright.checks import secret_free
from rulewright.checks._pii.scan import sensitive_spans

RULE = secret_free()
PLACES = [
    "password = @@",
    "DB_PASSWORD=@@\nDB_HOST=db",
    "export PGPASSWORD='@@'",
    'region  = "north"\napi_key' + " " * 300 + '= "@@"',
    'password\t:= "@@"',
    "'password' => '@@',",
    'secret <- "@@"',
    "API_TOKEN ?= @@",
    'password: str = "@@"',
    'const apiKey: string = "@@";',
    'let token: &str = "@@";',
    'var password string = "@@"',
    'char password[] = "@@";',
    'config["db_password"] = "@@"',
    'connect(user="app", password="@@", port=1)',
    'password = SecretStr("@@")',
    'SECRET_KEY = b"@@"',
    "define('DB_PASSWORD', '@@');",
    'os.getenv("DB_PASSWORD", "@@")',
    'process.env.DB_PASSWORD || "@@"',
    'source.setPassword("@@");',
    'if password == "@@":',
    '{"user":"app","password":"@@","port":1}',
    '{"dsn":"Server=db;Password=@@","port":1}',
    "db:\n  password: @@\n  port: 1",
    "password: >-\n  @@\n",
    "- name: DB_PASSWORD\n  value: @@\n",
    '<add key="ApiKey" value="@@" />',
    "<password>@@</password>",
    "spring.datasource.password=@@",
    "Server=db;User Id=app;Password=@@;Encrypt=true",
    "Password=@@;User Id=app",
    "Driver={SQL Server};UID=app;PWD={@@};",
    "AccountName=a;AccountKey=@@;EndpointSuffix=core.windows.net",
    "host=db user=etl password=@@ dbname=prod",
    "jdbc:postgresql://db/shop?user=app&password=@@&ssl=true",
    "See [this](https://example.com/a?access_token=@@).",
    "postgres://app:@@@db.example.com:5432/shop",
    "redis://:@@@cache",
    "app:@@@tcp(db:3306)/shop",
    "jdbc:oracle:thin:scott/@@@db:1521/shop",
    "ALTER ROLE etl WITH ENCRYPTED PASSWORD '@@';",
    "create user etl identified by '@@';",
    "CREATE USER etl IDENTIFIED WITH caching_sha2_password BY '@@';",
    "CREATE USER etl IDENTIFIED BY @@;",
    "CREATE LOGIN etl WITH PASSWORD = N'@@';",
    "SET PASSWORD FOR 'etl'@'%' = '@@';",
    "mysql -u root -p@@ shop",
    "tool --password @@ --verbose",
    "curl -s -u app:@@ https://example.com",
    'curl -H "X-Api-Key: @@" https://example.com',
    "ENV DB_PASSWORD @@",
    "Use password: @@ to log in.",
    "Your temporary password is @@.",
    "The password for the admin account is `@@`.",
    "Your password has been reset to **@@**.",
    "**Password:** @@",
    "**API key**: `@@`",
    "| Password | @@ |",
    "Your new password is:\n\n```\n@@\n```",
    "(password: @@)",
    "密码是@@，请保存",
    'requests.get(url, auth=("reports", "@@"))',
    'HTTPBasicAuth(user, "@@")',
    "smtp.login('ada', '@@')",
    'DriverManager.getConnection(url, "app", "@@");',
    'password = (\n    "@@"\n)',
    f"INSERT INTO users ({'note, ' * 20}password) VALUES ({'1, ' * 20}'@@'); SELECT 1;",
    "mongosh -u ada -p @@",
    'echo "ada:@@" | chpasswd',
    "INSERT INTO users (id, name, password) VALUES (7, 'Ada L', '@@');",
]


def found(text):
    (result,) = check(text, RULE).results
    assert result.status in ("pass", "fail")
    return [text[slice(*finding.span)] for finding in result.findings]


@pytest.mark.parametrize("place", PLACES, ids=lambda place: place[:30])
def test_a_value_is_found_whole_in_any_syntax(place):
    for value in ("Kq7vT2mx9LwZ4rB8aa", "7Kq$v2Lm^Zp9*Tw4Rx!"):
        text = place.replace("@@", value, 1)
        assert found(text) == [value]
        assert [text[start:end] for start, end in sensitive_spans(text)] == [value]
        assert "".join(guard_stream(text, RULE, mode="redact", mask="█")) == text.replace(value, "█")


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ('password = "@@"', "correct horse battery staple"),
        ('{"password": "@@"}', 'ab\\"cd$12x'),
        ("CREATE ROLE etl PASSWORD '@@';", "it''s9 mine"),
        ("Server=db;Password=@@;", "sunshine"),
        ("Server=db;Pwd={@@};", "a9;Xk=2z"),
        ("password: @@", "hunter22"),
        ("password: @@", "Password123!"),
        ("password: @@", "P@ssword"),
        ("password: @@", "plum-otter-55"),
        ("password = @@", "Summer.Rain2024"),
        ("password = @@", "$ecr3t-Kq7v"),
        ("postgres://app:@@@db/shop", "p@ssw#rd9"),
        ("postgres://app:@@@db/shop", "$Kq7/v2#Lm"),
        ("https://@@@github.com/acme/tool", "3b18e512dba79e4c8300dd08aeb37f8e728b8dad"),
        ("STRIPE_KEY=@@", "Kq7vT2mx9LwZ4rB8aa"),
        ("client_secret: @@", "550e8400-e29b-41d4-a716-446655440000"),
        ("token = @@ and so on", "Kq7vT2mx9LwZ4rB8" * 60),
        ("Authorization: Bearer @@", "Kq7vT2mx9LwZ4rB8" * 60 + "=="),
        ("Your PIN is @@.", "4821"),
        ("cvv=@@", "737"),
    ],
    ids=lambda part: part[:24],
)
def test_passwords_that_people_choose_and_unusual_values_are_found(place, value):
    assert found(place.replace("@@", value, 1)) == [value]


def test_generated_passwords_are_found_and_leave_no_tail():
    rng = random.Random(5)
    missed = []
    for _ in range(1000):
        middle = rng.choices(string.ascii_letters + string.digits * 2 + "!@#$%^&*()-_=+[]{}:;,.<>?/|~", k=14)
        value = rng.choice(string.ascii_letters) + "".join(middle) + rng.choice(string.digits)
        text = rng.choice(["password = @@", "Use password: @@ to log in.", 'password="@@"']).replace("@@", value)
        if found(text) != [value]:
            missed.append(text)
    assert len(missed) <= 2, missed


@pytest.mark.parametrize(
    "text",
    [
        "token = base64.urlsafe_b64encode(payload)",
        "token = oauth2Client.getAccessToken();",
        "secret = hashlib.sha256(data).hexdigest()",
        "token = uuid4().hex",
        "token = secrets.token_urlsafe(32)",
        'token = jwt.encode(payload, key, algorithm="HS256")',
        "password = sys.argv[2]",
        "password = row[12]",
        "password = form.password1.data",
        "password = new_password2",
        "password = sha256_digest",
        "api_key = settings.S3_API_KEY_V2",
        "self.access_token = oauth2_response",
        'password = os.getenv("DB_PASSWORD_2")',
        "const token = req.headers.authorization?.split(' ')[1];",
        'let secret = std::env::var("S3_SECRET")?;',
        "$password = $_POST['password2'];",
        "password = bcrypt.hashpw(raw, bcrypt.gensalt(12))",
        "def login(user: str, password: Optional[str] = None): ...",
        "token: Promise<OAuth2Token>",
        "connect(user=user, password=password)",
        "password VARCHAR(255) NOT NULL, token CHAR(64)",
        "WHERE password = $1 OR password = :password OR password = %s OR password = ? OR password = @p1",
        "password=$DB_PASSWORD_2 token=%API_TOKEN_1% secret=$(cat /run/secrets/s3) pwd=$env:DB_PW",
        'password: "{{ vault_db_password2 }}"',
        "token: ${{ secrets.GITHUB_TOKEN }}",
        "password: !vault |",
        "password: /run/secrets/db_01",
        "secret: arn:aws:secretsmanager:eu-west-1:123456789012:secret:db-AbCdEf",
        "secret: prod-db-credentials-v2",
        'f"postgres://{user}:{password}@{host}/db"',
        "postgres://user:pass@localhost/db mysql://root:****@db redis://u:<password>@h amqp://guest:guest@mq",
        "mongodb://USER:PASSWORD@host https://example.com:8443/users/ann@example.com",
        "CREATE USER etl WITH PASSWORD '<your password>'; CREATE USER b IDENTIFIED BY 'changeme';",
        "Each order is identified by 'ORD20260312' or by its date.",
        "password: ******** token: sk-...a1B2 secret: [REDACTED] api_key: ****************a1B2 pwd: ••••••",
        'api_key = "your-api-key-123"',
        'password = ""',
        "DB_PASSWORD=\nDB_HOST=db1.internal",
        "password:\n  minLength12: true",
        '{"password": "must be at least 12 characters", "token": "expired", "secret": "string"}',
        '{"password": "required"}',
        '["username", "password", "email"]',
        "Your password is SHA-256 hashed, and the token is base64-encoded.",
        "Password: 12-character minimum. The password is up-to-date. The password was reset on 2026-03-01.",
        "Password: required! Forgot your password? Go to https://example.com/reset2.",
        "Reset your password: https://example.com/reset/step1",
        "Send the password to ann@example.com.",
        "max_tokens = 128000000000, token_count: 1284500, next_page_token: CiAKGjBpNDd2Nmp2Zml2",
        "public_key = MFkwEwYHKoZIzj0CAQYIKoZI, sorted(rows, key=itemgetter(2))",
        "led_pin = 1300, pin = 13, PIN: 560001",
        "mysql -u root -p shop, then docker run -p 8080:80 app",
        "Authorization: Bearer <token> or Bearer $ACCESS_TOKEN_2; Basic internationalization applies.",
        'auth=("user", "pass"), login(user, password), login("github", "oauth2-v3"), auth("a", "ada1@example.com")',
        "INSERT INTO users (name, password) VALUES ('Kq7vT2mx9L', ?); PWD=/home/ada/app2",
        "Tests pass: 120/120. Boarding pass: BA2490X.",
        "password: " * 5000,
    ],
    ids=lambda text: text[:30],
)
def test_code_references_masks_and_placeholders_are_no_secrets(text):
    assert found(text) == []


def test_a_password_with_an_at_sign_and_a_slash_is_masked_whole_in_a_url():
    shown = "".join(guard_stream(["postgres://app:Hn4@wQ8/zR2kd7T@db/x"], secret_free(), mode="redact", mask="X"))
    assert shown == "postgres://app:X@db/x"


def test_a_key_that_is_put_together_from_fields_is_no_secret():
    assert check("api_key = f'{prefix}_{suffix2}'", secret_free()).passed
