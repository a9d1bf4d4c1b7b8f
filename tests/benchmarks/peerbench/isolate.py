"""Network namespace, throw-away HOME and repository, and process-tree accounting."""

import contextlib
import ctypes
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import psutil

from .peers import ROOT, Peer

PR_SET_CHILD_SUBREAPER = 36


def enter_namespace() -> None:
    """Re-execute in a new network namespace with only loopback, and adopt any daemons."""
    if not os.environ.get("PEERBENCH_INSIDE"):
        argv = ["unshare", "-n", sys.executable, "-m", __package__, *sys.argv[1:]]
        os.execvpe("unshare", argv, {**os.environ, "PEERBENCH_INSIDE": "1"})
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("refusing to run: this network namespace has more than loopback")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


class Workspace:
    """A fresh HOME holding the peer's config, and a git repository of 50 small files."""

    def __init__(self, peer: Peer) -> None:
        base = ROOT / "_runs" / peer.name  # codex objects to a HOME in the temp folder
        shutil.rmtree(base, ignore_errors=True)
        self.home, self.repo = base / "home", base / "repo"
        self.repo.mkdir(parents=True)
        self.argv = [self.expand(arg) for arg in peer.command]
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{ROOT}/_rt/bin:/usr/bin:/bin",
            "TERM": "xterm-256color",
            "COLORTERM": "truecolor",
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "DO_NOT_TRACK": "1",
            **{key: self.expand(value) for key, value in peer.env.items()},
        }
        files = {
            ".gitconfig": "[user]\nname = Bench\nemail = bench@example.invalid\n",
            **peer.files,
        }
        for name, text in files.items():
            path = Path(self.home, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(self.expand(text))
        for n in range(50):
            body = "".join(f"def f{n}_{i}(x):\n    return x + {i}\n\n\n" for i in range(12))
            (self.repo / f"m{n}.py").write_text(f"# FILEMARK{n}X\n{body}")
        for args in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "Start"]):
            subprocess.run(["git", *args], cwd=self.repo, env=self.env, check=True)

    def expand(self, text: str) -> str:
        return text.replace("$HOME", str(self.home)).replace("$REPO", str(self.repo))


def tree() -> list[psutil.Process]:
    """Everything this harness started, daemons included."""
    return psutil.Process().children(recursive=True)


def cpu_seconds() -> float:
    total = 0.0
    for process in tree():
        with contextlib.suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])  # own and reaped children's, user and system
    return total


def pss_mib() -> float:
    total = 0
    for process in tree():
        with contextlib.suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 2**20


def stop_tree() -> None:
    """End our own descendants, by id: politely first."""
    for stop in (psutil.Process.terminate, psutil.Process.kill, psutil.Process.kill):
        processes = tree()
        for process in processes:
            with contextlib.suppress(psutil.Error):
                stop(process)
        psutil.wait_procs(processes, timeout=0.7)
