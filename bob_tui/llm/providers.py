"""The providers that the set-up screen offers. Any other that litellm knows works by name."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bob_tui.protocol.models import ModelSource
from bob_tui.store.keys import Keys


@dataclass(frozen=True)
class Provider:
    """`variables` hold its key. With one of `alternatives` set, litellm needs no key from us.

    `suggested` is how its best models for coding begin. `needs` names what it takes beside a
    key, as litellm's argument and a label. `listing` is where it lists its models, if litellm's
    own list has too few of them.
    """

    name: str
    label: str
    variables: tuple[str, ...]
    suggested: str = ""
    alternatives: tuple[str, ...] = ()
    needs: Mapping[str, str] = field(default_factory=dict)
    listing: str = ""

    def found_in(self, environment: Mapping[str, str]) -> str:
        """The variable that holds its key, or what does for one."""
        names = (*self.variables, *self.alternatives)
        return next((name for name in names if environment.get(name, "").strip()), "")


PROVIDERS = {
    provider.name: provider
    for provider in (
        Provider(
            "anthropic",
            "Anthropic",
            ("ANTHROPIC_API_KEY",),
            suggested="claude-sonnet-",
            alternatives=("ANTHROPIC_AUTH_TOKEN",),
        ),
        Provider("openai", "OpenAI", ("OPENAI_API_KEY",), suggested="gpt-5."),
        Provider("gemini", "Gemini", ("GEMINI_API_KEY", "GOOGLE_API_KEY"), suggested="gemini-pro"),
        Provider(
            "watsonx",
            "watsonx",
            ("WATSONX_API_KEY", "WATSONX_APIKEY", "WX_API_KEY"),
            suggested="ibm/granite-",
            alternatives=("WATSONX_TOKEN", "WATSONX_ZENAPIKEY"),
            needs={"api_base": "Address", "project_id": "Project ID"},
        ),
        Provider(
            "openrouter",
            "OpenRouter",
            ("OPENROUTER_API_KEY",),
            suggested="anthropic/claude-sonnet-",
            listing="https://openrouter.ai/api/v1",
        ),
        Provider("mistral", "Mistral", ("MISTRAL_API_KEY",), suggested="mistral-large-"),
        Provider("deepseek", "DeepSeek", ("DEEPSEEK_API_KEY",)),
        Provider("xai", "xAI", ("XAI_API_KEY",)),
        Provider("groq", "Groq", ("GROQ_API_KEY",)),
    )
}


def key_variables(provider: str) -> tuple[str, ...]:
    if provider in PROVIDERS:
        return PROVIDERS[provider].variables
    return (f"{provider.removesuffix('_chat').upper()}_API_KEY",)


def model_sources(
    api_base: str, keys: Keys, environment: Mapping[str, str]
) -> tuple[ModelSource, ...]:
    """The user's servers, the providers that have a key, and then the others."""
    addresses = dict.fromkeys(filter(None, (api_base, *keys.servers.values())))
    servers = [
        ModelSource(address.rpartition("://")[2].partition("/")[0], address=address)
        for address in addresses
    ]
    providers = [
        ModelSource(
            provider.label,
            name,
            key_source="your stored keys"
            if name in keys.accounts
            else provider.found_in(environment),
            needs=dict(provider.needs),
        )
        for name, provider in PROVIDERS.items()
    ]
    return (*servers, *sorted(providers, key=lambda source: not source.ready))
