"""Links that drop, through a real OpenSSH server on loopback with its own keys and config."""

import getpass
import os
import shlex
import shutil
import signal
import socket
import subprocess
import threading

import pytest

from bob_tui.store.sessions import list_sessions, load_state
from tests.support.programs import needs
from tests.support.requests import results_in
from tests.support.screen import BOB_TUI, model_environment, wait_until

SSHD = shutil.which("sshd", path="/usr/sbin:/usr/local/sbin") or "sshd"


@pytest.fixture
def ssh_options(tmp_path):
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", tmp_path / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (tmp_path / "known").write_text(f"[127.0.0.1]:{port} {(tmp_path / 'host.pub').read_text()}")
    (tmp_path / "config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {tmp_path}/host\nPidFile none\nUsePAM no\n"
        f"AuthorizedKeysFile {tmp_path}/user.pub\nStrictModes no\nPasswordAuthentication no\n"
        f"SetEnv HOME={os.environ['HOME']}\n"
    )
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    log = tmp_path / "log"
    with subprocess.Popen([SSHD, "-D", "-f", tmp_path / "config", "-E", log]) as server:
        try:
            wait_until(lambda: log.exists() and "listening" in log.read_text(), log.read_text)
            yield [
                *("-tt", "-F", os.devnull, "-p", port, "-i", tmp_path / "user"),
                *("-o", f"UserKnownHostsFile={tmp_path}/known", "-o", "BatchMode=yes"),
                f"{getpass.getuser()}@127.0.0.1",
            ]
        finally:
            server.terminate()


@needs("ssh", "ssh-keygen", SSHD)
def test_nothing_is_lost_or_approved_when_the_client_is_killed(ssh_options, screen, model, ws):
    def log_in(*arguments, size=(120, 40)):
        environment = {**os.environ, **model_environment(model)}
        variables = [f"{name}={value}" for name, value in environment.items()]
        line = shlex.join(["exec", "env", *variables, BOB_TUI, "--workspace", str(ws), *arguments])
        return screen(*ssh_options, line, program="ssh", size=size)

    def drop(link):
        link.process.kill(signal.SIGKILL)
        link.process.wait()

    hold = threading.Event()
    asking = "touch started; echo Name please; read name; echo $name > name"
    model.reply("The first half", [("execute_command", {"command": asking})], hold=hold)
    model.reply("All is done.")
    link = log_in()
    link.shows("mention a file")
    link.type("Begin\r")
    link.shows("The first half")
    drop(link)

    link = log_in("attach", size=(80, 24))
    link.shows("The first half")
    hold.set()
    link.shows("Run this command?")
    drop(link)

    link = log_in("attach", size=(100, 30))
    link.shows("Run this command?")
    assert not (ws / "started").exists()
    link.in_dialog("Run this command?", "y")
    link.shows("wait for input")
    link.type("half a thought")
    session = list_sessions(ws)[0].id
    link.until(lambda: "half a thought" in str(load_state(session).view))
    drop(link)

    link = log_in()
    link.shows("Attach to it?")
    link.type("y\r")
    link.shows("wait for input")
    link.shows("half a thought")
    link.type("\x14Ada\r")
    link.shows("All is done.")
    assert (ws / "name").read_text() == "Ada\n"
    assert "Exit code 0" in results_in(model.requests[-1])[0]
    assert len(model.requests) == 2
