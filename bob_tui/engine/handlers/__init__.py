"""What the engine does for each request. Every module here is loaded, one for each area."""

import importlib
import pkgutil
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from bob_tui.agent.session import Session
from bob_tui.protocol.base import Request

_Request = TypeVar("_Request", bound=Request[Any])
Handler = Callable[[Session, _Request], Awaitable[Any]]

_handlers: dict[type, Handler[Any]] = {}


def handles(kind: type[_Request]) -> Callable[[Handler[_Request]], Handler[_Request]]:
    """A handler's result is the reply, and its `UserError` is shown to the user.

    Handlers start in the order of their requests and then run side by side, except that a rewind
    runs alone.
    """

    def register(handler: Handler[_Request]) -> Handler[_Request]:
        _handlers[kind] = handler
        return handler

    return register


def load_handlers() -> dict[type, Handler[Any]]:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return _handlers
