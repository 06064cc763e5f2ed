"""`extends` with `without`, `override`, `tool` and `at`."""

import json

import pytest

from rulewright import Checker, RulewrightError, check, load_pack

from .sources import publish, write_pack

ORDERS = """
name: acme/orders
version: 1.0.0
params:
  most: {type: integer, default: 100}
facts:
  room: {expr: 'most - output["total"]', values: {most: {param: most}}}
rules:
  - {id: total, check: expr, with: {expr: room >= 0}, message: "{room} is left."}
  - id: gift.note
    check: text.word_count
    at: $.note
    when: 'output.get("gift") == True'
    after: [total]
    with: {minimum: 1, maximum: 2}
  - {id: line, check: expr, at: "$.lines[*]", when: '"lines" in output', with: {expr: output <= room}}
"""
SQL = {"pack": "engineering/sql-safe", "with": {"execute": False}, "without": ["sql.schema"]}


@pytest.fixture
def extend(tmp_path):
    write_pack(tmp_path / "orders", ORDERS)

    def load(*links, **more):
        source = {"name": "acme/team", "version": "1.0.0", "extends": links, **more}
        return load_pack(write_pack(tmp_path / "team", json.dumps(source)))

    return load


def failed(verdict):
    return [result.rule_id for result in verdict.results if result.status == "fail"]


def test_rules_are_left_out_and_overridden(extend):
    override = {"gift.note": {"severity": "warning", "when": None, "with": {"maximum": 3}}}
    rules = extend({"pack": "../orders", "without": ["total"], "override": override})
    assert failed(check({"total": 500, "note": "one two three"}, rules)) == []
    assert failed(check({"total": 500, "note": ""}, rules)) == ["gift.note"]
    verdict = check({"total": 500, "note": "one two three four"}, rules)
    assert verdict.passed
    assert failed(verdict) == ["gift.note"]


def test_a_mounted_pack_guards_the_argument_and_nothing_else(extend):
    checker = Checker(extend({**SQL, "tool": "run_sql", "at": "$.query"}))
    assert checker.call("run_sql", {"query": "SELECT id FROM t", "why": "not SQL"})
    assert failed(checker.call("run_sql", {"query": "DROP TABLE t"}).verdict) == ["sql.read_only"]
    assert not checker.call("run_sql", {"sql": "SELECT id FROM t"})
    assert not checker.call("run_other_sql", {"query": "SELECT id FROM t"})


@pytest.mark.parametrize(
    "order",
    [
        {"total": 100},
        {"total": 101},
        {"total": 1, "gift": True, "note": "one two three"},
        {"total": 1, "gift": True},
        {"total": 1, "gift": False, "note": "one two three"},
        {"total": 60, "lines": [40, 41]},
        {"total": 60, "lines": [40]},
    ],
)
def test_a_pack_decides_the_same_wherever_it_is_mounted(extend, tmp_path, order):
    alone = check(order, load_pack(tmp_path / "orders"))
    decoy = {"total": 0, "gift": False}
    inner = {"name": "acme/inner", "version": "1", "extends": [{"pack": "../orders", "at": "$.order"}]}
    write_pack(tmp_path / "inner", json.dumps(inner))
    for verdict in (
        Checker(extend({"pack": "../orders", "tool": "buy"})).call("buy", order).verdict,
        check({**decoy, "order": order}, extend({"pack": "../orders", "at": "$.order"})),
        Checker(extend({"pack": "../inner", "tool": "buy", "at": "$.all[*]"}))
        .call("buy", {**decoy, "all": [{"order": decoy}, {**decoy, "order": order}]})
        .verdict,
    ):
        assert (verdict.outcome, failed(verdict)) == (alone.outcome, failed(alone))


def test_a_finding_says_where_in_the_whole_it_is(extend):
    verdict = check({"order": {"total": 60, "lines": [1, 41]}}, extend({"pack": "../orders", "at": "$.order"}))
    assert [finding.path for result in verdict.results if result.blocks for finding in result.findings] == [
        "/order/lines/1"
    ]


