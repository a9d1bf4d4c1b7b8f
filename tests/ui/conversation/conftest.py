from contextlib import asynccontextmanager

import pytest

from tests.support.stage import Stage


@pytest.fixture
def stage():
    """Opens the pane alone, over events that the test makes."""

    @asynccontextmanager
    async def opened(*events, size=(60, 20)):
        app = Stage()
        app.emit(*events)
        async with app.run_test(size=size) as app.pilot:
            await app.pilot.pause()
            yield app

    return opened
