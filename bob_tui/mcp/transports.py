"""Opens the byte streams to a server: a child process, streamable HTTP or SSE."""

import os
import re
import shutil
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import httpx2
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from bob_tui.customize.entries import Server
from bob_tui.mcp.log import EXIT_NOTE, ServerLog
from bob_tui.mcp.login import authenticator
from bob_tui.protocol.base import UserError

MAX_EVENT_BYTES = 128 * 1024 * 1024
# The SDK sees only the pipes, which a server's children may hold open after it has died. This
# shell leads the server's process group, says how the server ended, and ends what it left. It
# also passes the input on, and so can end a server that outlasts it, even if we were killed.
_WATCHER = f"""
exec 3>&2 2>/dev/null; trap : TERM
{{ command -p cat; exec >&-; command -p sleep 0.3; kill -- -$$; }} |
{{ trap : TERM; "$@" 2>&3 3>&-; printf '\\n%s%s\\n' '{EXIT_NOTE}' $? >&3; kill -- -$$; }}
"""
# What programs need in order to run at all. A server gets credentials only through its `env`.
_INHERITED = re.compile(
    r"HOME|LOGNAME|USER|PATH|SHELL|TERM|TMPDIR|TZ|LANG|LANGUAGE|LC_\w+|XDG_\w+|(?:WAYLAND_)?DISPLAY"
    r"|(?i:(?:https?|all|no)_proxy)|SSL_CERT_(?:FILE|DIR)|NODE_EXTRA_CA_CERTS|\w+_CA_BUNDLE"
    r"|(?i:npm_config_(?:registry|cache|prefix))|PIP_INDEX_URL|UV_(?:DEFAULT_INDEX|INDEX_URL|CACHE_DIR)"
    r"|JAVA_HOME|VIRTUAL_ENV|CONDA_PREFIX|LD_LIBRARY_PATH|DOCKER_HOST"
)


@asynccontextmanager
async def child_streams(
    server: Server, root: Path, environment: Mapping[str, str], log: ServerLog
) -> AsyncIterator[Any]:
    folder = root / server.cwd
    if not os.path.isdir(folder):
        raise UserError(f"its folder {folder} does not exist")
    inherited = {name: text for name, text in environment.items() if _INHERITED.fullmatch(name)}
    variables = inherited | dict(server.env)
    _check_program(server.command[0], folder, variables.get("PATH", os.defpath))
    parameters = StdioServerParameters(
        command=shutil.which("bash", path=inherited.get("PATH")) or "/bin/bash",
        args=["--norc", "-c", _WATCHER, "mcp-server", *server.command],
        env=variables,
        cwd=folder,
    )
    with log.pipe() as errlog:
        async with stdio_client(parameters, errlog) as streams:
            yield streams


@asynccontextmanager
async def http_streams(server: Server, sse: bool, statuses: list[int]) -> AsyncIterator[Any]:
    """`statuses` gets the latest response's, which the SDK leaves out of its errors."""

    async def note_status(response: httpx2.Response) -> None:
        if response.request.method == ("GET" if sse else "POST"):
            statuses[:] = [response.status_code]

    def client(*_: object, **__: object) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            headers=dict(server.headers),
            auth=authenticator(server),
            # Calls have deadlines of our own, and an idle event stream is no fault.
            timeout=httpx2.Timeout(30, read=None),
            event_hooks={"response": [note_status]},
        )

    if sse:
        async with sse_client(
            server.url, httpx_client_factory=client, max_sse_event_size=MAX_EVENT_BYTES
        ) as streams:
            yield streams
    else:
        async with (
            client() as http,
            streamable_http_client(
                server.url, http_client=http, max_sse_event_size=MAX_EVENT_BYTES
            ) as streams,
        ):
            yield streams


def _check_program(program: str, folder: Path, search_path: str) -> None:
    search_path = os.pathsep.join(str(folder / each) for each in search_path.split(os.pathsep))
    if not shutil.which(folder / program if "/" in program else program, path=search_path):
        there = "/" in program and os.path.exists(folder / program)
        raise UserError(
            f"the command {program} {'is not executable' if there else 'was not found'}"
        )
