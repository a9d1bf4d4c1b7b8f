import asyncio
import json
import stat
import time
import urllib.request

import pytest

from bob_tui.protocol.asks import Declined, Filled
from bob_tui.protocol.base import UserError
from bob_tui.protocol.mcp import LogInToServer
from bob_tui.store.folders import data_folder
from tests.support.agent import until
from tests.support.oauth_server import GuardedServer


@pytest.fixture
def guarded():
    with GuardedServer() as server:
        yield server


async def start_login(agent):
    logging_in = asyncio.create_task(agent.request(LogInToServer("g")))
    await until(lambda: logging_in.done() or agent.state.asks)
    assert not logging_in.done(), logging_in.result()
    return logging_in, (await agent.asked()).ask.link


async def log_in(agent, guarded):
    logging_in, link = await start_login(agent)
    await agent.answer(Filled({"address": guarded.approve(link)}))
    assert await logging_in


def state(agent):
    return agent.session.mcp.summaries()[0].state


async def test_a_pasted_redirect_logs_in_and_a_foreign_one_does_not(connect, agent, guarded):
    assert (await connect(g={"url": guarded.url}))["g"].state == "needs login"
    assert not agent.state.asks
    logging_in, link = await start_login(agent)
    address = guarded.approve(link)
    await agent.answer(Filled({"address": address.replace("state=", "state=x")}))
    assert "`state` does not match" in (await agent.asked()).ask.message
    assert guarded.grants == []
    await agent.answer(Filled({"address": f" {address[:40]}\n{address[40:]} "}))
    assert await logging_in
    assert (await agent.call("mcp__g__whoami")).text == "a member"
    [token] = guarded.access
    holders = [
        path
        for path in data_folder().rglob("*")
        if path.is_file() and token.encode() in path.read_bytes()
    ]
    assert [(path.name, stat.S_IMODE(path.stat().st_mode)) for path in holders] == [
        ("mcp-logins.json", 0o600)
    ]
    assert json.loads(holders[0].read_text())["version"] == 1


async def test_a_browser_on_this_machine_needs_no_paste(connect, agent, guarded):
    await connect(g={"url": guarded.url})
    logging_in, link = await start_login(agent)
    (await asyncio.to_thread(urllib.request.urlopen, guarded.approve(link))).close()
    assert await logging_in
    assert (state(agent), agent.state.asks) == ("ready", {})


async def test_after_a_restart_an_expired_token_is_refreshed(connect, agent, guarded, monkeypatch):
    await connect(g={"url": guarded.url})
    await log_in(agent, guarded)
    await agent.close()
    expired = guarded.access.pop()
    guarded.tokens_seen.clear()
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 2 * guarded.lifetime)
    await agent.session.mcp.settled()
    assert state(agent) == "ready"
    assert [each["grant_type"] for each in guarded.grants] == [
        "authorization_code",
        "refresh_token",
    ]
    assert expired not in guarded.tokens_seen


async def test_a_revoked_login_fails_the_call_and_can_be_renewed(connect, agent, guarded):
    await connect(g={"url": guarded.url})
    await log_in(agent, guarded)
    guarded.access.clear()
    guarded.refresh.clear()
    assert "needs a login" in (await agent.call("mcp__g__whoami")).text
    assert state(agent) == "needs login"
    await log_in(agent, guarded)
    assert (await agent.call("mcp__g__whoami")).text == "a member"


async def test_giving_up_or_being_refused_leaves_the_server_waiting(connect, agent, guarded):
    await connect(g={"url": guarded.url})
    logging_in, _ = await start_login(agent)
    await agent.answer(Declined())
    assert await logging_in is False
    logging_in, link = await start_login(agent)
    await agent.answer(
        Filled({"address": guarded.approve(link).replace("code=", "error=access_denied&x=")})
    )
    with pytest.raises(UserError, match="Logging in to g failed"):
        await logging_in
    assert (state(agent), guarded.grants) == ("needs login", [])


async def test_a_server_without_registration_takes_a_client_from_the_file(connect, agent, guarded):
    guarded.registers = False
    await connect(g={"url": guarded.url})
    with pytest.raises(UserError, match='"oauth" entry with its "clientId"'):
        await agent.request(LogInToServer("g"))
    await agent.close()
    await connect(g={"url": guarded.url, "oauth": {"clientId": "ours", "clientSecret": "hush"}})
    await log_in(agent, guarded)
    assert (guarded.grants[0]["client_id"], guarded.grants[0]["client_secret"]) == ("ours", "hush")
    assert state(agent) == "ready"


async def test_headers_are_sent_and_a_forgotten_session_is_renewed(
    connect, agent, guarded, monkeypatch
):
    guarded.access.add("fixed")
    monkeypatch.setenv("TOKEN", "fixed")
    found = await connect(
        g={"url": guarded.url, "headers": {"Authorization": "Bearer ${TOKEN}"}},
        wrong={"url": guarded.url, "headers": {"Authorization": "Bearer other"}},
        lost={"url": f"{guarded.origin}/elsewhere"},
    )
    assert found["wrong"].problem == "it answered HTTP 401 Unauthorized; check its `headers`"
    assert found["lost"].problem == "it answered HTTP 404 Not Found"
    guarded.sessions.clear()
    assert (await agent.call("mcp__g__whoami")).text == "a member"
    assert len(guarded.calls) == 1
