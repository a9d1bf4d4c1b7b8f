"""Against servers that others wrote: the protocol's reference server, and one from PyPI."""

import contextlib
import json
import os
import subprocess
import sys

import psutil
import pytest

from bob_tui.protocol.asks import Filled
from bob_tui.protocol.conversation import Activity
from tests.support.agent import until
from tests.support.programs import commit_all, needs

EVERYTHING = "mcp-server-everything"
# It would listen on every interface, and on a fixed port.
ON_LOOPBACK = """
const net = require("net"), listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (port, ...rest) {
  return listen.call(this, 0, "127.0.0.1", ...rest.filter((each) => typeof each === "function"));
};
"""


@contextlib.asynccontextmanager
async def everything(transport, folder):
    if transport == "stdio":
        yield {"command": EVERYTHING}
        return
    (folder / "loopback.cjs").write_text(ON_LOOPBACK)
    environment = {**os.environ, "NODE_OPTIONS": f"--require {folder}/loopback.cjs"}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen([EVERYTHING, transport], env=environment, **quiet) as server:
        try:
            [listener] = await until(server.net_connections)
            path = "sse" if transport == "sse" else "mcp"
            yield {"url": f"http://127.0.0.1:{listener.laddr.port}/{path}"}
        finally:
            server.kill()


@needs(EVERYTHING)
@pytest.mark.parametrize("transport", ["stdio", "streamableHttp", "sse"])
async def test_the_reference_server(transport, connect, agent, tmp_path, ws):
    async with everything(transport, tmp_path) as entry:
        assert (await connect(all=entry))["all"].problem == ""
        servers = agent.session.mcp
        await until(lambda: "mcp__all__trigger-elicitation-request" in servers.tools)
        assert servers.describe("all").tools == tuple(
            t for t in servers.describe("all").tools if not t.left_out
        )
        added, weather, slow, roots, wrong = await agent.calls(
            [
                ("mcp__all__get-sum", {"a": 2, "b": 40}),
                ("mcp__all__get-structured-content", {"location": "Chicago"}),
                ("mcp__all__trigger-long-running-operation", {"duration": 0.2, "steps": 2}),
                ("mcp__all__get-roots-list", {}),
                ("mcp__all__get-sum", {"a": "two"}),
            ]
        )
        assert "42" in added.text
        assert "temperature" in json.loads(weather.text)
        assert "completed" in slow.text
        assert "trigger-long-running-operation 50%" in [each.text for each in agent.of(Activity)]
        assert ws.as_uri() in roots.text
        assert wrong.status == "error"

        content, _ = await servers.call("root", servers.tools["mcp__all__get-tiny-image"], {}, True)
        assert [image.media_type for image in content.images] == ["image/png"]

        def fill(asked):
            return Filled(
                {field.name: field.default for field in asked.ask.fields} | {"name": "Ada"}
            )

        assert "Ada" in (await agent.call("mcp__all__trigger-elicitation-request", fill)).text
        assert "Seoul" in (await servers.expand_prompt("all:args-prompt", "Seoul", False))[0].text
        assert "Everything" in servers.instructions["all"]
        assert len((await servers.read_resource(servers.resource_names()[0], False)).text) > 200
        dynamic = await servers.read_resource("all:demo://resource/dynamic/text/7", False)
        assert "Resource 7" in dynamic.text
    if transport != "stdio":
        lost = await agent.call("mcp__all__get-sum", a=1, b=2)
        assert lost.status == "error"
        assert "cannot be reached" in lost.text or "connection was lost" in lost.text


@needs("mcp-server-git")
async def test_the_git_server(connect, agent, ws):
    commit_all(ws, "The first commit")
    await connect(git={"command": "mcp-server-git", "args": ["--repository", "${workspaceFolder}"]})
    assert "The first commit" in (await agent.call("mcp__git__git_log", repo_path=str(ws))).text
    await agent.call("mcp__git__git_create_branch", repo_path=str(ws), branch_name="made")
    assert (ws / ".git/refs/heads/made").exists()


NEWER = """
from typing import Annotated

from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from pydantic import BaseModel

server = MCPServer("newer")

class Guest(BaseModel):
    name: str

def ask() -> Elicit[Guest]:
    return Elicit("Who is it?", Guest)

@server.tool()
async def grow(context: Context, guest: Annotated[Guest, Resolve(ask)]) -> str:
    server.add_tool(lambda: guest.name, name="grown")
    await context.notify_tools_changed()
    return context.request_context.protocol_version

server.run()
"""


async def test_a_server_on_the_newer_protocol_asks_and_announces_changes(connect, agent, tmp_path):
    (tmp_path / "newer.py").write_text(NEWER)
    await connect(new={"command": sys.executable, "args": [str(tmp_path / "newer.py")]})
    assert (await agent.call("mcp__new__grow", Filled({"name": "Ada"}))).text.startswith("2026-")
    await until(lambda: "mcp__new__grown" in agent.session.mcp.tools)
    assert (await agent.call("mcp__new__grown")).text == "Ada"
