"""Imports litellm off the event loop, offline and quiet."""

import asyncio
import functools
import gc
import importlib
import logging
import os
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor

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
    if not (loading := start_loading()).done():
        await asyncio.wrap_future(loading)
    loading.result()


async def load_tokenizer() -> None:
    """litellm loads it for every wire but OpenAI's chat, though we count nothing with it."""
    await asyncio.to_thread(importlib.import_module, "litellm.litellm_core_utils.default_encoding")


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
    # httpx does without its own command line, which would bring in click, rich and pygments.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    import litellm
    from litellm.litellm_core_utils.core_helpers import _FINISH_REASON_MAP
    from litellm.llms.custom_httpx.http_handler import get_ssl_configuration
    from litellm.types.router import GenericLiteLLMParams, LiteLLM_Params

    litellm.suppress_debug_info = True
    litellm.disable_token_counter = True  # which would load a tokenizer
    # It would call these a normal stop, and keep no trace of what Mistral or watsonx had said.
    _FINISH_REASON_MAP.update(
        error="error", network_error="error", cancelled="error", time_limit="length"
    )
    # Its log quotes requests and errors, keys included. We log what failed ourselves.
    logging.getLogger("LiteLLM").disabled = True

    # The first request would do all of this. Reading the certificates can use another core.
    with ThreadPoolExecutor(1) as beside:
        beside.submit(get_ssl_configuration)
        importlib.import_module("bob_tui.llm.remote")
        GenericLiteLLMParams.model_rebuild()
        LiteLLM_Params.model_rebuild()
