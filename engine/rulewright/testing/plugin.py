"""The pytest plugin. It loads in every run of pytest, so it imports the rest of the library only when that is used."""

import inspect
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from rulewright.testing._rates import PassRate
    from rulewright.testing._toolkit import MockToolkit

_SUMMARY = "pass_rate_summary"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("rulewright").addoption(
        "--rulewright-allow-code", action="store_true", help="Let the packs that are tested run their native plugins."
    )


@pytest.fixture
def toolkit() -> "MockToolkit":
    """A new, empty MockToolkit."""
    from rulewright.testing._toolkit import MockToolkit

    return MockToolkit()


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.name != "pack.yaml":
        return None
    from rulewright.testing._collector import PackFile, is_tested_pack

    return PackFile.from_parent(parent, path=file_path) if is_tested_pack(file_path) else None


def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> bool | None:
    """Run an async `@statistical` test that no plugin for async tests has taken."""
    __tracebackhide__ = True
    test = pyfuncitem.obj
    if _pass_rates(pyfuncitem) is None or not inspect.iscoroutinefunction(test):
        return None
    from rulewright.testing._waiting import wait_for

    wanted = inspect.signature(test).parameters
    wait_for(test(**{name: value for name, value in pyfuncitem.funcargs.items() if name in wanted}), "")
    return True


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Properties reach the JUnit file, and the main process of a distributed run."""
    __tracebackhide__ = True
    rates = _pass_rates(item)
    if rates:
        rates.clear()
    try:
        return (yield)
    finally:
        for rate in rates or ():
            low, high = rate.interval
            figures = {"pass_rate": rate.rate, "pass_rate_low": low, "pass_rate_high": high}
            item.user_properties += [(name, round(value, 4)) for name, value in figures.items()]
            item.user_properties += [(name, getattr(rate, name)) for name in ("runs", "passes", "threshold", "tokens")]
            item.user_properties.append((_SUMMARY, str(rate)))


def pytest_terminal_summary(terminalreporter: Any) -> None:
    rated = [
        (report.nodeid, report.outcome, value)
        for reports in terminalreporter.stats.values()
        for report in reports
        if getattr(report, "when", None) == "call"
        for name, value in getattr(report, "user_properties", ())
        if name == _SUMMARY
    ]
    if rated:
        terminalreporter.section("pass rates")
    for test, outcome, summary in sorted(rated):
        terminalreporter.line(f"{outcome.upper()} {test}: {summary}", red=outcome == "failed")


def _pass_rates(item: pytest.Item) -> "list[PassRate] | None":
    rates = getattr(item.obj, "pass_rates", None) if isinstance(item, pytest.Function) else None
    return rates if isinstance(rates, list) else None
