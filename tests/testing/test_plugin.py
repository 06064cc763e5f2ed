import subprocess
import sys
from xml.etree import ElementTree

import pytest

from rulewright.examples import refund_agent_example

PACK = """
name: acme/short
version: 1.0.0
rules:
  - {id: short, check: text.word_count, with: {maximum: 2}}
tests:
  - {name: brief, output: Hi there, expect: pass}
  - {name: brief, output: Far too many words, expect: pass}
  - {output: Far too many words, fails: [short]}
"""


@pytest.fixture
def run(pytester, monkeypatch):
    # pytester forgets the modules that a run imports, and a native extension cannot be imported twice.
    monkeypatch.setattr("_pytest.pytester.SysModulesSnapshot.restore", lambda self: None)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    # This process has already imported the plugin, so its assertions cannot be rewritten again.
    options = ["-p", "rulewright.testing.plugin", "--import-mode=importlib", "--assert=plain"]
    return lambda *more: pytester.runpytest_inprocess(*options, *more)


def test_pass_rates_reach_the_terminal_and_junit(pytester, run):
    pytester.makepyfile(
        test_rated="""
        import pytest
        from rulewright.testing import statistical

        @pytest.mark.parametrize("reply", ["yes", "no"])
        @statistical(n=4, threshold=0.75)
        def test_sync(toolkit, reply):
            toolkit.mock("ask", sequence=[reply])
            toolkit.run_callable(lambda text, tools: tools["ask"]({}), "Go").assert_output_contains("yes")

        class TestClass:
            @statistical(n=2, threshold=1)
            @pytest.mark.parametrize("reply", ["yes"])
            async def test_async(self, toolkit, reply):
                assert (await toolkit.arun_callable(lambda text, tools: reply, "Go")).output == "yes"

        def test_plain():
            pass
        """
    )
    result = run("--junitxml=out.xml")
    result.assert_outcomes(passed=3, failed=1, warnings=0)
    result.stdout.fnmatch_lines(
        [
            "*= pass rates =*",
            "PASSED *test_async?yes?: 2 of 2 runs passed*",
            "FAILED *test_sync?no?: 0 of 2 runs passed (0%; 95% interval 0% to 66%); 3 of 4 must. Stopped early.",
            '  2 x fail output_contains: The output does not contain "yes".',
            "PASSED *test_sync?yes?: 3 of 3 runs passed*",
        ]
    )
    cases = ElementTree.parse(pytester.path / "out.xml").iter("testcase")
    rates = [[each.get("value") for each in case.iterfind(".//property[@name='pass_rate']")] for case in cases]
    assert rates == [["1.0"], ["0.0"], ["1.0"], []]


def test_a_packs_cases_are_tests(pytester, run):
    pytester.makefile(".yaml", pack=PACK)
    result = run()
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines(["short: expected pass, got fail.*4 words*", "*pack.yaml:*", "FAILED *::brief #2*"])
    run("pack.yaml::case 3").assert_outcomes(passed=1)


@pytest.mark.parametrize("content", [b"ref: aws\nname: aws\nrules: []\ntests: []\n", b"\xff\x00{[", b""])
def test_another_tools_pack_yaml_is_left_alone(pytester, run, content):
    (pytester.path / "pack.yaml").write_bytes(content)
    assert run().ret == pytest.ExitCode.NO_TESTS_COLLECTED


def test_a_broken_pack_is_an_error_with_its_place(pytester, run):
    pytester.makefile(".yaml", pack=PACK.replace("expect: pass", "expekt: pass"))
    result = run()
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["*pack.yaml:*expekt*"])


def test_native_code_runs_only_when_it_is_allowed(pytester, run):
    pytester.makefile(".yaml", pack=PACK + "plugins: [native.py]")
    pytester.makepyfile(native="open('ran', 'w').close()")
    run().stdout.fnmatch_lines(["*pass --rulewright-allow-code*", "*3 failed*"])
    run("--collect-only", "--rulewright-allow-code")
    assert not (pytester.path / "ran").exists()
    run("--rulewright-allow-code").assert_outcomes(passed=2, failed=1)
    assert (pytester.path / "ran").exists()


def test_loading_the_plugin_imports_none_of_the_library():
    code = "import sys, rulewright.testing.plugin; print(*sorted(m for m in sys.modules if 'rulewright' in m))"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    lazy_names = {"rulewright", "rulewright._core", "rulewright._core.exports"}
    assert set(loaded.split()) - lazy_names == {"rulewright.testing", "rulewright.testing.plugin"}


def test_the_example_passes_its_own_tests(capsys):
    refund_agent_example.main()
    printed = capsys.readouterr().out
    assert printed.count("\nok test_") == 3 and "95% interval" in printed
