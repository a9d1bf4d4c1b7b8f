"""The models that the user can choose from."""

import asyncio
from collections.abc import Mapping, Sequence

from bob_tui.llm.access import Credentials
from bob_tui.llm.catalog import bare_name, coding_models, facts
from bob_tui.llm.model import ModelError
from bob_tui.llm.servers import checked_address, find_server
from bob_tui.protocol.models import ModelList, ModelOffer, ModelSource


async def offers_of(
    source: ModelSource, account: Mapping[str, str], credentials: Credentials
) -> list[ModelOffer]:
    if not source.address:
        return [_from_catalog(name, source.provider) for name in coding_models(source.provider)]
    address, settings = checked_address(source.address), credentials.settings
    configured = source.address == settings.api_base
    access = credentials.access((configured and credentials.configured_model) or "any", address)
    server = await find_server(address, account.get("api_key") or access.key)
    if not configured:
        return [ModelOffer(name, server.address, size) for name, size in server.models.items()]
    # The settings say by which route this server is reached, if they name a model.
    route = f"{access.provider}/" if credentials.configured_model else ""
    return [
        ModelOffer(route + name.partition("/")[2] if route else name, address, size)
        for name, size in server.models.items()
    ]


async def all_offers(sources: Sequence[ModelSource], credentials: Credentials) -> ModelList:
    problems = []

    async def listed(source: ModelSource) -> list[ModelOffer]:
        try:
            return await offers_of(source, {}, credentials)
        except ModelError as error:
            problems.append(str(error))
            return []

    lists = await asyncio.gather(*map(listed, sources))
    return ModelList(tuple(offer for offers in lists for offer in offers), tuple(problems))


def _from_catalog(name: str, provider: str) -> ModelOffer:
    known = facts(provider, bare_name(name, provider))
    read, written = known.get("input_cost_per_token"), known.get("output_cost_per_token")
    prices = None if read is None or written is None else (read * 1e6, written * 1e6)
    return ModelOffer(name, "", known.get("max_input_tokens") or 0, prices)
