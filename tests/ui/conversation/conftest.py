from contextlib import asynccontextmanager

import pytest

from tests.support.stage import Stage


@pytest.fixture
def stage(tmp_path, monkeypatch):
    """Opens the pane alone, over events that the test makes."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)

    @asynccontextmanager
    async def opened(*events, size=(60, 20)):
        app = Stage()
        app.emit(*events)
        async with app.run_test(size=size) as app.pilot:
            await app.pilot.pause()
            yield app

    return opened
