"""Real projects for the search and symbol benchmarks, fetched once with the usual clients."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

from bob_tui.protocol.proposals import Accept
from bob_tui.symbols.servers import LanguageServers
from bob_tui.tools import read, search, symbols
from bob_tui.tools.base import Context
from bob_tui.workspace.paths import Workspace

CACHE = Path(tempfile.gettempdir()) / f"bob-tui-sources-{os.getuid()}"
TOOLS = {tool.name: tool for tool in (*read.TOOLS, *search.TOOLS, *symbols.TOOLS)}


def fetch(registry, *packages):
    """Unpacks packages of "apt", "npm" or "pip" into one folder. None of their code is run."""
    folder = CACHE / "+".join(packages).replace("/", "-")
    if folder.exists():
        return folder
    CACHE.mkdir(mode=0o700, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        unpacked = Path(scratch, "unpacked")
        unpacked.mkdir()
        wheels = ["--no-deps", "--only-binary=:all:", "--python-version=3.13"]
        download = {
            "apt": ["apt-get", "download"],
            "npm": ["npm", "pack", "--ignore-scripts"],
            "pip": ["pip", "download", *wheels],
        }[registry]
        subprocess.run([*download, *packages], cwd=scratch, check=True, capture_output=True)
        for archive in Path(scratch).glob("*.*"):
            if registry == "apt":
                subprocess.run(["dpkg-deb", "-x", archive, unpacked], check=True)
            elif registry == "npm":
                subprocess.run(["tar", "-xf", archive, "-C", unpacked], check=True)
            else:
                shutil.unpack_archive(archive, unpacked, "zip")
        unpacked.rename(folder)
    return folder


class Tools:
    """The read tools on a folder. `server` is the command line of a Python language server."""

    def __init__(self, root, server=()):
        workspace = Workspace(root)
        settings = SimpleNamespace(language_servers={"python": server})
        servers = LanguageServers(workspace, lambda: settings, dict(os.environ), lambda: True)
        self.session = SimpleNamespace(workspace=workspace, language_servers=servers)

    async def call(self, name, **arguments):
        tool, context = TOOLS[name], Context(self.session, None, "", None)
        return await (await tool.prepare(tool.arguments(**arguments), context)).run(Accept())
