"""Real projects for the search and symbol benchmarks, fetched once with the usual clients."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

CACHE = Path(tempfile.gettempdir()) / f"bob-tui-sources-{os.getuid()}"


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
