import pytest

from tests.support.project import put_servers


@pytest.fixture
def record(tmp_path):
    """Where the scripted server notes each message that it gets."""
    return tmp_path / "record.jsonl"


@pytest.fixture
def connect(agent, home):
    """Opens the session with these servers as the user's, and waits for each one's state."""

    async def open_with(options=None, **servers):
        put_servers(home, **servers)
        session = agent.open(**{"allow": "mcp", **(options or {})})
        await session.mcp.settled()
        return {each.name: each for each in session.mcp.summaries()}

    return open_with
