"""The environment that commands run in."""

import contextlib
import re
from collections.abc import Iterable, Mapping
from typing import Literal

from bob_tui.protocol.base import UserError
from bob_tui.store.keys import load_keys

# Credentials that serve other tools too, such as AWS_*, stay unless a model uses them.
_PROVIDERS = """
    ABLITERATION AI21 AIAND AIHUBMIX AIML ALEPHALPHA ALEPH_ALPHA AMAZON_NOVA ANTHROPIC ANYSCALE ARK
    AZURE AZURE_AI AZURE_OPENAI BASETEN BEDROCK_MANTLE BOB BOBSHELL BYTEZ CEREBRAS CHARITY_ENGINE
    CHUTES CLARIFAI CLF_AI_GATEWAY CO CODESTRAL COGNITION COHERE COMPACTIFAI CORALBRICKS CORTECS
    CRUSOE DARKBLOOM DASHSCOPE DATAROBOT DEEPINFRA DEEPSEEK DOCKER_MODEL_RUNNER EDENAI EMPIRIOLABS
    EMPOWER FAL_AI FEATHERLESS FEATHERLESS_AI FIREWORKS FIREWORKSAI FIREWORKS_AI FRIENDLI FRIENDLIAI
    GALADRIEL GDC GEMINI GIGACHAT GMI GOOGLE GRADIENT_AI GROQ HELICONE HOSTED_VLLM HOSTINGER_ROUTER
    HUAWEI_MAAS HUGGINGFACE HYPERBOLIC INCEPTION INFERENCEAPIS KYMA LAMBDA LEMONADE LIBERTAI LLAMA
    LLAMAFILE LLAMAGATE LM_STUDIO LYCEUM MANUS MARITALK META MINIMAX MISTRAL MODELSCOPE MOONSHOT
    MORPH NADIR NANOGPT NEBIUS NEOSANTARA NLP_CLOUD NOVITA NSCALE NVIDIA_NIM OLLAMA OPENAI
    OPENAI_LIKE OPENINFER OPENROUTER OR OVHCLOUD PALM PARASAIL PERPLEXITY PERPLEXITYAI PINSTRIPES
    POE PREDIBASE PRISM PUBLICAI REFUSELESS REKA REPLICATE RESETDATA SAIL SAMBANOVA SARVAM SCALEDOWN
    SCX STIMA STREAMLAKE SYNTHETIC TENCENT TENSORMESH_INFERENCE TOGETHER TOGETHERAI TOGETHER_AI V0
    VENICE_AI VERCEL_AI_GATEWAY VISPARK_LAB VOLCENGINE VOYAGE WALLY WATSONX WX XAI XIAOMI_MIMO
    XINFERENCE ZAI ZEROGPU ZOOM_AI
""".split()  # noqa: SIM905
_KEY_NAMES = {
    f"{provider}_{ending}"
    for provider in _PROVIDERS
    for ending in ("API_KEY", "APIKEY", "API_TOKEN", "AUTH_TOKEN")
}
_WITHHELD = re.compile(
    r"(?:BOB_TUI|LITELLM)_.*"
    r"|AZURE_(?:OPENAI_)?AD_TOKEN|AWS_BEARER_TOKEN_BEDROCK|WATSONX_(?:TOKEN|ZENAPIKEY)"
    r"|CLAUDE_CODE_OAUTH_TOKEN|(?:AIML|COMET)API_KEY|FIREWORKS_AI_TOKEN|FRIENDLI_TOKEN",
    re.IGNORECASE,
)
# A provider's variables begin with its name, but for these.
_OTHER_PREFIXES = {
    "BEDROCK": "AWS",
    "SAGEMAKER": "AWS",
    "HUGGINGFACE": "HF",
    "SCALEWAY": "SCW",
    "VERCEL": "VERCEL_OIDC",
}
_BARE_BEDROCK_NAME = re.compile(r"[a-z-]+\.[a-z][^/]*")
_CREDENTIAL = (
    r"_(?:API_?KEY|(?:API_|ACCESS_|SESSION_)TOKEN|SECRET_(?:ACCESS_)?KEY|ACCESS_KEY_ID"
    r"|CLIENT_SECRET|CREDENTIALS|JWT)"
)
# A shorter key may be a local server's placeholder, such as "lm-studio", which is in PATH too.
_UNMISTAKABLE_KEY = 16
# These describe the terminal that the app runs in, not the one that a command gets.
_OUTER_TERMINAL = re.compile(
    r"COLUMNS|LINES|TERMCAP|GPG_TTY|TERM_PROGRAM(?:_VERSION)?|LC_TERMINAL(?:_VERSION)?"
    r"|VTE_VERSION|KITTY_WINDOW_ID|TERM_SESSION_ID"
)
_TERMINAL = {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
_PAGERS = ("PAGER", "GIT_PAGER", "GH_PAGER", "MANPAGER", "SYSTEMD_PAGER", "PSQL_PAGER", "BAT_PAGER")
_UNPAGED = {**dict.fromkeys(_PAGERS, "cat"), "AWS_PAGER": ""}
# `true` leaves the text as offered: a merge keeps its message, and an empty commit message aborts.
_UNATTENDED = {
    **dict.fromkeys(("EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR"), "true"),
    "GIT_TERMINAL_PROMPT": "0",
    "GH_PROMPT_DISABLED": "1",
    "DEBIAN_FRONTEND": "noninteractive",
}

Origin = Literal["agent", "user", "shell"]
_SETTINGS: dict[Origin, dict[str, str]] = {
    "agent": _UNPAGED | _UNATTENDED,
    "user": _UNPAGED,
    "shell": {},
}


def command_environment(launch_environment: Mapping[str, str]) -> dict[str, str]:
    """The launch's variables, without model providers' keys and without ours."""
    return {
        name: value
        for name, value in launch_environment.items()
        if name not in _KEY_NAMES and not _WITHHELD.fullmatch(name)
    }


def withhold_keys_in_use(
    environment: dict[str, str],
    launch_environment: Mapping[str, str],
    models: Iterable[str],
    api_key: str,
) -> None:
    """Removes each variable, whatever its name, that holds a key of these models or one of ours."""
    keys = [api_key]
    with contextlib.suppress(UserError):  # a broken file is reported when a model is needed
        keys += [account.get("api_key", "") for account in load_keys().accounts.values()]
    for model in filter(None, models):
        names = filter(_key_names_of(model).fullmatch, launch_environment)
        keys += [launch_environment[name] for name in names]
    for key in filter(None, map(str.strip, keys)):
        for name, value in list(environment.items()):
            if _holds(name, value, key):
                del environment[name]


def _key_names_of(model: str) -> re.Pattern[str]:
    provider = "bedrock" if _BARE_BEDROCK_NAME.fullmatch(model) else model.partition("/")[0]
    provider = re.escape(provider.upper().removesuffix("_CHAT"))
    family = provider.partition("_")[0]
    names = f"(?:{provider}|{provider.replace('_', '')}|{family}){_CREDENTIAL}"
    if other := _OTHER_PREFIXES.get(family):
        names += f"|{other}(?:{_CREDENTIAL}|_TOKEN)"
    return re.compile(names)


def _holds(name: str, value: str, key: str) -> bool:
    if len(key) >= _UNMISTAKABLE_KEY:
        return key in value
    return value.strip() == key and bool(re.search("KEY|TOKEN|SECRET", name.upper()))


def terminal_environment(environment: Mapping[str, str], origin: Origin) -> dict[str, str]:
    """Output that goes to the model is not paged, and the agent's commands open no editor."""
    kept = {name: text for name, text in environment.items() if not _OUTER_TERMINAL.fullmatch(name)}
    return kept | _TERMINAL | _SETTINGS[origin]
