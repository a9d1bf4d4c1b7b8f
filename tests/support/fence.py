"""Refuses and records every connection, except to a Unix socket or to the ports that are named."""

import sys

LOOPBACK = "127.0.0.1"


class Fence:
    def __init__(self, report):
        self.ports = None
        self._report = report
        sys.addaudithook(self._watch)

    def _watch(self, event, arguments):
        if self.ports is None or not event.startswith("socket."):
            return
        if event in ("socket.connect", "socket.sendto"):
            address = arguments[1]
            allowed = not isinstance(address, tuple) or (
                address[0] == LOOPBACK and address[1] in self.ports
            )
        else:
            address = arguments[:1]
            allowed = not event.startswith(("socket.getaddr", "socket.gethostby")) or (
                address == (LOOPBACK,)
            )
        if not allowed:
            self._report(f"{event} {address}")
            raise ConnectionRefusedError(f"The test allows no connection to {address}")
