"""A session's models, by name: where each is served, and with which key."""

from __future__ import annotations

import asyncio
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from bob_tui.llm.loading import loaded
from bob_tui.llm.model import Model, ModelError
from bob_tui.llm.providers import PROVIDERS
from bob_tui.llm.retries import Pause
from bob_tui.store.keys import Keys, load_keys

if TYPE_CHECKING:
    from bob_tui.llm.endpoint import Access
    from bob_tui.llm.remote import RemoteModel
    from bob_tui.settings.schema import Settings

NO_MODEL = "No model is set. Choose one with /model, or pass --model, or set BOB_TUI_MODEL."
OLLAMA_ADDRESS = "http://localhost:11434"
SHORTEST_SECRET = 8  # anything shorter is a stand-in for a server that needs no key
_KEY_VARIABLE = re.compile(
    r"_API_?KEY$|^AWS_SECRET_ACCESS_KEY$|^ANTHROPIC_AUTH_TOKEN$|^WATSONX_TOKEN$"
)


class Models:
    def __init__(self, settings: Callable[[], Settings], environment: Mapping[str, str]) -> None:
        self._settings, self.environment = settings, environment
        self._made: dict[str, Model] = {}
        self._made_for: Settings | None = None
        self._keys: Keys | None = None
        self._pauses: defaultdict[str, Pause] = defaultdict(Pause)
        self._making = asyncio.Lock()
        self._configured_model = ""
        self._chosen_addresses: dict[str, str] = {}

    async def get(self, name: str = "") -> Model:
        """ "" is the default model and "light" the light one."""
        settings = self._settings()
        name = (settings.light_model if name == "light" else name) or settings.model
        if not name:
            raise ModelError(NO_MODEL)
        async with self._making:
            if settings is not self._made_for and settings != self._made_for:
                self._made, self._made_for = {}, settings
            if name not in self._made:
                self._made[name] = await self._make(name)
            return self._made[name]

    async def connect(self, name: str, access: Access) -> RemoteModel:
        from bob_tui.llm.endpoint import settle
        from bob_tui.llm.remote import RemoteModel

        settings = self._settings()
        # The light model is there to be quick, so the effort is for the others.
        light = name == settings.light_model != settings.model
        endpoint = await settle(name, access, settings, "" if light else settings.reasoning_effort)
        return RemoteModel(endpoint, self._pauses[access.place])

    async def access(self, name: str, address: str | None = None) -> Access:
        """A key goes only where it belongs: `api_base` and `api_key` are for the provider of the
        model that they were set with, and a server from the set-up screen gets only its own key.
        """
        await loaded()
        from bob_tui.llm.catalog import provider_of
        from bob_tui.llm.endpoint import Access
        from bob_tui.llm.servers import checked_address

        settings = self._settings()
        configured = checked_address(settings.api_base) if settings.api_base else ""
        self._configured_model = self._configured_model or settings.model or name
        address = self._chosen_addresses.get(name) if address is None else address
        provider = provider_of(name, served=bool(configured if address is None else address))
        own = provider == provider_of(self._configured_model, served=bool(configured))
        if address is None:
            address = (own and configured) or self.keys.servers.get(name, "")
        own = own and address == configured
        account = dict(self.keys.accounts.get(address or provider, {}))
        keys = [
            (settings.api_key.get_secret_value() if own else "", "the api_key setting"),
            (account.pop("api_key", ""), "the set-up screen"),
        ]
        if own or not address:
            keys += [(self.environment.get(name, ""), name) for name in key_variables(provider)]
        key, source = next(((key.strip(), source) for key, source in keys if key.strip()), ("", ""))
        address = address or account.pop("api_base", "") or self._usual_address(provider)
        if provider in ("ollama_chat", "anthropic"):
            address = address.removesuffix("/v1")  # litellm adds the whole path for these
        return Access(provider, address, key, source, account)

    @property
    def keys(self) -> Keys:
        self._keys = self._keys or load_keys()
        return self._keys

    def choose(self, name: str, address: str, keys: Keys) -> None:
        """For this session, `name` is served at `address`; "" means at its provider."""
        self._configured_model = self._configured_model or self._settings().model
        self._chosen_addresses[name] = address
        self._keys, self._made = keys, {}

    def secrets(self) -> set[str]:
        found = {value for name, value in self.environment.items() if _KEY_VARIABLE.search(name)}
        found.add(self._settings().api_key.get_secret_value())
        found.update(account.get("api_key", "") for account in self.keys.accounts.values())
        return {secret.strip() for secret in found if len(secret.strip()) >= SHORTEST_SECRET}

    async def close(self) -> None:
        self._made = {}

    async def _make(self, name: str) -> Model:
        if name.startswith("demo/"):
            from bob_tui.llm.scripted import ScriptedModel

            return ScriptedModel(name)
        access = await self.access(name)
        provider = PROVIDERS.get(access.provider)
        if provider and not (access.key or access.address):
            if not any(map(self.environment.get, provider.alternatives)):
                raise ModelError(
                    f"{name} needs a key. Set {provider.variables[0]}, or enter it with /model."
                )
        return await self.connect(name, access)

    def _usual_address(self, provider: str) -> str:
        from bob_tui.llm.servers import checked_address

        prefix = provider.removesuffix("_chat").upper()
        variables = [f"{prefix}_BASE_URL", f"{prefix}_API_BASE"]
        if found := next(filter(None, map(self.environment.get, variables)), ""):
            return checked_address(found)
        return OLLAMA_ADDRESS if provider == "ollama_chat" else ""


def key_variables(provider: str) -> tuple[str, ...]:
    if provider in PROVIDERS:
        return PROVIDERS[provider].variables
    return (f"{provider.removesuffix('_chat').upper()}_API_KEY",)
