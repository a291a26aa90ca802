"""Tests that need an optional program skip without it. `--skipped` runs them again, and lets none skip."""

import shutil

import pytest

from tests.support.corpus import needs_corpus

_SKIPPED = "nictune/skipped"


def need(*programs):
    """Each program's path, by its name. The test skips if one is not installed."""
    paths = {name: shutil.which(name) for name in programs}
    if lacking := [name for name, path in paths.items() if not path]:
        pytest.skip(f"not installed: {', '.join(lacking)}")
    return paths


def pytest_addoption(parser):
    parser.addoption("--skipped", action="store_true", help="run what the last run skipped; a skip fails")
    parser.addoption("--skip-long", action="store_true", help="leave the tests marked long to --skipped")


def pytest_collection_modifyitems(config, items):
    if config.getoption("skipped"):
        skipped = set(config.cache.get(_SKIPPED, []))
        items[:] = [item for item in items if item.nodeid in skipped and not _reads_corpus(item)]
    if config.getoption("skip_long"):
        for item in (item for item in items if item.get_closest_marker("long")):
            item.add_marker(pytest.mark.skip("it computes for long: run make test-skipped"))


def _reads_corpus(item):
    """No package holds the corpus, so it may be missing anywhere."""
    return needs_corpus.mark in item.iter_markers()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("skipped"):
        report.outcome, report.longrepr = "failed", f"This test must run here. {report.longrepr[2]}"
    return report


def pytest_terminal_summary(terminalreporter, config):
    if hasattr(config, "cache") and not hasattr(config, "workerinput") and not config.getoption("skipped"):
        config.cache.set(_SKIPPED, [report.nodeid for report in terminalreporter.stats.get("skipped", [])])
