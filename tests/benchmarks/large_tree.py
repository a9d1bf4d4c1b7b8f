"""Search, symbols and completion on a real tree of over 40,000 files, against bare ripgrep.

Needs pip and rg. Each call is the first in a new process, with the files in the page cache.
`--peers` also times the first answer of Serena and of a language server, where they are on PATH.
"""

import asyncio
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bob_tui.symbols.servers import KNOWN
from bob_tui.workspace.completion import PathCompleter
from bob_tui.workspace.paths import Workspace
from tests.benchmarks.sources import fetch
from tests.support.read_tools import ReadTools

PROJECTS = ("ansible==10.7.0", "homeassistant==2024.12.5")
RARE, RARE_FILE = "async_track_utc_time_change", "homeassistant/helpers/event.py"
TYPED = ("helpers/event.py", "configflow", "hacomhuelight", "ec2_instnace", "zzqqxx")
ROUNDS = 3
PEER_SECONDS = 120


def first_call(tool, arguments):
    """Runs in the new process."""

    async def call():
        tools = ReadTools(fetch("pip", *PROJECTS))
        started = time.perf_counter()
        result = await tools.call(tool, **json.loads(arguments))
        print(json.dumps([time.perf_counter() - started, result.summary]))

    asyncio.run(call())


def ours(tool, **arguments):
    command = [sys.executable, "-m", __spec__.name, "--call", tool, json.dumps(arguments)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def ripgrep(root, *arguments):
    started = time.perf_counter()
    subprocess.run(["rg", *arguments, "."], cwd=root, capture_output=True, check=True)
    return time.perf_counter() - started


def compare(label, target, root, bare, tool, **arguments):
    rounds = [(ripgrep(root, *bare), *ours(tool, **arguments)) for _ in range(ROUNDS)]
    theirs, seconds = (statistics.median(each[at] for each in rounds) for at in (0, 1))
    print(f"{label:<26}{seconds:6.2f} s  {seconds / theirs:5.2f} x rg  ({target})  {rounds[0][2]}")
    return seconds


async def completion(root):
    completer, workspace = PathCompleter(), Workspace(root)
    started = time.perf_counter()
    await completer.complete(workspace, "", 30)
    first, keys = time.perf_counter() - started, []
    for query in TYPED:
        for length in range(1, len(query) + 1):
            started = time.perf_counter()
            await completer.complete(workspace, query[:length], 30)
            keys.append(1000 * (time.perf_counter() - started))
    print(
        f"completion: the first @ {first:.2f} s; a key {statistics.median(keys):.1f} ms, "
        f"at worst {max(keys):.1f} ms  (target 30 ms)"
    )


async def serena(root):
    """From its launch to its first answer to the same question, over MCP."""
    from mcp import ClientSession, StdioServerParameters
    from mcp.client.stdio import stdio_client

    arguments = ["start-mcp-server", "--project", str(root), "--tool-timeout", str(PEER_SECONDS)]
    arguments += ["--enable-web-dashboard", "false", "--enable-gui-log-window", "false"]
    with tempfile.TemporaryDirectory() as home, open(os.devnull, "w") as quiet:
        # Serena would otherwise download a pyright of its own.
        pyright = {"python": {"ls_path": shutil.which("pyright-langserver")}}
        settings = {"projects": [], "agent_interface": "TOOLS", "ls_specific_settings": pyright}
        Path(home, ".serena").mkdir()
        Path(home, ".serena", "serena_config.yml").write_text(json.dumps(settings))
        environment = {**os.environ, "HOME": home, "SERENA_USAGE_REPORTING": "false"}
        command = StdioServerParameters(command="serena", args=arguments, env=environment)
        try:
            async with stdio_client(command, quiet) as link, ClientSession(*link) as session:
                await session.initialize()
                result = await session.call_tool("find_symbol", {"name_path_pattern": RARE})
                return RARE_FILE in str(result.content)
        finally:
            shutil.rmtree(root / ".serena", ignore_errors=True)


async def language_server(root, command):
    """From its launch until it can say where the symbol is."""
    from bob_tui.symbols.server import Server

    server = Server(command[0], Workspace(root))
    try:
        await server.start(command, dict(os.environ))
        while not await server.connection.request("workspace/symbol", {"query": RARE}):
            await asyncio.sleep(0.05)
        return True
    finally:
        await server.connection.close(politely=False)


async def peer(label, answer, our_seconds):
    started = time.perf_counter()
    try:
        outcome = "answered" if await asyncio.wait_for(answer, PEER_SECONDS) else "failed"
    except TimeoutError:
        outcome = "had not answered"
    seconds = time.perf_counter() - started
    print(
        f"{label} {outcome} after {seconds:.1f} s: {seconds / our_seconds:.0f} x ours (target 10)"
    )


def main():
    root = fetch("pip", *PROJECTS)
    print(f"{sum(len(files) for _, _, files in os.walk(root)):,} files")
    rare, often = ("-n", RARE), ("-n", r"def async_setup\w*\(")
    ripgrep(root, *rare)
    compare("grep, a rare name", "target 1.25", root, rare, "grep", pattern=RARE)
    compare("grep, a common pattern", "target 1.25", root, often, "grep", pattern=often[1])
    compare("grep, a flood", "target 1.25", root, ("-n", "import"), "grep", pattern="import")
    found = compare("FindSymbol, a rare name", "target 2", root, rare, "FindSymbol", name_path=RARE)
    compare("FindSymbol get", "target 3 s", root, rare, "FindSymbol", name_path="get")
    asked = {"name_path": RARE, "path": RARE_FILE}
    compare("references by name", "no target", root, rare, "FindReferencingSymbols", **asked)
    compare("glob", "no target", root, ("--files", "-g", "*.yaml"), "glob", pattern="*.yaml")
    compare("list_files", "no target", root, ("--files",), "list_files", path=".", recursive=True)
    asyncio.run(completion(root))
    if "--peers" in sys.argv:
        for command in KNOWN["python"]:
            if shutil.which(command[0]):
                asyncio.run(peer(command[0], language_server(root, command), found))
        if shutil.which("serena") and shutil.which("pyright-langserver"):
            asyncio.run(peer("Serena", serena(root), found))


if __name__ == "__main__":
    first_call(*sys.argv[2:]) if sys.argv[1:2] == ["--call"] else main()
