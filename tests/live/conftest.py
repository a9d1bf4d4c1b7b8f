"""Tests against real models. They run only when this folder is named, as `make live` does."""

import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from types import SimpleNamespace

import platformdirs
import pytest

HERE = Path(__file__).parent


def pytest_ignore_collect(config):
    named = any(Path(argument).resolve().is_relative_to(HERE.resolve()) for argument in config.args)
    return None if named else True


def tiny_model():
    cache = platformdirs.user_cache_path("bob-tui-tests", ensure_exists=True)
    target, python = cache / "smollm2.gguf", cache / "gguf/bin/python"
    if not target.exists():
        subprocess.run([sys.executable, "-m", "venv", cache / "gguf"], check=True)
        subprocess.run(
            [python, "-m", "pip", "install", "-q", "gguf", "huggingface_hub"], check=True
        )
        subprocess.run([python, HERE / "tiny_model.py", target], check=True)
    return target


def is_up(url):
    try:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).close()
    except OSError:
        return False
    return True


@pytest.fixture(scope="session")
def llama(tmp_path_factory):
    """A llama.cpp server on loopback. Its model is far too small to code: it proves the wire."""
    if not shutil.which("llama-server"):
        pytest.skip("needs llama-server, from llama.cpp, on PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    served = SimpleNamespace(url=f"http://127.0.0.1:{port}/v1", key="key-for-llama", window=8192)
    command = ["llama-server", "--model", tiny_model(), "--alias", "smol", "--port", port]
    command += ["--host", "127.0.0.1", "--ctx-size", served.window, "--parallel", 1, "--temp", 0]
    command += ["--api-key", served.key, "--jinja", "--chat-template-file", HERE / "tools.jinja"]
    command += ["--threads", 1]  # more spin while they wait for each other on a busy machine
    log = tmp_path_factory.mktemp("llama") / "log"
    with (
        log.open("w") as output,
        subprocess.Popen(list(map(str, command)), stdout=output, stderr=output) as server,
    ):
        try:
            while not is_up(f"http://127.0.0.1:{port}/health"):
                assert server.poll() is None, log.read_text()
                time.sleep(0.1)
            yield served
        finally:
            server.kill()
