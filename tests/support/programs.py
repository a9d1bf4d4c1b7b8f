"""Other programs that some tests need."""

import os
import shutil
import subprocess

import pytest


def needs(*programs):
    """Skips the test without them, except in CI, where it then fails."""
    missing = [program for program in programs if not shutil.which(program)]
    skipped = bool(missing) and not os.environ.get("CI")
    return pytest.mark.skipif(skipped, reason=f"needs {', '.join(missing)}")


def git(folder, *arguments):
    done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=True)
    return done.stdout.decode().strip()


def commit_all(folder, message="Start"):
    """Makes the folder a repository, if it is none, and commits all that is in it."""
    if not (folder / ".git").exists():
        git(folder, "init", "-qb", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", message, "--allow-empty")
