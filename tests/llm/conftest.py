import pytest

from tests.support.fence import Fence
from tests.support.talk import Talk

_fence = Fence(lambda attempt: _fence.attempts.append(attempt))


@pytest.fixture(autouse=True)
def fence(model):
    """No test here may reach anything but its own server."""
    _fence.ports, _fence.attempts = {model.port}, []
    yield _fence
    _fence.ports = None
    assert _fence.attempts == []


@pytest.fixture
def talk(model, monkeypatch):
    monkeypatch.setattr("bob_tui.llm.retries.DELAYS", (0, 0, 0))
    return Talk(model)
