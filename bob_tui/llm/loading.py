"""Imports litellm off the event loop, offline and quiet. This module itself is light."""

import functools
import gc
import os
import threading
from concurrent.futures import Future

# Without these litellm reads a project's `.env`, and fetches files at import and on first use.
OFFLINE = {
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_OFFLINE_MODE": "true",
}


@functools.cache
def start_loading() -> Future[None]:
    """Starts the import in a thread, once."""
    os.environ.update(OFFLINE)
    loading: Future[None] = Future()
    loading.set_running_or_notify_cancel()  # so that no waiter can cancel it for the others
    threading.Thread(target=_load, args=(loading,), name="litellm import", daemon=True).start()
    return loading


async def loaded() -> None:
    """After this, modules that import litellm can be imported at no cost."""
    import asyncio

    if not (loading := start_loading()).done():
        await asyncio.wrap_future(loading)
    loading.result()


def _load(loading: Future[None]) -> None:
    # The import makes a million objects that live for good, which no collection need visit.
    gc.disable()
    try:
        _import_and_configure()
    except BaseException as error:
        loading.set_exception(error)
    else:
        loading.set_result(None)
    finally:
        gc.freeze()
        gc.enable()


def _import_and_configure() -> None:
    import logging

    import litellm

    litellm.suppress_debug_info = True
    litellm.disable_token_counter = True
    # Its log quotes requests and errors, keys included. We log what failed ourselves.
    logging.getLogger("LiteLLM").disabled = True