def test_two_mounts_keep_their_parameters_and_facts_apart(extend):
    checker = Checker(
        extend(
            {"pack": "../orders", "tool": "buy", "at": "$.small", "with": {"most": 10}},
            {"pack": "../orders", "tool": "buy", "at": "$.large", "with": {"most": 1000}},
            facts={"room": "1"},
            rules=[{"id": "own", "check": "expr", "tool": "buy", "with": {"expr": "room == 1"}}],
        )
    )
    assert checker.call("buy", {"small": {"total": 10}, "large": {"total": 1000}})
    verdict = checker.call("buy", {"small": {"total": 11}, "large": {"total": 1005}}).verdict
    said = {result.rule_id: result.findings[0].message for result in verdict.results if result.status == "fail"}
    assert said == {"total": "-1 is left.", "buy.total": "-5 is left."}


def test_ids_take_a_prefix_only_where_they_clash(extend):
    mount = {"pack": "../orders", "tool": "buy", "without": ["line", "gift.note"]}
    rules = extend(mount, {**mount, "at": "$.b"}, "../orders", {**mount, "as": "named"})
    assert [rule.id for rule in rules.rules] == [
        "buy.total",
        "buy.b.total",
        "total",
        "gift.note",
        "line",
        "named.total",
    ]


def test_a_mounted_pack_leaves_a_log_without_such_calls_alone(extend):
    checker = Checker(extend({"pack": "../orders", "tool": "buy", "at": "$.order"}))
    assert checker.trace([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]).passed


@pytest.mark.parametrize(
    ("link", "said"),
    [
        ({"pack": "../orders", "without": ["totl"]}, 'Did you mean "total"'),
        ({"pack": "../orders", "override": {"gift.notes": {}}}, 'Did you mean "gift.note"'),
        ({"pack": "../orders", "override": {"total": {"severty": "warning"}}}, 'Did you mean "severity"'),
        ({"pack": "../orders", "override": {"gift.note": {"with": {"maximun": 2}}}}, "which adapts"),
        ({"pack": "../orders", "without": ["total"], "override": {"total": {}}}, "both left out and overridden"),
        ({"pack": "../orders", "without": ["total", "gift.note", "line"]}, "no rules"),
        ({"pack": "../orders", "tool": "buy", "at": "order"}, "JSONPath"),
        ({"pack": "office/deliverable", "tool": "buy"}, "without"),
    ],
)
def test_a_wrong_adaptation_is_refused_with_its_place(extend, link, said):
    with pytest.raises(RulewrightError, match=said) as refused:
        extend(link)
    assert "team/pack.yaml" in str(refused.value)


def test_an_archive_keeps_the_adaptations(extend, cli, tmp_path):
    override = {"total": {"on_fail": "approval"}, "gift.note": {"when": None}}
    folder = extend({"pack": "../orders", "tool": "buy", "at": "$.order", "without": ["line"], "override": override})
    archive = load_pack(publish(cli, tmp_path / "team"))
    assert archive.digest == folder.digest
    assert [(rule.id, rule.tool, rule.at, rule.on_fail, rule.when) for rule in archive.rules] == [
        ("total", ("buy",), "$.order", "approval", None),
        ("gift.note", ("buy",), "$.order.note", "deny", None),
    ]


def test_a_model_named_in_an_override_is_a_capability(cli, tmp_path):
    link = {"pack": "privacy/no-leaks", "override": {"privacy.pii": {"with": {"model": "some/model"}}}}
    write_pack(tmp_path, json.dumps({"name": "acme/team", "version": "1", "extends": [link]}))
    assert list(json.loads(cli("inspect", "--format", "json").out)["capabilities"]) == ["model:some/model"]


@pytest.mark.parametrize(
    ("package", "said"),
    [
        ("acme-rules>=1.2", "pip install 'acme-rules>=1.2'"),
        ("click<1", "is installed"),
        ("acme @ https://example.com/acme.whl", "does not name a package"),
        ("--index-url=x", "does not name a package"),
    ],
)
def test_a_missing_plugin_package_is_named_with_its_install_command(extend, package, said):
    assert extend("../orders", requires=["click>=1"])
    with pytest.raises(RulewrightError, match=said):
        extend(requires=[package], rules=[{"id": "po", "check": "acme.po_number"}])
