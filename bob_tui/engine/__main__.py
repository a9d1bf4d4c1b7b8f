"""The engine's process. Its arguments: a listening socket's descriptor, its path, a fingerprint."""

import gc
import os
import sys


def main() -> None:
    gc.disable()  # Collecting while modules load finds nothing and costs a tenth of the time.
    import asyncio
    import socket
    from pathlib import Path

    from bob_tui.engine.log import start_log
    from bob_tui.engine.server import Engine
    from bob_tui.store.sockets import clear_dead_engines, log_path

    gc.freeze()
    gc.enable()
    listener, path = socket.socket(fileno=int(sys.argv[1])), Path(sys.argv[2])
    listener.set_inheritable(False)
    loop = asyncio.new_event_loop()
    engine = Engine(path, sys.argv[3])
    start_log(engine)
    loop.run_until_complete(engine.run(listener))
    if not os.fstat(sys.stderr.fileno()).st_size:
        log_path(path).unlink(missing_ok=True)
    clear_dead_engines(path.parent)
    os._exit(0)  # A thread may still be importing litellm, and nothing waits to be written.


main()
