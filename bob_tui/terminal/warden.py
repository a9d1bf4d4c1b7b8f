"""The process that leads a command's session and outlives all that the command starts.

While it leads, a background child is not hung up when the shell exits. It reports `terminal`,
`exited` and `gone` on its socket, and ends the tree when that socket is written to or closed, so
an engine that is killed leaves nothing behind.
"""

import contextlib
import ctypes
import os
import select
import signal
import socket
import sys
import termios

from bob_tui.terminal.tree import end_tree, followers, members

_IUTF8 = 0x4000
_PR_SET_CHILD_SUBREAPER = 36
_SURVIVOR_CHECK_SECONDS = 0.5
_CATCHABLE = set(map(int, signal.valid_signals())) - {signal.SIGKILL, signal.SIGSTOP}
_IS_LINUX = sys.platform == "linux"
_libc = ctypes.CDLL(None)


def split_off_warden(line: socket.socket, folder: str, adopt: bool) -> None:
    """Runs in the new session's leader, and returns only in the child that will be the command.

    With `adopt`, the warden stays for what outlives the command. On Linux that takes in even a
    daemon that has left the session.
    """
    os.chdir(folder)
    modes = termios.tcgetattr(0)
    modes[0] |= _IUTF8
    termios.tcsetattr(0, termios.TCSANOW, modes)
    inherits = adopt and _IS_LINUX and _libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    if command := os.fork():
        try:
            _Warden(line, command, looks_for_strays=adopt and not inherits).watch()
        finally:
            os._exit(0)
    line.close()
    os.setpgid(0, 0)
    os.tcsetpgrp(0, os.getpid())
    for number in _CATCHABLE:  # an ignored signal, such as Python's SIGPIPE, would be inherited
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())


class _Warden:
    def __init__(self, line: socket.socket, command: int, looks_for_strays: bool) -> None:
        self._line = line
        self._command = command
        self._looks_for_strays = looks_for_strays
        self._exited = False

    def watch(self) -> None:
        # ptyprocess waits for a pipe to close, as it would on exec.
        os.closerange(3, self._line.fileno())
        os.closerange(self._line.fileno() + 1, self._line.fileno() + 64)
        os.chdir("/")
        self._say(f"terminal {os.ttyname(0)}")
        if not self._wait_for_tree():
            end_tree(os.getpid())
            self._reap()
        self._say("gone")
        # Unread output can be lost with the session, so it lasts until the engine lets go.
        while self._line.recv(64):
            pass

    def _wait_for_tree(self) -> bool:
        """True once the tree has ended by itself, False once it is to be ended."""
        woken, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        for number in (signal.SIGCHLD, signal.SIGTERM):
            signal.signal(number, lambda *_: None)
        while self._reap() or self._has_strays():
            pause = _SURVIVOR_CHECK_SECONDS if self._exited and self._looks_for_strays else None
            ready = select.select([self._line.fileno(), woken], [], [], pause)[0]
            if self._line.fileno() in ready or (ready and signal.SIGTERM in os.read(woken, 4096)):
                return False
        return True

    def _reap(self) -> bool:
        """Whether any child is left."""
        while True:
            try:
                child, status = os.waitpid(-1, os.WNOHANG | os.WUNTRACED)
            except ChildProcessError:
                return False
            if not child:
                return True
            if os.WIFSTOPPED(status):
                # After Ctrl+Z there is no shell here to type `fg` into.
                if child == self._command and os.WSTOPSIG(status) == signal.SIGTSTP:
                    with contextlib.suppress(OSError):
                        os.killpg(child, signal.SIGCONT)
            elif child == self._command:
                self._exited = True
                self._say(f"exited {os.waitstatus_to_exitcode(status)}")

    def _has_strays(self) -> bool:
        """Orphans that went to init, and whose end therefore sends no signal here."""
        return self._looks_for_strays and bool(followers(os.getpid()) and members(os.getpid()))

    def _say(self, message: str) -> None:
        with contextlib.suppress(OSError):
            self._line.sendall(f"{message}\n".encode())
