import os

import pytest

from ui.stage import opened, running_sandbox

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("QT_QUICK_BACKEND", "software")


@pytest.fixture(autouse=True)
def _own_qml_cache(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture
def sandbox(anvil, tmp_path_factory):
    with running_sandbox(tmp_path_factory.mktemp("ui"), anvil) as running:
        yield running


@pytest.fixture
def ui(sandbox):
    with opened(sandbox.home) as driver:
        yield driver
