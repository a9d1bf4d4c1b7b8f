"""Runs git for the product's own needs, with the repository's helper programs switched off."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from bob_tui.protocol.base import UserError

GIT = (
    "git",
    "--no-pager",
    "--no-optional-locks",
    *("-c", "core.fsmonitor=false"),
    *("-c", "core.hooksPath=/dev/null"),
    *("-c", "core.quotePath=false"),
    *("-c", "log.showSignature=false"),
)


class GitError(UserError):
    pass


def git(
    folder: Path, *arguments: str, stdin: bytes = b"", environment: Mapping[str, str] = {}
) -> bytes:
    """Blocks, and gives the standard output."""
    try:
        done = subprocess.run(
            [*GIT, *arguments],
            cwd=folder,
            input=stdin,
            capture_output=True,
            env={**os.environ, "GIT_TERMINAL_PROMPT": "0", **environment},
            check=False,
        )
    except OSError as error:
        raise GitError(f"git could not be run: {error.strerror}.") from error
    if done.returncode:
        raise GitError(done.stderr.decode(errors="replace").strip() or f"git {arguments[0]} failed")
    return done.stdout


def git_text(folder: Path, *arguments: str) -> str:
    return git(folder, *arguments).decode(errors="replace").strip()
