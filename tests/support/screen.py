"""A program on a real pseudo-terminal, with an emulator to read its screen."""

import os
import select
import signal
import sys
import time
from pathlib import Path

import psutil
from ptyprocess import PtyProcess
from pyghostty import Terminal

BOB_TUI = str(Path(sys.executable).with_name("bob-tui"))
PATIENCE = 90


def wait_until(condition, what=lambda: "a condition", step=lambda: time.sleep(0.01)):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, f"Timed out waiting for {what()}"
        step()
    return found


def model_environment(model):
    return {
        "BOB_TUI_MODEL": "openai/scripted",
        "BOB_TUI_API_BASE": model.url,
        "BOB_TUI_API_KEY": "test",
        "BOB_TUI_CONTEXT_WINDOW": "200000",
    }


def engines_of(socket_folder):
    """The engines that listen in this folder, which only one test uses."""
    return [
        process
        for process in psutil.process_iter(["cmdline"])
        if "bob_tui.engine" in (words := process.info["cmdline"] or ())
        and any(word.startswith(f"{socket_folder}/") for word in words)
    ]


class Screen:
    """`output` is every byte that the program has written."""

    def __init__(self, command, cwd, environment, size=(120, 40)):
        self.output = bytearray()
        self.terminal = Terminal(*size)
        self.process = PtyProcess.spawn(
            list(map(str, command)), cwd=cwd, env=environment, dimensions=size[::-1]
        )
        self.process.delayafterclose = 0
        self.terminal.on_reply(self.type)

    @property
    def text(self):
        return self.terminal.text()

    def pump(self, seconds=0.02):
        """Takes in what the program has written, waiting this long for some."""
        if self.process.closed or not select.select([self.process.fd], [], [], seconds)[0]:
            return
        try:
            data = os.read(self.process.fd, 1 << 16)
        except OSError:
            time.sleep(seconds)
            return
        self.output += data
        self.terminal.feed(data)

    def type(self, keys):
        data = keys.encode() if isinstance(keys, str) else bytes(keys)
        while data:
            data = data[os.write(self.process.fd, data[:1024]) :]
            if data:
                self.pump(0)

    def until(self, condition, what="a condition"):
        return wait_until(condition, lambda: f"{what} on\n{self.text}", self.pump)

    def shows(self, text):
        self.until(lambda: text in self.text, repr(text))

    def hides(self, text):
        self.until(lambda: text not in self.text, f"no {text!r}")

    def idle(self, seconds):
        """Lets time pass, as a user does before a dialog takes keys."""
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def in_dialog(self, title, keys):
        """Presses keys in the dialog, once it takes them, and waits until it has gone."""
        self.shows(title)
        for _ in range(5):  # On a busy machine the guard can outlast the pause.
            self.idle(0.7)
            self.type(keys)
            end = time.monotonic() + 10
            self.until(lambda end=end: title not in self.text or time.monotonic() > end)
            if title not in self.text:
                return
        raise AssertionError(f"The dialog stayed on\n{self.text}")

    def resize(self, columns, rows):
        self.terminal.resize(columns, rows)
        self.process.setwinsize(rows, columns)

    def exit_status(self):
        self.until(lambda: not self.process.isalive(), "the program's end")
        self.pump(0)
        return self.process.exitstatus

    def close(self):
        if self.process.isalive():
            self.process.kill(signal.SIGKILL)
            self.process.wait()
        self.process.close()
