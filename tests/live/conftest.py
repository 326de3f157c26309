from pathlib import Path

import pytest


@pytest.fixture
def agents(monkeypatch):
    """Makes the test agents importable, as a project's own modules would be."""
    monkeypatch.syspath_prepend(Path(__file__).parent / "agents")
