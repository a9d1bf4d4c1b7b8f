"""A small process that starts commands for the engine, so that the engine itself never forks.

For each command it is sent a socket, reads an order from it, and answers `started` with the
pseudo-terminal, or `failed`. From then on the socket belongs to the command's warden.
"""

import contextlib
import marshal
import signal
import socket

from ptyprocess import PtyProcess

from bob_tui.terminal.warden import split_off_warden


def serve(engine: socket.socket) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the system reaps the wardens
    while descriptors := socket.recv_fds(engine, 1, 1)[1]:
        with socket.socket(fileno=descriptors[0]) as line, contextlib.suppress(OSError, EOFError):
            _spawn(line)


def _spawn(line: socket.socket) -> None:
    line.setblocking(True)
    with line.makefile("rb") as order:
        argv, folder, environment, (columns, rows), adopt = marshal.load(order)
    try:
        process = PtyProcess.spawn(
            argv,
            env=environment,
            dimensions=(rows, columns),
            preexec_fn=lambda: split_off_warden(line, folder, adopt),
            pass_fds=(line.fileno(),),
        )
    except Exception as error:  # ptyprocess passes on whatever the child raised
        line.sendall(f"failed {' '.join(str(error).split())}\n".encode(errors="replace"))
        return
    # Closing our end of the terminal must neither wait for the process nor end it.
    process.terminated, process.delayafterclose = True, 0
    with contextlib.closing(process):
        socket.send_fds(line, [b"started %d\n" % process.pid], [process.fd])


if __name__ == "__main__":
    serve(socket.socket(fileno=0))
