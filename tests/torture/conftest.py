"""Chooses between the whole of these tests, for `make torture`, and the quick part."""

import os

import pytest

IS_FULL = os.environ.get("SONDE_TORTURE") == "full"


def pytest_collection_modifyitems(config, items):
    if not IS_FULL:
        config.hook.pytest_deselected(
            items=[item for item in items if item.get_closest_marker("full")]
        )
        items[:] = [item for item in items if not item.get_closest_marker("full")]


@pytest.fixture(scope="session")
def is_full():
    """Whether a test that runs in both parts is to run at its full size."""
    return IS_FULL


@pytest.fixture
def patience(monkeypatch):
    """For programs that run for minutes."""
    monkeypatch.setattr("support.TIMEOUT_S", 1800)
