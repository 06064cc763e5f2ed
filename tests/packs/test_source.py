import json

import jsonschema
import pytest
import yaml
from tests.packs.sources import HEAD, RULES, SIMPLE, TESTS, publish, write_pack

from rulewright import RulewrightError, check, load_pack
from rulewright.packs._lookup import built_in_names


def terms(value):
    return HEAD + f"rules:\n  - id: t\n    check: text.forbidden_terms\n    with:\n      terms: {value}\n"


@pytest.mark.parametrize(
    ("source", "line", "says"),
    [
        (SIMPLE + "rulez: []\n", 12, 'Did you mean "rules"'),
        (SIMPLE.replace("    with:", "    severty: warning\n    with:"), 7, 'Did you mean "severity"'),
        (SIMPLE.replace("word_count", "word_cuont"), 6, 'Did you mean "text.word_count"'),
        (SIMPLE.replace("maximum", "maximun"), 7, 'Did you mean "maximum"'),
        (SIMPLE.replace("3}", "{param: most}}") + "params: {mots: {default: 1}}\n", 5, 'Did you mean "mots"'),
        (SIMPLE.replace("expect: pass", "cheks: [green]"), 10, "cheks"),
        (SIMPLE.replace("1.0.0", "1.10"), 2, "quotes"),
        (SIMPLE.replace("acme/desk", "Acme"), 1, "name"),
        (SIMPLE.replace("{maximum: 3}", "{maximum: 3, maximum: 30}"), 7, "twice"),
        (SIMPLE.replace("{maximum: 3}", "{minimum: 1, maximum: }"), 7, "missing"),
        (SIMPLE.replace("3}", "010}"), 7, "got `str`"),
        (SIMPLE.replace("    with:", "    at: reply\n    with:"), 7, "JSONPath"),
        (SIMPLE.replace("    with:", "\twith:"), 7, "spaces"),
        (SIMPLE + "---\nrules: []\n", 12, "second YAML document"),
        (HEAD + RULES + RULES.replace("rules:\n", ""), 9, "already used"),
        (terms("[1.10]"), 7, "expected `str`"),
        (terms("!!python/object:os.system x"), 7, "tags"),
        (terms("[" * 300 + "]" * 300), 7, "depth"),
        (HEAD + "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 20}]\n" for n in range(1, 9)), 7, "Aliases"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_mistake_is_an_error_with_its_file_and_line(tmp_path, source, line, says):
    with pytest.raises(RulewrightError, match=says) as caught:
        load_pack(write_pack(tmp_path, source))
    assert f"pack.yaml:{line}" in caught.value.where


def test_words_that_yaml_would_turn_into_something_else_stay_words(tmp_path):
    rules = load_pack(write_pack(tmp_path, terms("[no, On, 12:30, 2026-01-31, 1_000, 0x1F]")))
    for text in ("No.", "on", "at 12:30", "2026-01-31", "1_000", "0x1F"):
        assert not check(text, rules).passed


def test_a_pack_saved_on_windows_has_the_same_digest(tmp_path):
    clean = load_pack(write_pack(tmp_path, files={"README.md": "a\nb\n"})).digest
    (tmp_path / "pack.yaml").write_bytes(SIMPLE.replace("\n", "\r\n").encode("utf-8-sig"))
    (tmp_path / "README.md").write_bytes(b"a\r\nb\r\n")
    assert load_pack(tmp_path).digest == clean


def test_a_pack_without_rules_is_refused(tmp_path):
    with pytest.raises(RulewrightError, match="no rules"):
        load_pack(write_pack(tmp_path, HEAD))


def test_parameters_come_from_defaults_then_settings_then_arguments(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_pack("support/reply").params["max_words"] == 70
    settings = (
        '[tool.rulewright.params]\nmax_words = 60\nmin_words = 1\nother = 1\n[tool.rulewright.packs."support/reply"]\n'
    )
    (tmp_path / "pyproject.toml").write_text(settings + "min_words = 2\n")
    params = load_pack("support/reply", required="ticket", forbidden=()).params
    assert (params["min_words"], params["max_words"], params["required"]) == (2, 60, ["ticket"])
    assert load_pack("support/reply", min_words=3).params["min_words"] == 3
    for typo in ("param = {}", "params.max_word = 5", 'packs."suport/reply".max_words = 5'):
        (tmp_path / "pyproject.toml").write_text(f"[tool.rulewright]\n{typo}\n")
        with pytest.raises(RulewrightError, match="Did you mean"):
            load_pack("support/reply")


@pytest.mark.parametrize(
    "params", [{"max_word": 5}, {"max_words": "5"}, {"max_words": float("nan")}, {"pii": ["name"]}]
)
def test_a_bad_parameter_is_refused_by_name(params):
    with pytest.raises(RulewrightError, match=next(iter(params))):
        load_pack("support/reply", **params)


def test_typed_parameters_are_read_by_their_schema(cli):
    options = ["--param", "min_words=1", "--param", "required=007, no"]
    assert cli("check", "support/reply", *options, input="No, 007.").code == 0
    assert cli("check", "support/reply", *options, input="No, 7.").code == 1


def test_zero_does_not_switch_a_rule_off(tmp_path):
    source = HEAD + "params: {most: {default: null}}\n" + RULES + "  - {id: n, check: text.word_count, if_param: most,"
    write_pack(tmp_path, source + " with: {maximum: {param: most}}}\n")
    assert check("word", load_pack(tmp_path)).passed
    assert not check("word", load_pack(tmp_path, most=0)).passed


def test_extends_composes_packs_and_travels_in_the_archive(cli, tmp_path):
    write_pack(tmp_path / "base", SIMPLE.replace("desk", "base"))
    source = HEAD + "extends:\n  - ../base\n  - {pack: support/reply, with: {min_words: 1}}\n"
    archive = publish(cli, write_pack(tmp_path / "desk", source))
    folder_digest = load_pack(tmp_path / "desk").digest
    (tmp_path / "base" / "pack.yaml").unlink()
    rules = load_pack(archive, required=["ticket"])
    assert [rule.id for rule in rules.rules][:2] == ["short", "reply.length"]
    assert rules.digest == folder_digest
    assert check("Your ticket", rules).passed
    assert not check("Your ticket is here", rules).passed


def test_cycles_and_clashing_ids_are_refused(tmp_path):
    write_pack(tmp_path / "a", SIMPLE + "extends: [../b]\n")
    write_pack(tmp_path / "b", SIMPLE.replace("desk", "b") + "extends: [../a]\n")
    with pytest.raises(RulewrightError, match="cycle: a -> b -> a"):
        load_pack(tmp_path / "a")
    write_pack(tmp_path / "b", SIMPLE.replace("desk", "b"))
    with pytest.raises(RulewrightError, match='"short" is already used by a rule of acme/b'):
        load_pack(tmp_path / "a")


def test_a_built_in_name_wins_over_a_folder_unless_it_is_written_as_a_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_pack(tmp_path / "support" / "reply")
    assert (load_pack("support/reply").name, load_pack("./support/reply").name) == ("support/reply", "acme/desk")


def test_a_pack_cannot_read_outside_its_folder_or_point_a_sandbox_at_a_file(tmp_path):
    (tmp_path / "secret.py").write_text("")
    folder = write_pack(tmp_path / "pack")
    (folder / "link.py").symlink_to(tmp_path / "secret.py")
    for extra in ("checks: {a.b: ../secret.py}", "checks: {a.b: link.py}", "sandbox: {with: {path: shop.sqlite}}"):
        with pytest.raises(RulewrightError, match=r"not a file of this pack|only"):
            load_pack(write_pack(folder, SIMPLE + extra))


def test_init_writes_a_pack_that_passes_everything_and_fits_its_editor_schema(cli, tmp_path):
    assert cli("init").code == 0
    for command in ("validate", "test"):
        done = cli(command, "dist/acme-check.rlpack")
        assert (done.code, "unsigned" in done.out + done.err) == (0, True)
    assert cli("init").code == 2
    assert cli("init", "shop/returns", "returns").code == 0
    assert [cli(command, "returns").code for command in ("test", "build", "validate", "inspect")] == [0] * 4
    assert cli("vet", "returns", "--strict").code == 0
    schema, text = json.loads((tmp_path / "pack.schema.json").read_text()), (tmp_path / "pack.yaml").read_text()
    validator = jsonschema.Draft202012Validator(schema)
    validator.validate(yaml.safe_load(text))
    assert not validator.is_valid(yaml.safe_load(text.replace("terms: [", "term: [")))


def test_a_failing_case_shows_expected_against_actual_for_each_rule(cli, tmp_path):
    write_pack(tmp_path, SIMPLE.replace("maximum: 3", "maximum: 4") + "  - {output: a b c d e, expect: pass}\n")
    done = cli("test")
    rows = [line.split()[:3] for line in done.out.splitlines()]
    assert ["short", "fail", "pass"] in rows and ["short", "pass", "fail"] in rows
    assert (done.code, done.out.splitlines()[-1]) == (1, "acme/desk 1.0.0: 1 of 3 cases passed.")


@pytest.mark.parametrize(
    ("tests", "code"),
    [("", 1), ("tests: [{output: x}]", 2), ("tests: [{expect: pass}]", 2), (TESTS.replace("[short]", "[shrt]"), 2)],
)
def test_cases_that_prove_nothing_do_not_pass(cli, tmp_path, tests, code):
    write_pack(tmp_path, HEAD + RULES + tests)
    assert cli("test").code == code


@pytest.mark.parametrize("name", built_in_names())
def test_every_built_in_pack_passes_its_own_cases(cli, name):
    done = cli("test", name)
    assert done.code == 0, done.out + done.err
