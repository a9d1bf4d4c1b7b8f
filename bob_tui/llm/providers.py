"""The providers that the set-up screen offers. Any other that litellm knows works by name."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Provider:
    """`variables` hold its key. With one of `alternatives` set, litellm needs no key from us.

    `suggested` is how its best models for coding begin. `needs` names what it takes beside a
    key, as litellm's argument and a label.
    """

    name: str
    label: str
    variables: tuple[str, ...]
    suggested: str = ""
    alternatives: tuple[str, ...] = ()
    needs: Mapping[str, str] = field(default_factory=dict)

    def variable_in(self, environment: Mapping[str, str]) -> str:
        return next((name for name in self.variables if environment.get(name, "").strip()), "")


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
        ),
        Provider("mistral", "Mistral", ("MISTRAL_API_KEY",), suggested="mistral-large-"),
        Provider("deepseek", "DeepSeek", ("DEEPSEEK_API_KEY",)),
        Provider("xai", "xAI", ("XAI_API_KEY",)),
        Provider("groq", "Groq", ("GROQ_API_KEY",)),
    )
}
