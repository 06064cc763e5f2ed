"""Whatever is public in Python describes its parameters, and has an example that runs."""

import inspect
import json
import re
import sys
import textwrap
import types
from pathlib import Path

import pytest
from docs import surface

# The checks have a reference of their own, and the integrations need their frameworks.
NAMES = {
    name: value
    for module, names in surface.exports().items()
    if not module.startswith(("rulewright.checks", "rulewright.integrations"))
    for name, value in names.items()
}
CALLED = {name: value for name, value in NAMES.items() if surface.signature(value) is not None}
METHODS = {
    f"{cls.__name__}.{name}": method
    for cls in [*NAMES.values(), *surface.results().values()]
    if inspect.isclass(cls)
    for name, method in surface.members(cls).items()
    if method
}


def section(value, title):
    """The text under a heading of a docstring, or nothing."""
    found = re.search(rf"^(?:{title}):\n((?:(?: .*)?\n)*)", inspect.cleandoc(value.__doc__ or "") + "\n", re.M)
    return textwrap.dedent(found[1]) if found else ""


def test_every_parameter_is_described():
    missing = []
    for name, value in (CALLED | METHODS).items():
        described = re.findall(r"^\**(\w+): \S", section(value, "Args|Attributes"), re.M)
        missing += [f"{name}({each})" for each in surface.signature(value).parameters if each not in described]
    assert missing == []


def test_every_function_and_constructed_class_has_an_example_that_uses_it():
    assert [name for name, value in CALLED.items() if name not in section(value, "Example")] == []


@pytest.mark.parametrize("name", CALLED)
def test_an_example_runs(name, cli, monkeypatch):
    """An example that begins with `# Needs` cannot run offline, so only its imports do."""
    example = section(CALLED[name], "Example")
    code = compile(example, name, "exec")
    if example.startswith("# Needs"):
        code = "\n".join(re.findall(r"^(?:from|import) .*", example, re.M))
    else:
        make_the_files_of(example, cli)
    module = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    exec(code, vars(module))


def make_the_files_of(example, cli):
    """The examples share a log, a key, and a pack that has been published and pulled."""
    chat = {"id": "ticket-7", "messages": [{"role": "assistant", "content": "It ships today."}]}
    Path("chats.jsonl").write_text(json.dumps(chat) + "\n", encoding="utf-8")
    needs_a_pack = "rulewright.registry" in example or "build_pack" in example
    if needs_a_pack or re.search(r"acme\.(pem|pub)", example):
        fingerprint = cli("key", "new", "--out", "acme.pem").out.strip()
    if needs_a_pack:
        for command in (
            "init acme/returns returns",
            "build returns --key acme.pem",
            "push dist/acme-returns.rlpack --key acme.pem",
            f"pull acme/returns --trust {fingerprint}",
        ):
            done = cli(*command.split())
            assert done.code == 0, done.err
