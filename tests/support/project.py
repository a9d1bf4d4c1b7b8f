"""Writing a project's or a user's files, and loading them."""

import json
import os
import textwrap

import psutil

from bob_tui.customize.library import load_library
from bob_tui.store.trust import grant_trust
from bob_tui.workspace.paths import Workspace


def put(folder, name, content):
    """Text is dedented, and a dict is written as JSON."""
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict):
        content = json.dumps(content, indent=2)
    elif isinstance(content, str):
        content = textwrap.dedent(content).removeprefix("\n")
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def put_servers(folder, /, **servers):
    return put(folder, ".bob/mcp.json", {"mcpServers": servers})


def load(ws, trust=False):
    return load_library(Workspace(ws), os.environ, trust)


def trust_now(ws):
    grant_trust(ws, load(ws).awaiting_trust, folder=True)


def skips(library):
    return [(each.path, each.line, each.reason) for each in library.skipped]


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
